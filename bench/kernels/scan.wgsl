// An inclusive prefix sum within each workgroup, by doubling.
struct Params { n: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> values: array<u32>;
@group(0) @binding(2) var<storage, read_write> sums: array<u32>;

var<workgroup> partial: array<u32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    var sum = 0u;
    if id.x < params.n { sum = values[id.x]; }
    for (var offset = 1u; offset < 256u; offset <<= 1u) {
        partial[local] = sum;
        workgroupBarrier();
        if local >= offset { sum += partial[local - offset]; }
        workgroupBarrier();
    }
    if id.x < params.n { sums[id.x] = sum; }
}
