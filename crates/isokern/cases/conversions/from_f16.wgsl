// f16 widens exactly.
//! needs f16
enable f16;
@group(0) @binding(0) var<storage> all_a: array<f16>;
//! in all_a f16: 0.89990234375 -7.5 65504 -65504 0.00010001659393310547
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 5>>; //! out r f32:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = f32(a); //= 0.89990234 -7.5 65504 -65504 0.000100016594
    r[1][i] = f32(i32(a)); //= 0 -7 65504 -65504 0
    r[2][i] = f32(u32(a)); //= 0 0 65504 0 0
}
