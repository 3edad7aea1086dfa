// A shift takes its count modulo the width.
//! needs i64
@group(0) @binding(0) var<storage> all_a: array<i64>;
//! in all_a i64: 1 -1 -9223372036854775808 -8 5 5 -9223372036854775802 -3
@group(0) @binding(1) var<storage> all_n: array<u32>;
//! in all_n u32: 0 1 63 2 64 65 129 0xffffffff
@group(0) @binding(2) var<storage, read_write> r: array<array<i64, 8>>; //! out r i64:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = a << n; //= 1 -2 0 -32 5 10 12 -9223372036854775808
    r[1][i] = a >> n; //= 1 -1 -1 -2 5 2 -4611686018427387901 -1
    r[2][i] = a << 3u; //= 8 -8 0 -64 40 40 48 -24
    r[3][i] = a >> 3u; //= 0 -1 -1152921504606846976 -1 0 0 -1152921504606846976 -1
    r[4][i] = a >> all_n[1]; //= 0 -1 -4611686018427387904 -4 2 2 -4611686018427387901 -2
}
