// A sparse matrix in compressed rows of uneven length, times a vector.
struct Params { rows: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> starts: array<u32>;
@group(0) @binding(2) var<storage, read> columns: array<u32>;
@group(0) @binding(3) var<storage, read> values: array<f32>;
@group(0) @binding(4) var<storage, read> x: array<f32>;
@group(0) @binding(5) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.rows { return; }
    var sum = 0.0;
    for (var i = starts[id.x]; i < starts[id.x + 1u]; i++) {
        sum += values[i] * x[columns[i]];
    }
    y[id.x] = sum;
}
