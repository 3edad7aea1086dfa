// An immediate is a uniform with no binding.
//! specialise
struct Params { offset: i32, scale: f32, v: vec2u }
var<immediate> p: Params; //! in p i32: -3 f32: 2.5 u32: 7 8
@group(0) @binding(0) var<storage, read_write> r: array<f32>; //! out r f32: -0.5 3

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {
    r[i] = f32(p.offset + i32(i)) * p.scale + f32(p.v[i]);
}
