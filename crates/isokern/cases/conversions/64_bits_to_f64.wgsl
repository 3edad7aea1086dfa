// Integers round once, not by way of another type.
//! needs i64 f64
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<i64>;
//! in all_a i64: -1 9007199254740993 1152921573326323713 9223372036854775807 -9223372036854775808
//= -9223371487098961919
@group(0) @binding(1) var<storage, read_write> r: array<array<f64, 6>>; //! out r f64:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = f64(a);
    //= -1 9007199254740992 1.1529215733263237e18 9.223372036854776e18 -9.223372036854776e18
    //= -9.223371487098962e18
    r[1][i] = f64(u64(a));
    //= 1.8446744073709552e19 9007199254740992 1.1529215733263237e18 9.223372036854776e18
    //= 9.223372036854776e18 9.22337258661059e18
}
