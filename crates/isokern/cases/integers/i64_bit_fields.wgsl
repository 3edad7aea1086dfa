// extractBits and insertBits clamp their offset and count.
//! needs i64
@group(0) @binding(0) var<storage> all_a: array<i64>; //! in all_a i64: -8526495043095935641*9
@group(0) @binding(1) var<storage> all_offset: array<u32>;
//! in all_offset u32: 0 0 4 60 60 64 72 8 1
@group(0) @binding(2) var<storage> all_count: array<u32>;
//! in all_count u32: 0 64 8 4 9 1 3 0xffffffff 63
@group(0) @binding(3) var<storage, read_write> r: array<array<i64, 9>>; //! out r i64:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let offset = all_offset[i];
    let count = all_count[i];
    r[0][i] = extractBits(a, offset, count);
    //= 0 -8526495043095935641 86 -8 -8 0 0 -33306621262093499 -4263247521547967821
    r[1][i] = insertBits(a, 0x5a5a5a5ali, offset, count);
    //= -8526495043095935641 1515870810 -8526495043095935577 -6220652033882241689
    //= -6220652033882241689 -8526495043095935641 -8526495043095935641 388062927463 3031741621
}
