// Sphere tracing of a distance field, in which rows of balls melt into a floor.
struct Params { size: u32, step: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> image: array<f32>;

fn field(p: vec3f) -> f32 {
    let ball = length(vec3f(p.x - floor(p.x) - 0.5, p.y - 0.25, p.z - floor(p.z) - 0.5)) - 0.3;
    let blend = max(0.2 - abs(ball - p.y), 0.0);
    return min(ball, p.y) - blend * blend * 1.25;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let view = vec3f(f32(id.x) * params.step - 0.5, 0.1 - f32(id.y) * params.step, 1.0);
    let direction = view * (1.0 / length(view));
    var t = 0.0;
    var shade = 1.0;
    for (var i = 0; i < 96 && t < 30.0; i++) {
        let p = vec3f(0.2, 2.0, 0.0) + direction * t;
        let gap = field(p);
        if gap < 0.001 {
            shade = (field(p + vec3f(0.05, 0.08, -0.03)) - gap) * 10.0;
            break;
        }
        t += gap;
    }
    image[id.y * params.size + id.x] = shade;
}
