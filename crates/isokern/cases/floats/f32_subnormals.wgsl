// Subnormals are kept, as arguments and as results.
//! needs subnormals
@group(0) @binding(0) var<storage> all_a: array<f32>;
//! in all_a f32: 1e-45 4e-45 1.1754944e-38 -7e-45 1.7632415e-38
@group(0) @binding(1) var<storage> all_b: array<f32>;
//! in all_b f32: 1e-45 0.5 0.25 0 -1.1754944e-38
@group(0) @binding(2) var<storage, read_write> r: array<array<f32, 5>>; //! out r f32:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = a + b; //= 3e-45 0.5 0.25 -7e-45 5.877472e-39
    r[1][i] = a * b; //= 0 3e-45 2.938736e-39 -0 -0
    r[2][i] = a / 2.0; //= 0 3e-45 5.877472e-39 -3e-45 8.816208e-39
    r[3][i] = sqrt(abs(a)); //= 3.743392e-23 6.4837456e-23 1.0842022e-19 8.3704794e-23 1.3278711e-19
    r[4][i] = fma(a, b, a); //= 1e-45 6e-45 1.469368e-38 -7e-45 1.7632415e-38
    r[5][i] = min(a, b); //= 1e-45 4e-45 1.1754944e-38 -7e-45 -1.1754944e-38
    r[6][i] = floor(a); //= 0 0 0 -1 0
    r[7][i] = f32(a > 0.0); //= 1 1 1 0 1
}
