// Barriers in a loop.
//! groups 3
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..768
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32: 32640 98176 163712
var<workgroup> partial: array<u32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
    partial[i] = x[group.x * 256u + i];
    for (var half = 128u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if i < half { partial[i] += partial[i + half]; }
    }
    if i == 0u { r[group.x] = partial[0]; }
}
