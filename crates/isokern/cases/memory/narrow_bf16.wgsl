// bf16 widens exactly, and narrows to the nearest, ties to even.
//! needs bf16
@group(0) @binding(0) var<storage> x: array<bf16>; //! in x bf16: 1 -2.5 0x7f7f 0x0080 -0 inf nan
@group(0) @binding(1) var<storage> y: array<f32>;
//! in y f32: 0x3f808000 0x3f818000 0x3f808001 0x7f7fffff -0 0x7f800001 0xffffffff
@group(0) @binding(2) var<storage, read_write> wide: array<f32>;
//! out wide f32: 1 -2.5 0x7f7f0000 0x00800000 -0 inf nan
@group(0) @binding(3) var<storage, read_write> r: array<bf16>;
//! out r bf16: 0x3f80 0x3f82 0x3f81 inf -0 nan nan

@compute @workgroup_size(7)
fn main(@builtin(local_invocation_index) i: u32) {
    wide[i] = x[i];
    r[i] = y[i];
}
