// One step of heat diffusion on a five-point stencil, with fixed edges.
struct Params { width: u32, height: u32, rate: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> heat: array<f32>;
@group(0) @binding(2) var<storage, read_write> next: array<f32>;

@compute @workgroup_size(32, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let w = params.width;
    if id.x >= w || id.y >= params.height { return; }
    let i = id.y * w + id.x;
    var value = heat[i];
    if id.x > 0u && id.y > 0u && id.x < w - 1u && id.y < params.height - 1u {
        value += params.rate * (heat[i - 1u] + heat[i + 1u] + heat[i - w] + heat[i + w] - 4.0 * value);
    }
    next[i] = value;
}
