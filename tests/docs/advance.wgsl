@group(0) @binding(0) var<storage, read_write> bodies: array<f32>;
@group(0) @binding(1) var<storage> pull: array<f32>;
@group(0) @binding(2) var<uniform> dt: f32;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) { bodies[i] += pull[i] * dt; }
