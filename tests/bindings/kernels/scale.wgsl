@group(0) @binding(0) var<storage, read_write> values: array<T>;
@group(0) @binding(1) var<uniform> factor: T;

@compute @workgroup_size(64)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) { values[id.x] *= factor; }
}
