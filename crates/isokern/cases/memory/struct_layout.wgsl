// Offsets follow WGSL's alignment rules, with @align and @size.
struct Inner { a: f32, b: vec2f }
struct Outer {
    a: f32,
    b: vec3f,
    c: f32,
    d: array<Inner, 2>,
    @size(12) e: f32,
    @align(32) f: f32,
    g: mat2x3f,
    h: array<vec3f, 2>,
}
@group(0) @binding(0) var<storage> x: array<Outer>; //! in x f32: 0..96
@group(0) @binding(1) var<storage, read_write> r: array<f32>; //! out r f32:

@compute @workgroup_size(1)
fn main() {
    r[0] = x[0].b.x; //= 4
    r[1] = x[0].c; //= 7
    r[2] = x[0].d[1].b.y; //= 15
    r[3] = x[0].e; //= 16
    r[4] = x[0].f; //= 24
    r[5] = x[0].g[1].z; //= 34
    r[6] = x[0].h[1].y; //= 41
    r[7] = x[1].a; //= 48
    let whole = x[1];
    r[8] = whole.d[u32(x[0].a)].b.x; //= 58
    r[9] = f32(arrayLength(&x)); //= 2
}
