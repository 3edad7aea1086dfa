// An index that wraps to a small number is in bounds; one whose byte offset would wrap is not.
//! specialise
@group(0) @binding(0) var<uniform> p: vec2u; //! in p u32: 0xfffffffe 0x40000000
@group(0) @binding(1) var<storage> x: array<u32>; //! in x u32: 1 2 3 4
@group(0) @binding(2) var<storage, read_write> r: array<u32>; //! out r u32: 0 0 1 2 3 4 0 0

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    r[i] = x[p.x + i] + x[p.y + i]; //! fault out of bounds
}
