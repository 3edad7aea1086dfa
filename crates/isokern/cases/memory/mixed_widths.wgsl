// Members of 16, 32 and 64 bits in one struct.
//! needs i16 u16 f16 u64 i64 f64
enable f16;
enable wgpu_f64;
enable wgpu_int16;
struct Item { a: u16, b: f16, c: vec2<i16>, d: u64, e: f32, f: f64, g: vec4<i64> }
@group(0) @binding(0) var<storage> x: Item;
//! in x u16: 1 f16: 2 i16: -3 4 u64: 5 f32: 6 _ f64: 7 i64: -8 9 10 11
@group(0) @binding(1) var<storage, read_write> r: Item;
//! out r u16: 1 f16: 2 i16: 4 -3 u64: 5 f32: 6 _ f64: 7 i64: 11 10 9 -8

@compute @workgroup_size(1)
fn main() {
    var item = x;
    item.c = item.c.yx;
    item.g = item.g.wzyx;
    r = item;
}
