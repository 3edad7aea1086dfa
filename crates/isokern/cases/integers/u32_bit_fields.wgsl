// extractBits and insertBits clamp their offset and count.
@group(0) @binding(0) var<storage> all_a: array<u32>; //! in all_a u32: 0x89abcdef*9
@group(0) @binding(1) var<storage> all_offset: array<u32>;
//! in all_offset u32: 0 0 4 28 28 32 40 8 1
@group(0) @binding(2) var<storage> all_count: array<u32>;
//! in all_count u32: 0 32 8 4 9 1 3 0xffffffff 31
@group(0) @binding(3) var<storage, read_write> r: array<array<u32, 9>>; //! out r u32:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let offset = all_offset[i];
    let count = all_count[i];
    r[0][i] = extractBits(a, offset, count); //= 0 0x89abcdef 222 8 8 0 0 0x89abcd 0x44d5e6f7
    r[1][i] = insertBits(a, 0x5a5a5a5au, offset, count);
    //= 0x89abcdef 0x5a5a5a5a 0x89abc5af 0xa9abcdef 0xa9abcdef 0x89abcdef 0x89abcdef 0x5a5a5aef
    //= 0xb4b4b4b5
}
