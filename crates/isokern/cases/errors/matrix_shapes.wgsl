// The operands of a product must have one shape.
//! needs matrix_8_f32_f32 matrix_16_f32_f32
enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage, read_write> x: array<f32>;

@compute @workgroup_size(32)
fn main() {
    let a = coopLoad<coop_mat8x8<f32, A>>(&x[0]);
    let b = coopLoad<coop_mat16x16<f32, B>>(&x[0]);
    let c = coopMultiplyAdd(a, b, coop_mat16x16<f32, C>()); //! error
    coopStore(c, &x[0]);
}
