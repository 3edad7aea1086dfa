// Subnormals are kept, as arguments and as results.
//! needs f64 subnormals
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<f64>;
//! in all_a f64: 5e-324 1.5e-323 2.2250738585072014e-308 -2.5e-323 3.337610787760802e-308
@group(0) @binding(1) var<storage> all_b: array<f64>;
//! in all_b f64: 5e-324 0.5 0.25 0 -2.2250738585072014e-308
@group(0) @binding(2) var<storage, read_write> r: array<array<f64, 5>>; //! out r f64:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = a + b; //= 1e-323 0.5 0.25 -2.5e-323 1.1125369292536007e-308
    r[1][i] = a * b; //= 0 1e-323 5.562684646268003e-309 -0 -0
    r[2][i] = a / 2.0; //= 0 1e-323 1.1125369292536007e-308 -1e-323 1.668805393880401e-308
    r[3][i] = sqrt(abs(a));
    //= 2.2227587494850775e-162 3.849931087076416e-162 1.4916681462400413e-154
    //= 4.970239661431059e-162 1.8269129119256893e-154
    r[4][i] = fma(a, b, a);
    //= 5e-324 2e-323 2.7813423231340017e-308 -2.5e-323 3.337610787760802e-308
    r[5][i] = min(a, b);
    //= 5e-324 1.5e-323 2.2250738585072014e-308 -2.5e-323 -2.2250738585072014e-308
    r[6][i] = floor(a); //= 0 0 0 -1 0
    r[7][i] = f64(a > 0.0); //= 1 1 1 0 1
}
