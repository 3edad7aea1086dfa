// The median of each pixel's 5 x 5 neighbours, by sorting half of a private array.
struct Params { size: i32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> image: array<f32>;
@group(0) @binding(2) var<storage, read_write> filtered: array<f32>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    var window: array<f32, 25>;
    for (var i = 0; i < 25; i++) {
        let tap = clamp(pixel + vec2i(i % 5, i / 5) - 2, vec2i(0), vec2i(params.size - 1));
        window[i] = image[tap.y * params.size + tap.x];
    }
    for (var i = 0; i < 13; i++) {
        for (var j = i + 1; j < 25; j++) {
            let low = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = low;
        }
    }
    filtered[pixel.y * params.size + pixel.x] = window[12];
}
