// Whole vectors of invocations and the odd ones at the end agree.
//! specialise
@group(0) @binding(0) var<storage> x: vec2<u32>; //! in x u32: 3 33
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(11)
fn main(@builtin(local_invocation_index) i: u32) {
    r[i] = x.x << x.y; //= 6*11
}
