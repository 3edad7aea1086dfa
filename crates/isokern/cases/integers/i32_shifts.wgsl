// A shift takes its count modulo the width.
@group(0) @binding(0) var<storage> all_a: array<i32>;
//! in all_a i32: 1 -1 -2147483648 -8 5 5 -2147483642 -3
@group(0) @binding(1) var<storage> all_n: array<u32>; //! in all_n u32: 0 1 31 2 32 33 65 0xffffffff
@group(0) @binding(2) var<storage, read_write> r: array<array<i32, 8>>; //! out r i32:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = a << n; //= 1 -2 0 -32 5 10 12 -2147483648
    r[1][i] = a >> n; //= 1 -1 -1 -2 5 2 -1073741821 -1
    r[2][i] = a << 3u; //= 8 -8 0 -64 40 40 48 -24
    r[3][i] = a >> 3u; //= 0 -1 -268435456 -1 0 0 -268435456 -1
    r[4][i] = a >> all_n[1]; //= 0 -1 -1073741824 -4 2 2 -1073741821 -2
}
