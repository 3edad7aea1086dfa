// A load sees the last store, whichever expression names the place.
//! specialise
@group(0) @binding(0) var<storage> at: vec2u; //! in at u32: 1 1
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! in r u32: 0 5 0 0
//! out r u32: 5 9 7 9

fn bump() { r[at.y] += 2u; }

@compute @workgroup_size(1)
fn main() {
    r[0] = r[at.x];
    r[at.y] = 7u;
    r[2] = r[at.x];
    bump();
    r[3] = r[at.x];
}
