// Uniform scalars, vectors, matrices, nested structs and arrays, with run-time indices.
//! specialise
struct Inner { v: vec4i }
struct Params { n: u32, inner: Inner, m: mat2x2f, rows: array<vec4f, 3> }
@group(0) @binding(0) var<uniform> p: Params;
//! in p u32: 2 _ _ _ i32: -1 -2 -3 -4 f32: 1 2 3 4  10..22
@group(0) @binding(1) var<uniform> scale: f32; //! in scale f32: 0.5
@group(0) @binding(2) var<storage, read_write> r: array<vec4f>;
//! out r f32: -1 1 5 18  -2 2 7.5 19  -3 1 10 20

@compute @workgroup_size(3)
fn main(@builtin(local_invocation_index) i: u32) {
    r[i] = vec4(f32(p.inner.v[i]), p.m[0][i % 2u], p.rows[i][i] * scale, p.rows[p.n][i]);
}
