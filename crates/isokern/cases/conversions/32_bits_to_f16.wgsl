// Integers round to the nearest float, ties to even.
//! needs f16
enable f16;
@group(0) @binding(0) var<storage> all_a: array<i32>; //! in all_a i32: 0 -1 2049 2051 -65504
@group(0) @binding(1) var<storage, read_write> r: array<array<f16, 5>>; //! out r f16:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = f16(a); //= 0 -1 2048 2052 -65504
    r[1][i] = f16(u32(abs(a))); //= 0 1 2048 2052 65504
}
