// A shift takes its count modulo the width.
//! needs u64
@group(0) @binding(0) var<storage> all_a: array<u64>;
//! in all_a u64: 1 0xffffffffffffffff 0x8000000000000000 0xfffffffffffffff8 5 5 0x8000000000000006
//= 0xfffffffffffffffd
@group(0) @binding(1) var<storage> all_n: array<u32>;
//! in all_n u32: 0 1 63 2 64 65 129 0xffffffff
@group(0) @binding(2) var<storage, read_write> r: array<array<u64, 8>>; //! out r u64:

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = a << n; //= 1 0xfffffffffffffffe 0 0xffffffffffffffe0 5 10 12 0x8000000000000000
    r[1][i] = a >> n; //= 1 0x7fffffffffffffff 1 0x3ffffffffffffffe 5 2 0x4000000000000003 1
    r[2][i] = a << 3u; //= 8 0xfffffffffffffff8 0 0xffffffffffffffc0 40 40 48 0xffffffffffffffe8
    r[3][i] = a >> 3u;
    //= 0 0x1fffffffffffffff 0x1000000000000000 0x1fffffffffffffff 0 0 0x1000000000000000
    //= 0x1fffffffffffffff
    r[4][i] = a >> all_n[1];
    //= 0 0x7fffffffffffffff 0x4000000000000000 0x7ffffffffffffffc 2 2 0x4000000000000003
    //= 0x7ffffffffffffffe
}
