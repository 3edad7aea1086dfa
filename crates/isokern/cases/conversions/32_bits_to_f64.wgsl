// Integers round to the nearest float, ties to even.
//! needs f64
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<i32>;
//! in all_a i32: 0 -1 16777217 16777219 2147483647 -2147483648
@group(0) @binding(1) var<storage, read_write> r: array<array<f64, 6>>; //! out r f64:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = f64(a); //= 0 -1 16777217 16777219 2147483647 -2147483648
    r[1][i] = f64(u32(a)); //= 0 4294967295 16777217 16777219 2147483647 2147483648
}
