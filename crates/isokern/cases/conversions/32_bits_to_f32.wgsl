// Integers round to the nearest float, ties to even.
@group(0) @binding(0) var<storage> all_a: array<i32>;
//! in all_a i32: 0 -1 16777217 16777219 2147483647 -2147483648
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 6>>; //! out r f32:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = f32(a); //= 0 -1 1.6777216e07 1.677722e07 2.1474836e09 -2.1474836e09
    r[1][i] = f32(u32(a)); //= 0 4.2949673e09 1.6777216e07 1.677722e07 2.1474836e09 2.1474836e09
}
