// Integers round once, not by way of another type.
//! needs i64
@group(0) @binding(0) var<storage> all_a: array<i64>;
//! in all_a i64: -1 9007199254740993 1152921573326323713 9223372036854775807 -9223372036854775808
//= -9223371487098961919
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 6>>; //! out r f32:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = f32(a); //= -1 9.007199e15 1.1529216e18 9.223372e18 -9.223372e18 -9.2233715e18
    r[1][i] = f32(u64(a));
    //= 1.8446744e19 9.007199e15 1.1529216e18 9.223372e18 9.223372e18 9.223373e18
}
