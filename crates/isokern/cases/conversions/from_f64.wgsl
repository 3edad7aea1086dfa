// Narrowing rounds once.
//! needs f64 f16 exact
enable f16;
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<f64>;
//! in all_a f64: 0.1 1.0000000596046448 1.0000000596046457 1.0004882812509095 1e300 -1e-300
@group(0) @binding(1) var<storage, read_write> r: array<array<f64, 6>>; //! out r f64:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = f64(f32(a)); //= 0.10000000149011612 1 1.0000001192092896 1.00048828125 inf -0
    r[1][i] = f64(f16(a)); //= 0.0999755859375 1 1 1.0009765625 inf -0
}
