// A softmax of each row, a workgroup to a row.
struct Params { width: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> logits: array<f32>;
@group(0) @binding(2) var<storage, read_write> odds: array<f32>;

var<workgroup> partial: array<f32, 128>;

fn combine(local: u32, value: f32, add: bool) -> f32 {
    partial[local] = value;
    workgroupBarrier();
    for (var stride = 64u; stride > 0u; stride >>= 1u) {
        if local < stride {
            let other = partial[local + stride];
            partial[local] = select(max(partial[local], other), partial[local] + other, add);
        }
        workgroupBarrier();
    }
    let result = partial[0];
    workgroupBarrier();
    return result;
}

@compute @workgroup_size(128)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let row = group.x * params.width;
    var top = -3e38;
    for (var i = local; i < params.width; i += 128u) { top = max(top, logits[row + i]); }
    top = combine(local, top, false);
    var sum = 0.0;
    for (var i = local; i < params.width; i += 128u) { sum += exp(logits[row + i] - top); }
    let scale = 1.0 / combine(local, sum, true);
    for (var i = local; i < params.width; i += 128u) { odds[row + i] = exp(logits[row + i] - top) * scale; }
}
