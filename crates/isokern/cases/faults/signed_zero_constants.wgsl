// The constants 0 and -0 are not merged.
//! needs exact
//! specialise
@group(0) @binding(0) var<storage> x: vec2f; //! in x f32: 0 -0
@group(0) @binding(1) var<storage, read_write> r: vec4f; //! out r f32: 0 -0 inf -inf

@compute @workgroup_size(1)
fn main() {
    r = vec4(x * 10.0, 1.0 / x);
}
