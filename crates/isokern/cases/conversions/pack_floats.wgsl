// Packing clamps, scales and rounds.
@group(0) @binding(0) var<storage> all_a: array<f32>; //! in all_a f32: 0 1 -2 0.31
@group(0) @binding(1) var<storage> all_b: array<f32>; //! in all_b f32: 0.62 -1 3 -0.72
@group(0) @binding(2) var<storage> all_c: array<f32>; //! in all_c f32: 0.25 0.11 -0.11 0.91
@group(0) @binding(3) var<storage> all_d: array<f32>; //! in all_d f32: 1 0 0.75 -0.01
@group(0) @binding(4) var<storage, read_write> r: array<array<u32, 4>>; //! out r u32:

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    let c = all_c[i];
    let d = all_d[i];
    r[0][i] = pack4x8snorm(vec4(a, b, c, d)); //= 0x7f204f00 950655 0x5ff27f81 0xff74a527
    r[1][i] = pack4x8unorm(vec4(a, b, c, d)); //= 0xff409e00 0x1c00ff 0xbf00ff00 0xe8004f
    r[2][i] = pack2x16snorm(vec2(a, b)); //= 0x4f5c0000 0x80017fff 0x7fff8001 0xa3d827ae
    r[3][i] = pack2x16unorm(vec2(a, b)); //= 0x9eb80000 65535 0xffff0000 20316
    r[4][i] = pack2x16float(vec2(a, b)); //= 0x38f60000 0xbc003c00 0x4200c000 0xb9c334f6
}
