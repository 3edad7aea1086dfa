// Workgroup, private and function memory start as zero, in every workgroup.
//! groups 300
struct Mixed { v: vec3f, count: atomic<u32> }
@group(0) @binding(0) var<storage, read_write> dirty: atomic<u32>; //! out dirty u32: 0
var<workgroup> words: array<u32, 37>;
var<workgroup> mixed: Mixed;
var<private> own: array<u32, 20>;

@compute @workgroup_size(16)
fn main(@builtin(local_invocation_index) i: u32) {
    var local: array<u32, 20>;
    let seen = words[i] | words[36u - i] | own[i] | local[i] | atomicLoad(&mixed.count);
    atomicOr(&dirty, seen | u32(mixed.v.z));
    workgroupBarrier();
    words[i] = 1u;
    words[36u - i] = 1u;
    own[i] = 1u;
    local[i] = 1u;
    if i == 0u { mixed.v.z = 1.0; }
    atomicAdd(&mixed.count, own[15u - i] + local[15u - i] + 1u);
}
