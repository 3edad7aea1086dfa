// Functions of positive numbers, against double precision.
//! ulps 3
//! needs f16
enable f16;
@group(0) @binding(0) var<storage> all_a: array<f16>;
//! in all_a f16: 0.01000213623046875 0.5 1 1.009765625 3 1000
@group(0) @binding(1) var<storage> all_b: array<f16>; //! in all_b f16: 0.5 -3 7 20 2.5 -0.25
@group(0) @binding(2) var<storage, read_write> r: array<array<f16, 6>>; //! out r f16:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = log(a); //= -4.60546875 -0.693359375 0 0.0097198486328125 1.0986328125 6.90625
    r[1][i] = log2(a); //= -6.64453125 -1 0 0.0140228271484375 1.5849609375 9.96875
    r[2][i] = inverseSqrt(a); //= 10 1.4140625 1 0.9951171875 0.5771484375 0.0316162109375
    r[3][i] = acosh(a + 1.0);
    //= 0.1396484375 0.96240234375 1.3173828125 1.322265625 2.0625 7.6015625
    r[4][i] = pow(a, b); //= 0.10003662109375 8 1 1.21484375 15.5859375 0.1778564453125
    r[5][i] = atan2(a, b);
    //= 0.0200042724609375 2.9765625 0.141845703125 0.050445556640625 0.8759765625 1.5712890625
    r[6][i] = atan2(b, -a);
    //= 1.5908203125 -1.736328125 1.712890625 1.62109375 2.447265625 -3.140625
}
