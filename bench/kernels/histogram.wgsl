// Counts bytes in workgroup memory, then merges the counts.
struct Params { n: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>>;

var<workgroup> bins: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    atomicStore(&bins[local], 0u);
    workgroupBarrier();
    let end = min(params.n, (group.x + 1u) * 8192u);
    for (var i = group.x * 8192u + local; i < end; i += 256u) {
        let word = words[i];
        for (var shift = 0u; shift < 32u; shift += 8u) {
            atomicAdd(&bins[(word >> shift) & 255u], 1u);
        }
    }
    workgroupBarrier();
    atomicAdd(&counts[local], atomicLoad(&bins[local]));
}
