// bitcast keeps every bit.
@group(0) @binding(0) var<storage> x: vec2f; //! in x f32: 1 -2.5
@group(0) @binding(1) var<storage, read_write> r: array<vec2u>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    r[0] = bitcast<vec2u>(x); //= 0x3f800000 0xc0200000
    r[1] = vec2u(bitcast<vec2i>(x) >> vec2(28u)); //= 3 0xfffffffc
    r[2] = vec2u(abs(bitcast<vec2f>(bitcast<vec2u>(x) + 0x01000000u))); //= 4 10
}
