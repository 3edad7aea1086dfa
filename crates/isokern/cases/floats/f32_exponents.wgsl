// frexp and ldexp.
@group(0) @binding(0) var<storage> all_a: array<f32>; //! in all_a f32: 1 -12 0.1 0 3.4028235e38
@group(0) @binding(1) var<storage> all_n: array<i32>; //! in all_n i32: 3 -2 10 5 -10
@group(0) @binding(2) var<storage, read_write> r: array<array<f32, 5>>; //! out r f32:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let n = all_n[i];
    r[0][i] = frexp(a).fract; //= 0.5 -0.75 0.8 0 0.99999994
    r[1][i] = f32(frexp(a).exp); //= 1 4 -3 0 128
    r[2][i] = ldexp(a, n); //= 8 -3 102.4 0 3.3230698e35
}
