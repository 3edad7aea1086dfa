// tanh does not overflow inside.
//! specialise
@group(0) @binding(0) var<storage> x: vec3<f32>; //! in x f32: 50 -50 1e30
@group(0) @binding(1) var<storage, read_write> r: array<f32>; //! out r f32:

@compute @workgroup_size(1)
fn main() {
    r[0] = tanh(x.x); //= 1
    r[1] = tanh(x.y); //= -1
    r[2] = tanh(x.z); //= 1
}
