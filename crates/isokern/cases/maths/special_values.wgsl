// The ends of each domain, as in C.
//! needs exact
@group(0) @binding(0) var<storage> all_a: array<f32>; //! in all_a f32: 0 -0 inf -inf nan
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 5>>; //! out r f32:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = exp(a); //= 1 1 inf 0 nan
    r[1][i] = exp2(a); //= 1 1 inf 0 nan
    r[2][i] = log(a); //= -inf -inf inf nan nan
    r[3][i] = log2(a); //= -inf -inf inf nan nan
    r[4][i] = sin(a); //= 0 -0 nan nan nan
    r[5][i] = cos(a); //= 1 1 nan nan nan
    r[6][i] = tan(a); //= 0 -0 nan nan nan
    r[7][i] = sinh(a); //= 0 -0 inf -inf nan
    r[8][i] = cosh(a); //= 1 1 inf inf nan
    r[9][i] = tanh(a); //= 0 -0 1 -1 nan
    r[10][i] = inverseSqrt(a); //= inf -inf 0 nan nan
    r[11][i] = asinh(a); //= 0 -0 inf -inf nan
    r[12][i] = pow(a, 2.0); //= 0 0 inf inf nan
}
