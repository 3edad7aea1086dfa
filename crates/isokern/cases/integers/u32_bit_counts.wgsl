// The built-ins that count, find and reverse bits.
@group(0) @binding(0) var<storage> all_a: array<u32>;
//! in all_a u32: 0 1 0xffffffff 0x80000000 0x7fffffff 0xf0a500 0xffffff00 0x500000
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 8>>; //! out r u32:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = countOneBits(a); //= 0 1 32 1 31 8 24 2
    r[1][i] = countLeadingZeros(a); //= 32 31 0 0 1 8 0 9
    r[2][i] = countTrailingZeros(a); //= 32 0 0 31 0 8 8 20
    r[3][i] = firstLeadingBit(a); //= 0xffffffff 0 31 31 30 23 31 22
    r[4][i] = firstTrailingBit(a); //= 0xffffffff 0 0 31 0 8 8 20
    r[5][i] = reverseBits(a); //= 0 0x80000000 0xffffffff 1 0xfffffffe 0xa50f00 0xffffff 2560
}
