// Attention over heads of 32 dimensions, with an online softmax: a query an invocation, keys and values in tiles.
struct Params { length: u32, scale: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> queries: array<vec4f>;
@group(0) @binding(2) var<storage, read> keys: array<vec4f>;
@group(0) @binding(3) var<storage, read> values: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> outputs: array<vec4f>;

var<workgroup> key_tile: array<vec4f, 256>;
var<workgroup> value_tile: array<vec4f, 256>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
        @builtin(local_invocation_index) local: u32) {
    let head = group.y * params.length;
    var query: array<vec4f, 8>;
    var sum: array<vec4f, 8>;
    for (var d = 0u; d < 8u; d++) { query[d] = queries[(head + id.x) * 8u + d] * params.scale; }
    var top = -3e38;
    var total = 0.0;
    for (var start = 0u; start < params.length; start += 32u) {
        for (var i = local; i < 256u; i += 64u) {
            key_tile[i] = keys[(head + start) * 8u + i];
            value_tile[i] = values[(head + start) * 8u + i];
        }
        workgroupBarrier();
        for (var j = 0u; j < 32u; j++) {
            var score = 0.0;
            for (var d = 0u; d < 8u; d++) { score += dot(query[d], key_tile[j * 8u + d]); }
            let next = max(top, score);
            let keep = exp(top - next);
            let weight = exp(score - next);
            for (var d = 0u; d < 8u; d++) { sum[d] = sum[d] * keep + value_tile[j * 8u + d] * weight; }
            total = total * keep + weight;
            top = next;
        }
        workgroupBarrier();
    }
    for (var d = 0u; d < 8u; d++) { outputs[(head + id.x) * 8u + d] = sum[d] * (1.0 / total); }
}
