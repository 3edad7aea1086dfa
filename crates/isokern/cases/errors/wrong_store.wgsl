// A store of the wrong type names both types.
@group(0) @binding(0) var<storage, read_write> r: vec2f;

@compute @workgroup_size(1)
fn main() {
    r = vec3(r, 1.0); //! error `vec3<f32>` in `vec2<f32>`
}
