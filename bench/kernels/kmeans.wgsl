// The nearest centre of each point. Counts are known only at run time, and every buffer is declared writable.
struct Params { n: u32, dimensions: u32, centres: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> points: array<f32>;
@group(0) @binding(2) var<storage, read_write> centres: array<f32>;
@group(0) @binding(3) var<storage, read_write> labels: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.n { return; }
    var nearest = 3e38;
    var label = 0u;
    for (var centre = 0u; centre < params.centres; centre++) {
        var distance = 0.0;
        for (var d = 0u; d < params.dimensions; d++) {
            let gap = points[d * params.n + id.x] - centres[centre * params.dimensions + d];
            distance += gap * gap;
        }
        if distance < nearest {
            nearest = distance;
            label = centre;
        }
    }
    labels[id.x] = label;
}
