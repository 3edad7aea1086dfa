// Integers widen by their own sign, and narrow to their low bits.
//! needs i64
@group(0) @binding(0) var<storage> all_a: array<i64>;
//! in all_a i64: 5 -5 2147483648 1099511627783 -9223372036854775808
@group(0) @binding(1) var<storage, read_write> r: array<array<i64, 5>>; //! out r i64:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = i64(i32(a)); //= 5 -5 -2147483648 7 0
    r[1][i] = i64(u32(a)); //= 5 4294967291 2147483648 7 0
    r[2][i] = i64(u64(a)); //= 5 -5 2147483648 1099511627783 -9223372036854775808
    r[3][i] = i64(u64(i32(a))); //= 5 -5 -2147483648 7 0
    r[4][i] = i64(bool(a)); //= 1*5
}
