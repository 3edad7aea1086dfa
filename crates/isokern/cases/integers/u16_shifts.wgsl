// A shift takes its count modulo the width.
//! needs u16
enable wgpu_int16;
@group(0) @binding(0) var<storage> all_a: array<u16>;
//! in all_a u16: 1 65535 32768 65528 5 5 32774 65533
@group(0) @binding(1) var<storage> all_n: array<u32>; //! in all_n u32: 0 1 15 2 16 17 33 0xffffffff
@group(0) @binding(2) var<storage, read_write> r: array<array<u16, 8>>; //! out r u16:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = a << n; //= 1 65534 0 65504 5 10 12 32768
    r[1][i] = a >> n; //= 1 32767 1 16382 5 2 16387 1
    r[2][i] = a << 3u; //= 8 65528 0 65472 40 40 48 65512
    r[3][i] = a >> 3u; //= 0 8191 4096 8191 0 0 4096 8191
    r[4][i] = a >> all_n[1]; //= 0 32767 16384 32764 2 2 16387 32766
}
