// Vectors and matrices of f16, and their layout.
//! needs f16
enable f16;
struct In { s: f16, v: vec3h, m: mat2x3h }
@group(0) @binding(0) var<storage> x: In; //! in x f16: 2 _ _ _  1 2 3 _  1 0 2 _  0 1 -1 _
@group(0) @binding(1) var<storage, read_write> r: array<vec4h>; //! out r f16:

@compute @workgroup_size(1)
fn main() {
    r[0] = vec4(x.v * x.s, dot(x.v, x.v)); //= 2 4 6 14
    r[1] = vec4(x.m * x.v.zy, (x.v * x.m).x); //= 3 2 4 7
    r[2] = vec4h(mat2x3f(x.m)[1].zyxx * 0.5); //= -0.5 0.5 0 0
}
