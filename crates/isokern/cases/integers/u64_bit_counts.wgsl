// The built-ins that count, find and reverse bits.
//! needs u64
@group(0) @binding(0) var<storage> all_a: array<u64>;
//! in all_a u64: 0 1 0xffffffffffffffff 0x8000000000000000 0x7fffffffffffffff 0xf0a500
//= 0xffffffffffffff00 0x50000000000000
@group(0) @binding(1) var<storage, read_write> r: array<array<u64, 8>>; //! out r u64:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = countOneBits(a); //= 0 1 64 1 63 8 56 2
    r[1][i] = countLeadingZeros(a); //= 64 63 0 0 1 40 0 9
    r[2][i] = countTrailingZeros(a); //= 64 0 0 63 0 8 8 52
    r[3][i] = firstLeadingBit(a); //= 0xffffffffffffffff 0 63 63 62 23 63 54
    r[4][i] = firstTrailingBit(a); //= 0xffffffffffffffff 0 0 63 0 8 8 52
    r[5][i] = reverseBits(a);
    //= 0 0x8000000000000000 0xffffffffffffffff 1 0xfffffffffffffffe 0xa50f0000000000
    //= 0xffffffffffffff 2560
}
