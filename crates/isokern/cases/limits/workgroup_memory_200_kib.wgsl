// 200 KiB of workgroup memory, all of it used.
//! needs workgroup_bytes=204800
//! groups 2
@group(0) @binding(0) var<storage, read_write> r: array<atomic<u32>>;
//! out r u32: 1310694400 1310745600
var<workgroup> words: array<u32, 51200>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
    for (var k = i; k < 51200u; k += 256u) { words[k] += k + group.x; }
    workgroupBarrier();
    var sum = 0u;
    for (var k = 255u - i; k < 51200u; k += 256u) { sum += words[k]; }
    atomicAdd(&r[group.x], sum);
}
