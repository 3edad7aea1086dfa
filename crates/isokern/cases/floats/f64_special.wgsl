// Infinities, NaN and the two zeros. min and max ignore one NaN, and put -0 below 0.
//! needs f64 exact
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<f64>;
//! in all_a f64: inf inf nan 1 -0 0 1.7976931348623157e308 -1 nan
@group(0) @binding(1) var<storage> all_b: array<f64>;
//! in all_b f64: inf -2 1 nan 0 -0 1.7976931348623157e308 0 nan
@group(0) @binding(2) var<storage, read_write> r: array<array<f64, 9>>; //! out r f64:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = a + b; //= inf inf nan nan 0 0 inf -1 nan
    r[1][i] = a - b; //= nan inf nan nan -0 0 0 -1 nan
    r[2][i] = a * b; //= inf -inf nan nan -0 -0 inf -0 nan
    r[3][i] = a / b; //= nan -inf nan*4 1 -inf nan
    r[4][i] = -a; //= -inf -inf nan -1 0 -0 -1.7976931348623157e308 1 nan
    r[5][i] = abs(a); //= inf inf nan 1 0 0 1.7976931348623157e308 1 nan
    r[6][i] = sqrt(a); //= inf inf nan 1 -0 0 1.3407807929942596e154 nan nan
    r[7][i] = min(a, b); //= inf -2 1 1 -0 -0 1.7976931348623157e308 -1 nan
    r[8][i] = max(a, b); //= inf inf 1 1 0 0 1.7976931348623157e308 0 nan
    r[9][i] = a + 0.0; //= inf inf nan 1 0 0 1.7976931348623157e308 -1 nan
    r[10][i] = a * 0.0; //= nan nan nan 0 -0 0 0 -0 nan
    r[11][i] = a - a; //= nan nan nan 0*5 nan
    r[12][i] = f64(a != a); //= 0 0 1 0*5 1
    r[13][i] = f64(!(a < b)); //= 1*7 0 1
    r[14][i] = f64(a == b); //= 1 0 0 0 1 1 1 0 0
    r[15][i] = f64(a != b); //= 0 1 1 1 0 0 0 1 1
    r[16][i] = f64(a < b); //= 0*7 1 0
    r[17][i] = f64(a <= b); //= 1 0 0 0 1*4 0
    r[18][i] = f64(a > b); //= 0 1 0*7
    r[19][i] = f64(a >= b); //= 1 1 0 0 1 1 1 0 0
}
