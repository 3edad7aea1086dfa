// Byte offsets do not wrap at 2^32.
@group(0) @binding(0) var<storage, read_write> big: array<vec4u>;
//! zeros big 4294967344
@group(0) @binding(1) var<storage> at: u32; //! in at u32: 0x10000002
@group(0) @binding(2) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    big[at] = vec4(7u);
    big[at - 1u].y = 8u;
    r[0] = arrayLength(&big); //= 0x10000003
    r[1] = big[at & 7u].x + big[(at & 7u) - 1u].y; //= 0
    r[2] = big[r[0] - 1u].w + big[r[0] - 2u].y; //= 15
}
