// A row-major matrix times a column-major one, plus a third. Small integers keep it exact.
//! needs matrix_8_f16_f32
enable f16;
enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage> a: array<f16>;
//! in a f16: -3 -2 -1 0 1 2 3 -3 -2 -1 0 1 2 3 -3 -2 -1 0 1 2 3 -3 -2 -1 0 1 2 3 -3 -2 -1 0 1 2 3
//= -3 -2 -1 0 1 2 3 -3 -2 -1 0 1 2 3 -3 -2 -1 0 1 2 3 -3 -2 -1 0 1 2 3 -3
@group(0) @binding(1) var<storage> b: array<f16>;
//! in b f16: -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2
//= 3 -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2 3 -1 0 1 2
@group(0) @binding(2) var<storage> c: array<f32>; //! in c f32: 0..64
@group(0) @binding(3) var<storage, read_write> r: array<f32>;
//! out r f32: 0 7 -6 1 -7 5 12 -1 13 3 3 23 -2 18 8 8 33 6 19 17 10 38 11 24 25 16 42 18 29 30 21
//= 47 24 33 37 26 55 29 38 42 30 57 39 41 53 35 62 44 43 53 48 63 58 48 58 53 56 63 50 57 49 61 68
//= 55

@compute @workgroup_size(32)
fn main() {
    let left = coopLoadT<coop_mat8x8<f16, A>>(&a[0], 8u);
    let right = coopLoad<coop_mat8x8<f16, B>>(&b[0], 8u);
    let start = coopLoadT<coop_mat8x8<f32, C>>(&c[0], 8u);
    coopStoreT(coopMultiplyAdd(left, right, start), &r[0], 8u);
}
