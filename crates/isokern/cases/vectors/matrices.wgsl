// Matrices are columns. Products of each shape, transposes and determinants.
//! specialise
struct In { m: mat4x4f, v: vec4f }
@group(0) @binding(0) var<storage> x: In; //! in x f32: 2 0 1 3 1 4 -1 0 0 2 5 1 3 -2 0 1  1 2 3 4
@group(0) @binding(1) var<storage, read_write> r: array<vec4f>; //! out r f32:

@compute @workgroup_size(1)
fn main() {
    let m = x.m;
    let wide = mat3x2(m[0].xy, m[1].xy, m[2].xy);
    let square = mat3x3(m[0].xyz, m[1].xyz, m[2].xyz);
    let small = mat2x2(m[0].x, m[0].y, m[1].x, m[1].y);
    r[0] = m * x.v; //= 16 6 14 10
    r[1] = x.v * m; //= 17 6 23 3
    r[2] = (m * m)[1]; //= 6 14 -8 2
    r[3] = (m + transpose(m) * 2.0 - 3.0 * m)[2]; //= 2 -6 0 -2
    r[4] = vec4(wide * x.v.xyz, (x.v.xy * wide).yz); //= 4 14 9 4
    r[5] = vec4((transpose(wide) * wide)[2], (wide * square)[2].y); //= 0 8 4 18
    r[6] = vec4(determinant(small), determinant(square), determinant(m), 0); //= 8 46 -164 0
    let k = i32(x.v.y);
    var copy = m;
    copy[k][k - 1] = 9.0;
    r[7] = copy[k] + m[k + 1] + mat4x4f()[k]; //= 3 7 5 2
}
