// A divergent loop: neighbours leave after different numbers of steps.
struct Params { size: u32, limit: u32, step: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> counts: array<f32>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.size || id.y >= params.size { return; }
    let c = vec2f(id.xy) * params.step - vec2f(2.0, 1.25);
    var z = vec2f(0.0);
    var count = 0u;
    while count < params.limit && dot(z, z) <= 4.0 {
        z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        count++;
    }
    counts[id.y * params.size + id.x] = f32(count);
}
