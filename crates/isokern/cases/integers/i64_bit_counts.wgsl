// The built-ins that count, find and reverse bits.
//! needs i64
@group(0) @binding(0) var<storage> all_a: array<i64>;
//! in all_a i64: 0 1 -1 -9223372036854775808 9223372036854775807 15770880 -256 22517998136852480
@group(0) @binding(1) var<storage, read_write> r: array<array<i64, 8>>; //! out r i64:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = countOneBits(a); //= 0 1 64 1 63 8 56 2
    r[1][i] = countLeadingZeros(a); //= 64 63 0 0 1 40 0 9
    r[2][i] = countTrailingZeros(a); //= 64 0 0 63 0 8 8 52
    r[3][i] = firstLeadingBit(a); //= -1 0 -1 62 62 23 7 54
    r[4][i] = firstTrailingBit(a); //= -1 0 0 63 0 8 8 52
    r[5][i] = reverseBits(a);
    //= 0 -9223372036854775808 -1 1 -2 46459863831674880 72057594037927935 2560
}
