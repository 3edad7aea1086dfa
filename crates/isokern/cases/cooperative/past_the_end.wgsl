// The part of a matrix that lies out of bounds loads as zero, and is not stored.
//! needs matrix_8_f32_f32
enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage> x: array<f32>; //! in x f32: 1..21
@group(0) @binding(1) var<storage, read_write> r: array<f32>; //! in r f32: 9*30
//! out r f32: 1..21 0*10

@compute @workgroup_size(32)
fn main() {
    coopStoreT(coopLoadT<coop_mat8x8<f32, C>>(&x[0], 8u), &r[0], 8u); //! fault out of bounds
}
