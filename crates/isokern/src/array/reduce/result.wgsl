// Leaves an exact sum on the device as an f32.

@group(0) @binding(0) var<storage> sum: array<i32, WORDS>;
@group(0) @binding(1) var<storage, read_write> result: u32;
@group(0) @binding(2) var<uniform> divisor: u64;

@compute @workgroup_size(1)
fn round_sum() { result = rounded_sum(); }
