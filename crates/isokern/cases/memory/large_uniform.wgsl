// A uniform of 16 KiB, too large to travel with a launch.
@group(0) @binding(0) var<uniform> table: array<vec4u, 1024>; //! in table u32: 0..4096
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32: 0 1365 2730 4095

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    r[i] = table[i * 341u][i];
}
