// A product and a sum round twice; only fma rounds once. The inputs are 1 + 2^-12 and
// -(1 + 2^-11).
//! needs exact
//! specialise
@group(0) @binding(0) var<storage> x: vec2<f32>; //! in x f32: 1.000244140625 -1.00048828125
@group(0) @binding(1) var<storage, read_write> r: array<f32>; //! out r f32:

@compute @workgroup_size(1)
fn main() {
    r[0] = x.x * x.x + x.y; //= 0
    r[1] = fma(x.x, x.x, x.y); //= 5.9604645e-8
}
