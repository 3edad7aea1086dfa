// The built-ins that count, find and reverse bits.
@group(0) @binding(0) var<storage> all_a: array<i32>;
//! in all_a i32: 0 1 -1 -2147483648 2147483647 15770880 -256 5242880
@group(0) @binding(1) var<storage, read_write> r: array<array<i32, 8>>; //! out r i32:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = countOneBits(a); //= 0 1 32 1 31 8 24 2
    r[1][i] = countLeadingZeros(a); //= 32 31 0 0 1 8 0 9
    r[2][i] = countTrailingZeros(a); //= 32 0 0 31 0 8 8 20
    r[3][i] = firstLeadingBit(a); //= -1 0 -1 30 30 23 7 22
    r[4][i] = firstTrailingBit(a); //= -1 0 0 31 0 8 8 20
    r[5][i] = reverseBits(a); //= 0 -2147483648 -1 1 -2 10817280 16777215 2560
}
