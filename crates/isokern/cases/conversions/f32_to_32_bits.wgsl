// A float is cut towards zero, and clamped to the integers that its own type can hold. NaN is 0.
@group(0) @binding(0) var<storage> all_a: array<f32>;
//! in all_a f32: 0.9 -0.9 2.5 -7.99 40000 3e09 5e09 -3e09 1e19 1e30 inf -inf nan
@group(0) @binding(1) var<storage, read_write> r: array<array<i32, 13>>; //! out r i32:

@compute @workgroup_size(13)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = i32(a);
    //= 0 0 2 -7 40000 2147483520 2147483520 -2147483648 2147483520 2147483520 2147483520
    //= -2147483648 0
    r[1][i] = i32(u32(a)); //= 0 0 2 0 40000 -1294967296 -256 0 -256 -256 -256 0 0
}
