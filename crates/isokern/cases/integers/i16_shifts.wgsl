// A shift takes its count modulo the width.
//! needs i16
enable wgpu_int16;
@group(0) @binding(0) var<storage> all_a: array<i16>; //! in all_a i16: 1 -1 -32768 -8 5 5 -32762 -3
@group(0) @binding(1) var<storage> all_n: array<u32>; //! in all_n u32: 0 1 15 2 16 17 33 0xffffffff
@group(0) @binding(2) var<storage, read_write> r: array<array<i16, 8>>; //! out r i16:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = a << n; //= 1 -2 0 -32 5 10 12 -32768
    r[1][i] = a >> n; //= 1 -1 -1 -2 5 2 -16381 -1
    r[2][i] = a << 3u; //= 8 -8 0 -64 40 40 48 -24
    r[3][i] = a >> 3u; //= 0 -1 -4096 -1 0 0 -4096 -1
    r[4][i] = a >> all_n[1]; //= 0 -1 -16384 -4 2 2 -16381 -2
}
