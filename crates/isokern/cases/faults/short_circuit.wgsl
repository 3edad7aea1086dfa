// The right side of && and || runs only when it is needed.
//! specialise
@group(0) @binding(0) var<storage> x: u32; //! in x u32: 0
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32:
var<private> count: u32;

fn counted() -> bool { count++; return true; }

@compute @workgroup_size(1)
fn main() {
    _ = x == 1u && counted();
    _ = x == 0u || counted();
    r[0] = count; //= 0
    _ = x == 0u && counted();
    _ = (x == 0u) | counted();
    r[1] = count; //= 2
}
