// Each workgroup sums 2,048 values: eight an invocation, then a tree in workgroup memory.
struct Params { n: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> values: array<f32>;
@group(0) @binding(2) var<storage, read_write> sums: array<f32>;

var<workgroup> partial: array<f32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    var sum = 0.0;
    for (var k = 0u; k < 8u; k++) {
        let i = group.x * 2048u + k * 256u + local;
        if i < params.n { sum += values[i]; }
    }
    partial[local] = sum;
    workgroupBarrier();
    for (var stride = 128u; stride > 0u; stride >>= 1u) {
        if local < stride { partial[local] += partial[local + stride]; }
        workgroupBarrier();
    }
    if local == 0u { sums[group.x] = partial[0]; }
}
