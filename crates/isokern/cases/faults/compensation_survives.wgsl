// The rounding error of a sum is not optimised away.
//! needs exact
//! specialise
@group(0) @binding(0) var<storage> x: vec2<f32>; //! in x f32: 16777216 1
@group(0) @binding(1) var<storage, read_write> r: array<f32>; //! out r f32:

@compute @workgroup_size(1)
fn main() {
    let sum = x.x + x.y;
    r[0] = x.y - (sum - x.x); //= 1
}
