// Narrowing rounds to nearest, ties to even.
//! needs f16 exact
enable f16;
@group(0) @binding(0) var<storage> all_a: array<f32>;
//! in all_a f32: 0.1 1.0004883 1.0014648 65519 65520 2.9802322e-08 3.0100345e-08 -inf nan
@group(0) @binding(1) var<storage, read_write> r: array<array<f16, 9>>; //! out r f16:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = f16(a); //= 0.0999755859375 1 1.001953125 65504 inf 0 5.960464477539063e-08 -inf nan
}
