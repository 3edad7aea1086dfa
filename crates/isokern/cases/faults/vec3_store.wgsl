// Storing a vec3 leaves the scalar after it.
//! specialise
struct Item { v: vec3f, w: f32 }
@group(0) @binding(0) var<storage> x: vec3f; //! in x f32: 10 20 30
@group(0) @binding(1) var<storage, read_write> r: array<Item>; //! in r f32: 1..9
//! out r f32: 10 20 30 4 10 20 30 8

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {
    r[i].v = x;
}
