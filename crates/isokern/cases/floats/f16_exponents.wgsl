// frexp and ldexp.
//! needs f16
enable f16;
@group(0) @binding(0) var<storage> all_a: array<f16>;
//! in all_a f16: 1 -12 0.0999755859375 0 65504
@group(0) @binding(1) var<storage> all_n: array<i32>; //! in all_n i32: 3 -2 10 5 -10
@group(0) @binding(2) var<storage, read_write> r: array<array<f16, 5>>; //! out r f16:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = frexp(a).fract; //= 0.5 -0.75 0.7998046875 0 0.99951171875
    r[1][i] = f16(frexp(a).exp); //= 1 4 -3 0 16
    r[2][i] = ldexp(a, n); //= 8 -3 102.375 0 63.96875
}
