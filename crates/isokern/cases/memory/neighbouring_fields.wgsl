// Accesses to the fields of one element keep their order with those that may be to the same element.
struct Item { v: vec3u, w: u32 }
@group(0) @binding(0) var<storage> at: array<u32>; //! in at u32: 0 0 1
@group(0) @binding(1) var<storage, read_write> items: array<Item>; //! in items u32: 1..9
//! out items u32: 11 1 14 14 5 30 7 13

@compute @workgroup_size(1)
fn main() {
    let a = at[0];
    let b = at[1];
    let c = at[2];
    let x = items[a].v.x;
    items[b].w = 14u;
    let w = items[a].w;
    items[a].v.x = 10u;
    items[b].v.x += 1u;
    items[a].v.y = x;
    items[a].v.z = w;
    items[c].w = items[c].v.x + items[c].w;
    items[c].v.y = 30u;
}
