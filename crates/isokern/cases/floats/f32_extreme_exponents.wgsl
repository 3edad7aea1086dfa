// frexp and ldexp at the ends of the range.
//! needs subnormals
@group(0) @binding(0) var<storage> all_a: array<f32>; //! in all_a f32: 1e-45 1e-40 3 3 3e38 1 -1
@group(0) @binding(1) var<storage> all_n: array<i32>;
//! in all_n i32: 276 10 -150 -149 -270 128 -2147483648
@group(0) @binding(2) var<storage, read_write> r: array<array<f32, 7>>; //! out r f32:

@compute @workgroup_size(7)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = frexp(a).fract; //= 0.5 0.54444885 0.75 0.75 0.88162076 0.5 -0.5
    r[1][i] = f32(frexp(a).exp); //= -148 -132 2 2 128 1 1
    r[2][i] = ldexp(a, n); //= 1.7014118e38 1.0239945e-37 3e-45 4e-45 1.58e-43 inf -0
}
