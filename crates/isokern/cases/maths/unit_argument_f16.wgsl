// Functions of numbers between -1 and 1, against double precision.
//! ulps 3
//! needs f16
enable f16;
@group(0) @binding(0) var<storage> all_a: array<f16>;
//! in all_a f16: 0 0.0010004043579101562 -0.300048828125 0.5 0.75 -0.990234375
@group(0) @binding(1) var<storage, read_write> r: array<array<f16, 6>>; //! out r f16:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = asin(a); //= 0 0.0010004043579101562 -0.3046875 0.5234375 0.84814453125 -1.4306640625
    r[1][i] = acos(a); //= 1.5703125 1.5693359375 1.8759765625 1.046875 0.72265625 3.001953125
    r[2][i] = atanh(a);
    //= 0 0.0010004043579101562 -0.3095703125 0.54931640625 0.97314453125 -2.658203125
}
