// Operators work on each component, and mix vectors with scalars.
//! specialise
@group(0) @binding(0) var<storage> x: vec4i; //! in x i32: 1 -2 30 4
@group(0) @binding(1) var<storage, read_write> r: array<vec4i>; //! out r i32:

@compute @workgroup_size(1)
fn main() {
    r[0] = x * x.y + 1; //= -1 5 -59 -7
    r[1] = 60 / x - x % 4; //= 59 -28 0 15
    r[2] = (x << vec4(1u, 2u, 0u, 3u)) ^ ~x.xxxx; //= -4 6 -32 -34
    r[3] = select(x, -x, x > vec4(2)); //= 1 -2 -30 -4
    r[4] = select(x, x.wzyx, x.x == 1); //= 4 30 -2 1
    r[5] = vec4i(!(x < vec4(4)) | (x == vec4(1))); //= 1 0 1 1
    r[6] = clamp(x, vec4(0), vec4(9)); //= 1 0 9 4
    r[7] = vec4i(floor(vec4f(x) / 4.0)); //= 0 -1 7 1
    var v = x;
    v += 3; v *= x; v -= x.w; v /= 2; v %= 100; v &= vec4(-2); v |= vec4(64);
    r[8] = v; //= 64 -4 92 76
}
