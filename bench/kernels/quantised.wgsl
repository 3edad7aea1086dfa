// A matrix of 4-bit weights, with a scale for each 32, times a vector, as in a language model. A workgroup takes a row.
struct Params { words: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> weights: array<u32>;
@group(0) @binding(2) var<storage, read> scales: array<f32>;
@group(0) @binding(3) var<storage, read> x: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> y: array<f32>;

var<workgroup> partial: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    var sum = 0.0;
    for (var i = local; i < params.words; i += 64u) {
        let at = group.x * params.words + i;
        let low = vec4f(unpack4xU8(weights[at] & 0x0f0f0f0fu)) - 8.0;
        let high = vec4f(unpack4xU8((weights[at] >> 4u) & 0x0f0f0f0fu)) - 8.0;
        sum += scales[at / 4u] * (dot(low, x[2u * i]) + dot(high, x[2u * i + 1u]));
    }
    partial[local] = sum;
    for (var stride = 32u; stride > 0u; stride >>= 1u) {
        workgroupBarrier();
        if local < stride { partial[local] += partial[local + stride]; }
    }
    if local == 0u { y[group.x] = partial[0]; }
}
