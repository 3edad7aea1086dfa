// The built-ins that round and clamp. round takes a tie to the even neighbour.
//! needs f64
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<f64>;
//! in all_a f64: 0.5 1.5 2.5 -2.5 -0.25 3.75 0.49999999999999994 4503599627370497 0
@group(0) @binding(1) var<storage, read_write> r: array<array<f64, 9>>; //! out r f64:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = floor(a); //= 0 1 2 -3 -1 3 0 4503599627370497 0
    r[1][i] = ceil(a); //= 1 2 3 -2 -0 4 1 4503599627370497 0
    r[2][i] = trunc(a); //= 0 1 2 -2 -0 3 0 4503599627370497 0
    r[3][i] = round(a); //= 0 2 2 -2 -0 4 0 4503599627370497 0
    r[4][i] = fract(a); //= 0.5*4 0.75 0.75 0.49999999999999994 0 0
    r[5][i] = sign(a); //= 1 1 1 -1 -1 1 1 1 0
    r[6][i] = saturate(a); //= 0.5 1 1 0 0 1 0.49999999999999994 1 0
    r[7][i] = clamp(a, -1.0, 2.0); //= 0.5 1.5 2 -1 -0.25 2 0.49999999999999994 2 0
    r[8][i] = step(1.5, a); //= 0 1 1 0 0 1 0 1 0
    r[9][i] = a % 2.0; //= 0.5 1.5 0.5 -0.5 -0.25 1.75 0.49999999999999994 1 0
    r[10][i] = modf(a).whole; //= 0 1 2 -2 -0 3 0 4503599627370497 0
    r[11][i] = modf(a).fract; //= 0.5 0.5 0.5 -0.5 -0.25 0.75 0.49999999999999994 0 0
}
