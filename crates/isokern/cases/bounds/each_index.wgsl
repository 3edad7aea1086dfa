// Each index is checked against its own length, so none reaches a neighbouring member.
//! specialise
struct Item { a: array<u32, 2>, v: vec2u, m: mat2x2f, last: vec4u }
@group(0) @binding(0) var<storage> two: u32; //! in two u32: 2
@group(0) @binding(1) var<storage, read_write> item: array<Item>;
//! in item u32: 1 2 3 4 f32: 5 6 7 8 u32: 9..25
//! out item u32: 1 2 3 4 f32: 5 6 7 8 u32: 9..25
@group(0) @binding(2) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    r[0] = item[0].a[two]; //! fault out of bounds
    //= 0
    r[1] = item[0].v[two]; //= 0
    r[2] = u32(item[0].m[0][two] + item[0].m[two].x); //= 0
    r[3] = item[two].last.x; //= 0
    item[0].a[two] = 99u;
    item[0].v[two] = 99u;
    item[0].m[two] = vec2(99.0);
    item[two] = item[0];
}
