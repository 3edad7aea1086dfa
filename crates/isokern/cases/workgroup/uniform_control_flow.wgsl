// A barrier may depend on the workgroup, on uniforms and on loads from a uniform address.
//! groups 4
//! specialise
@group(0) @binding(0) var<storage> turns: array<u32>; //! in turns u32: 0 1 3 9
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 0 0 0 0  1 2 3 0  2 3 0 1  1 2 3 0
var<workgroup> ring: array<u32, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
    if group.x == 0u { return; }
    var value = i;
    for (var turn = 0u; turn < turns[group.x]; turn++) {
        if turn == 1u { continue; }
        switch turn {
            case 6u: { r[group.x * 4u + i] = value; return; }
            default: { ring[i] = value; workgroupBarrier(); }
        }
        value = ring[(i + 1u) % 4u];
        workgroupBarrier();
    }
    r[group.x * 4u + i] = value;
}
