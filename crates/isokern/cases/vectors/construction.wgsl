// Constructors, splats, swizzles and components.
//! specialise
@group(0) @binding(0) var<storage> x: vec4i; //! in x i32: 1 2 3 4
@group(0) @binding(1) var<storage, read_write> r: array<vec4i>; //! out r i32:

@compute @workgroup_size(1)
fn main() {
    r[0] = x.wzyx; //= 4 3 2 1
    r[1] = vec4(x.zz, x.rg); //= 3 3 1 2
    r[2] = vec4(9, x.xyz).yxzw; //= 1 9 2 3
    r[3] = vec4(x.y) + vec4i(); //= 2 2 2 2
    r[4] = vec4(x[x.x], x[x.z], x.wzy[x.y], x.xy.y); //= 2 4 2 2
    var v = x;
    v.y = 7;
    v[x.y] += 10;
    r[5] = v; //= 1 7 13 4
    r[6].z = 5; //= 0 0 5 0
    r[7][x.x] = 6; //= 0 6 0 0
}
