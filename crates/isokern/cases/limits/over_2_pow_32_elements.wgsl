// A 64-bit index reaches every element of an array of 2^32 + 3 bytes.
//! needs u8 u64
@group(0) @binding(0) var<storage, read_write> big: array<u8>;
//! zeros big 4294967299
@group(0) @binding(1) var<storage> at: vec2<u64>; //! in at u64: 0x100000002 0x100000002
@group(0) @binding(2) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    big[at.x] = 7u;
    big[u32(at.x) - 3u] = 9u;
    r[0] = big[at.y]; //= 7
    r[1] = big[u32(at.y)]; //= 0
    r[2] = big[at.y - 3lu]; //= 9
}
