// Packing bytes wraps, or clamps.
@group(0) @binding(0) var<storage> all_a: array<i32>; //! in all_a i32: 1 -1 300 -300
@group(0) @binding(1) var<storage> all_b: array<i32>; //! in all_b i32: 2 127 128 -129
@group(0) @binding(2) var<storage, read_write> r: array<array<u32, 4>>; //! out r u32:

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = pack4xI8(vec4(a, b, 3, a)); //= 0x1030201 0xff037fff 0x2c03802c 0xd4037fd4
    r[1][i] = pack4xU8(vec4u(vec4(a, b, 3, a))); //= 0x1030201 0xff037fff 0x2c03802c 0xd4037fd4
    r[2][i] = pack4xI8Clamp(vec4(a, b, 3, a)); //= 0x1030201 0xff037fff 0x7f037f7f 0x80038080
    r[3][i] = pack4xU8Clamp(vec4u(vec4(a, b, 3, a))); //= 0x1030201 0xff037fff 0xff0380ff 0xff03ffff
}
