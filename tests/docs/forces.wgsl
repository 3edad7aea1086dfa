@group(0) @binding(0) var<storage> bodies: array<f32>;
@group(0) @binding(1) var<storage, read_write> pull: array<f32>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) { pull[i] = -bodies[i]; }
