// extractBits and insertBits clamp their offset and count.
//! needs u64
@group(0) @binding(0) var<storage> all_a: array<u64>; //! in all_a u64: 0x89abcdef01234567*9
@group(0) @binding(1) var<storage> all_offset: array<u32>;
//! in all_offset u32: 0 0 4 60 60 64 72 8 1
@group(0) @binding(2) var<storage> all_count: array<u32>;
//! in all_count u32: 0 64 8 4 9 1 3 0xffffffff 63
@group(0) @binding(3) var<storage, read_write> r: array<array<u64, 9>>; //! out r u64:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let offset = all_offset[i];
    let count = all_count[i];
    r[0][i] = extractBits(a, offset, count);
    //= 0 0x89abcdef01234567 86 8 8 0 0 0x89abcdef012345 0x44d5e6f78091a2b3
    r[1][i] = insertBits(a, 0x5a5a5a5alu, offset, count);
    //= 0x89abcdef01234567 0x5a5a5a5a 0x89abcdef012345a7 0xa9abcdef01234567 0xa9abcdef01234567
    //= 0x89abcdef01234567 0x89abcdef01234567 0x5a5a5a5a67 0xb4b4b4b5
}
