// The geometric built-ins.
//! ulps 4
struct In { a: vec4f, b: vec4f, n: vec4f }
@group(0) @binding(0) var<storage> x: In; //! in x f32: 2 3 6 0  4 -1 10 0  0 1 0 0
@group(0) @binding(1) var<storage, read_write> r: array<vec4f>; //! out r f32:

@compute @workgroup_size(1)
fn main() {
    let a = x.a.xyz;
    let b = x.b.xyz;
    let n = x.n.xyz;
    r[0] = vec4(dot(a, b), length(a), distance(a, b), length(-a.x)); //= 65 7 6 2
    r[1] = vec4(cross(a, b), distance(a.x, b.x)); //= 36 4 -14 2
    r[2] = vec4(normalize(a), 0); //= 0.2857143 0.42857143 0.85714287 0
    r[3] = vec4(reflect(a, n), 0); //= 2 -3 6 0
    r[4] = vec4(faceForward(a, b, n), faceForward(a, a, n).x); //= 2 3 6 -2
    r[5] = vec4(refract(vec3(0.6, -0.8, 0), n, 0.5), 0); //= 0.3 -0.9539392 0 0
    r[6] = vec4(refract(vec3(0.8, -0.6, 0), n, 2.0), 0); //= 0 0 0 0
    r[7] = vec4(mix(a, b, 0.5), mix(a.xy, b.xy, n.xy).y); //= 3 1 8 -1
    let parts = modf(x.a / 4.0);
    r[8] = parts.fract + 10.0 * parts.whole; //= 0.5 0.75 10.5 0
    let split = frexp(x.a);
    r[9] = ldexp(split.fract, split.exp + 1); //= 4 6 12 0
}
