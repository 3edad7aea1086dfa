// A kernel with no test of its own runs past the end of its buffers.
//! groups 2
//! specialise
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..12
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32: 1..12 0 0

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    r[id.x] = x[id.x]; //! fault out of bounds
}
