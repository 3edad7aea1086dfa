// Storing a struct or a matrix leaves its padding alone.
struct Item { a: u32, b: vec2u, m: mat2x3f }
@group(0) @binding(0) var<storage, read_write> r: Item; //! in r u32: 9*12
//! out r u32: 1 9 2 3 f32: 4 5 6 u32: 9 f32: 7 8 9 u32: 9

@compute @workgroup_size(1)
fn main() {
    r = Item(1u, vec2(2u, 3u), mat2x3f(4, 5, 6, 7, 8, 9));
}
