// A streaming kernel runs the workgroups of its grid and no others, though a thread may do several.
//! groups 7
//! specialise
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..256
@group(0) @binding(1) var<storage, read_write> y: array<u32>; //! out y u32: 7..231 0*32

@compute @workgroup_size(32)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    y[id.x] += x[id.x] + groups.x;
}
