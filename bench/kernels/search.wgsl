// Binary search: how many elements of a sorted table are below each key.
struct Params { n: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> sorted: array<u32>;
@group(0) @binding(2) var<storage, read> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> ranks: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.n { return; }
    var low = 0u;
    var high = params.n;
    while low < high {
        let middle = low + (high - low) / 2u;
        if sorted[middle] < keys[id.x] { low = middle + 1u; } else { high = middle; }
    }
    ranks[id.x] = low;
}
