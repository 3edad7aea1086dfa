// Two f16 fill a word, the first in its low half.
//! needs f16
enable f16;
@group(0) @binding(0) var<storage> x: vec4h; //! in x f16: 1 -2 0.5 3
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    r[0] = bitcast<u32>(x.xy); //= 0xc0003c00
    r[1] = bitcast<vec2u>(x).y; //= 0x42003800
    r[2] = u32(bitcast<vec2h>(r[1]).y); //= 3
}
