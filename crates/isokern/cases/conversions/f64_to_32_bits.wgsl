// A float is cut towards zero, and clamped to the integers that its own type can hold. NaN is 0.
//! needs f64
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<f64>;
//! in all_a f64: 0.9 -0.9 2.5 -7.99 40000 3000000000 5000000000 -3000000000 1e19 1e30 inf -inf nan
@group(0) @binding(1) var<storage, read_write> r: array<array<i32, 13>>; //! out r i32:

@compute @workgroup_size(13)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = i32(a);
    //= 0 0 2 -7 40000 2147483647 2147483647 -2147483648 2147483647 2147483647 2147483647
    //= -2147483648 0
    r[1][i] = i32(u32(a)); //= 0 0 2 0 40000 -1294967296 -1 0 -1 -1 -1 0 0
}
