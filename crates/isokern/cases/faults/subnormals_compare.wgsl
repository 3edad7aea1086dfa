// A subnormal is greater than zero.
//! needs subnormals
//! specialise
@group(0) @binding(0) var<storage> x: vec3<f32>; //! in x f32: 0 0 0x00000005
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    var best = 0u;
    for (var k = 1u; k < 3u; k++) {
        if x[k] > x[best] { best = k; }
    }
    r[0] = best; //= 2
}
