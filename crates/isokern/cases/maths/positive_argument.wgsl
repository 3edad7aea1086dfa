// Functions of positive numbers, against double precision.
//! ulps 3
@group(0) @binding(0) var<storage> all_a: array<f32>; //! in all_a f32: 0.01 0.5 1 1.01 3 1000
@group(0) @binding(1) var<storage> all_b: array<f32>; //! in all_b f32: 0.5 -3 7 20 2.5 -0.25
@group(0) @binding(2) var<storage, read_write> r: array<array<f32, 6>>; //! out r f32:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = log(a); //= -4.6051702 -0.6931472 0 0.009950321 1.0986123 6.9077554
    r[1][i] = log2(a); //= -6.643856 -1 0 0.0143552795 1.5849625 9.965784
    r[2][i] = inverseSqrt(a); //= 10 1.4142135 1 0.9950372 0.57735026 0.031622775
    r[3][i] = acosh(a + 1.0); //= 0.1413037 0.9624236 1.316958 1.3227123 2.063437 7.6019015
    r[4][i] = pow(a, b); //= 0.1 8 1 1.2201898 15.588457 0.17782794
    r[5][i] = atan2(a, b); //= 0.019997334 2.976444 0.14189705 0.050457135 0.87605804 1.5710464
    r[6][i] = atan2(b, -a); //= 1.5907936 -1.735945 1.7126933 1.6212535 2.4468544 -3.1413426
}
