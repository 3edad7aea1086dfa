// A float out of range clamps.
//! specialise
@group(0) @binding(0) var<storage> x: vec3<f32>; //! in x f32: 3e9 5e9 -2
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    r[0] = u32(i32(x.x)); //= 2147483520
    r[1] = u32(x.y); //= 4294967040
    r[2] = u32(x.z); //= 0
}
