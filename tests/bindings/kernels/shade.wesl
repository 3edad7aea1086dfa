import package::lights::{Light, brightness};

@group(0) @binding(0) var<uniform> light: Light;
@group(0) @binding(1) var<storage, read_write> pixels: array<u8>;

@compute @workgroup_size(1)
fn shade() { pixels[0] = brightness(light) + AMBIENT; }
