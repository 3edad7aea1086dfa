// Huge angles are reduced exactly.
//! ulps 3
//! needs exact
@group(0) @binding(0) var<storage> all_a: array<f32>;
//! in all_a f32: 3.1415927 100000 1e10 -1e22 3e38
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 5>>; //! out r f32:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = sin(a); //= -8.742278e-08 0.0357488 -0.48750603 0.7340815 0.8749049
    r[1][i] = cos(a); //= -1 -0.9993608 0.87311965 0.67906135 -0.48429477
    r[2][i] = tan(a); //= 8.742278e-08 -0.035771664 -0.5583496 1.0810239 -1.8065544
}
