@group(0) @binding(0) var<storage> input: array<Stored>;
@group(0) @binding(1) var<storage> indices: array<INDEX_Stored>;
@group(0) @binding(2) var<storage, read_write> output: array<Stored>;
@group(0) @binding(3) var<uniform> count: Index;
@group(0) @binding(4) var<uniform> input_count: Position;

@compute @workgroup_size(256)
fn gather(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let i = Index(group.x) * 256 + Index(thread);
    if i >= count { return; }
    let source = Position(indices[i]);
    var value = Value();
    if source < input_count { value = input[source]; }
    output[i] = value;
}
