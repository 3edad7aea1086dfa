// Lanes follow the local index in a two-dimensional workgroup, and vectors work by component.
//! needs subgroups
@group(0) @binding(0) var<storage, read_write> r: array<array<u32, 48>>; //! out r u32:

@compute @workgroup_size(8, 6)
fn main(@builtin(local_invocation_index) i: u32, @builtin(local_invocation_id) at: vec3u) {
    let sum = subgroupAdd(at.xy);
    r[0][i] = sum.x; //= 112*32 56*16
    r[1][i] = sum.y; //= 48*32 72*16
    r[2][i] = subgroupShuffleXor(at, 8u).y; //= 1*8 0*8 3*8 2*8 5*8 4*8
}
