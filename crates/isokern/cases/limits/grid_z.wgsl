// More than 65,535 workgroups along z.
//! groups 1 1 70001
@group(0) @binding(0) var<storage, read_write> r: array<atomic<u32>>;
//! out r u32: 70001 70000 70001

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) count: vec3u) {
    atomicAdd(&r[0], 1u);
    atomicMax(&r[1], group.z);
    atomicMax(&r[2], count.z);
}
