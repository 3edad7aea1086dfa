// extractBits and insertBits clamp their offset and count.
@group(0) @binding(0) var<storage> all_a: array<i32>; //! in all_a i32: -1985229329*9
@group(0) @binding(1) var<storage> all_offset: array<u32>;
//! in all_offset u32: 0 0 4 28 28 32 40 8 1
@group(0) @binding(2) var<storage> all_count: array<u32>;
//! in all_count u32: 0 32 8 4 9 1 3 0xffffffff 31
@group(0) @binding(3) var<storage, read_write> r: array<array<i32, 9>>; //! out r i32:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let offset = all_offset[i];
    let count = all_count[i];
    r[0][i] = extractBits(a, offset, count); //= 0 -1985229329 -34 -8 -8 0 0 -7754803 -992614665
    r[1][i] = insertBits(a, 0x5a5a5a5a, offset, count);
    //= -1985229329 1515870810 -1985231441 -1448358417 -1448358417 -1985229329 -1985229329
    //= 1515870959 -1263225675
}
