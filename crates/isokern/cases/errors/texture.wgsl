// Textures are refused.
@group(1) @binding(0) var image: texture_2d<f32>; //! error texture
@group(0) @binding(0) var<storage, read_write> r: vec4f;

@compute @workgroup_size(1)
fn main() {
    r = textureLoad(image, vec2(0), 0);
}
