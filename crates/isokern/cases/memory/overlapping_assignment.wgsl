// The whole right side is read before any of it is stored.
struct Pair { a: array<u32, 100>, b: array<u32, 100> }
@group(0) @binding(0) var<storage, read_write> r: Pair; //! in r u32: 0..200
//! out r u32: 100..200 0..100
@group(0) @binding(1) var<storage, read_write> v: vec4u; //! in v u32: 1 2 3 4
//! out v u32: 4 3 2 1

@compute @workgroup_size(1)
fn main() {
    r = Pair(r.b, r.a);
    v = v.wzyx;
}
