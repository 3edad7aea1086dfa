// Fast mode stays close.
//! math fast
//! ulps 8192
@group(0) @binding(0) var<storage> all_a: array<f32>; //! in all_a f32: 0.25 0.5 2 2.5
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 4>>; //! out r f32:

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = exp(a); //= 1.2840254 1.6487212 7.389056 12.182494
    r[1][i] = exp2(a); //= 1.1892071 1.4142135 4 5.656854
    r[2][i] = log(a); //= -1.3862944 -0.6931472 0.6931472 0.91629076
    r[3][i] = log2(a); //= -2 -1 1 1.3219281
    r[4][i] = sin(a); //= 0.24740396 0.47942555 0.9092974 0.5984721
    r[5][i] = cos(a); //= 0.9689124 0.87758255 -0.41614684 -0.8011436
    r[6][i] = tanh(a); //= 0.24491866 0.46211717 0.9640276 0.9866143
    r[7][i] = sqrt(a); //= 0.5 0.70710677 1.4142135 1.5811388
    r[8][i] = inverseSqrt(a); //= 2 1.4142135 0.70710677 0.6324555
    r[9][i] = pow(a, 1.5); //= 0.125 0.35355338 2.828427 3.952847
    r[10][i] = 1.0 / a + a * a; //= 4.0625 2.25 4.5 6.65
}
