// frexp and ldexp.
//! needs f64
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<f64>;
//! in all_a f64: 1 -12 0.1 0 1.7976931348623157e308
@group(0) @binding(1) var<storage> all_n: array<i32>; //! in all_n i32: 3 -2 10 5 -10
@group(0) @binding(2) var<storage, read_write> r: array<array<f64, 5>>; //! out r f64:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = frexp(a).fract; //= 0.5 -0.75 0.8 0 0.9999999999999999
    r[1][i] = f64(frexp(a).exp); //= 1 4 -3 0 1024
    r[2][i] = ldexp(a, n); //= 8 -3 102.4 0 1.7555597020139802e305
}
