// A 7 x 7 image filter that clamps at the edges.
struct Params { size: i32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> image: array<f32>;
@group(0) @binding(2) var<storage, read> weights: array<f32>;
@group(0) @binding(3) var<storage, read_write> filtered: array<f32>;

@compute @workgroup_size(32, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    if any(pixel >= vec2i(params.size)) { return; }
    var sum = 0.0;
    for (var dy = -3; dy <= 3; dy++) {
        for (var dx = -3; dx <= 3; dx++) {
            let tap = clamp(pixel + vec2i(dx, dy), vec2i(0), vec2i(params.size - 1));
            sum += weights[(dy + 3) * 7 + dx + 3] * image[tap.y * params.size + tap.x];
        }
    }
    filtered[pixel.y * params.size + pixel.x] = sum;
}
