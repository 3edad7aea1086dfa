// No division traps.
//! specialise
@group(0) @binding(0) var<storage> x: vec4<i32>; //! in x i32: -2147483648 -1 9 0
@group(0) @binding(1) var<storage, read_write> r: array<i32>; //! out r i32:

@compute @workgroup_size(1)
fn main() {
    r[0] = x.x / x.y; //= -2147483648
    r[1] = x.x % x.y; //= 0
    r[2] = x.z / x.w; //= 9
    r[3] = x.z % x.w; //= 0
    r[4] = (2 - x.z) % (x.w + 3); //= -1
}
