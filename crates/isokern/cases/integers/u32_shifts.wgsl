// A shift takes its count modulo the width.
@group(0) @binding(0) var<storage> all_a: array<u32>;
//! in all_a u32: 1 0xffffffff 0x80000000 0xfffffff8 5 5 0x80000006 0xfffffffd
@group(0) @binding(1) var<storage> all_n: array<u32>; //! in all_n u32: 0 1 31 2 32 33 65 0xffffffff
@group(0) @binding(2) var<storage, read_write> r: array<array<u32, 8>>; //! out r u32:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = a << n; //= 1 0xfffffffe 0 0xffffffe0 5 10 12 0x80000000
    r[1][i] = a >> n; //= 1 0x7fffffff 1 0x3ffffffe 5 2 0x40000003 1
    r[2][i] = a << 3u; //= 8 0xfffffff8 0 0xffffffc0 40 40 48 0xffffffe8
    r[3][i] = a >> 3u; //= 0 0x1fffffff 0x10000000 0x1fffffff 0 0 0x10000000 0x1fffffff
    r[4][i] = a >> all_n[1]; //= 0 0x7fffffff 0x40000000 0x7ffffffc 2 2 0x40000003 0x7ffffffe
}
