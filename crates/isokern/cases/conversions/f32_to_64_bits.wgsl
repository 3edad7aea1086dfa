// A float is cut towards zero, and clamped to the integers that its own type can hold. NaN is 0.
//! needs i64
@group(0) @binding(0) var<storage> all_a: array<f32>;
//! in all_a f32: 0.9 -0.9 2.5 -7.99 40000 3e09 5e09 -3e09 1e19 1e30 inf -inf nan
@group(0) @binding(1) var<storage, read_write> r: array<array<i64, 13>>; //! out r i64:

@compute @workgroup_size(13)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = i64(a);
    //= 0 0 2 -7 40000 3000000000 5000000000 -3000000000 9223371487098961920 9223371487098961920
    //= 9223371487098961920 -9223372036854775808 0
    r[1][i] = i64(u64(a));
    //= 0 0 2 0 40000 3000000000 5000000000 0 -8446744093203103744 -1099511627776 -1099511627776 0 0
}
