// bitcast keeps every bit.
//! needs f64 u64
enable wgpu_f64;
@group(0) @binding(0) var<storage> all_a: array<f64>; //! in all_a f64: 1 -0.1 inf
@group(0) @binding(1) var<storage, read_write> r: array<array<u64, 3>>; //! out r u64:

@compute @workgroup_size(3)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = bitcast<u64>(a); //= 0x3ff0000000000000 0xbfb999999999999a 0x7ff0000000000000
    r[1][i] = bitcast<u64>(-bitcast<f64>(bitcast<i64>(a)));
    //= 0xbff0000000000000 0x3fb999999999999a 0xfff0000000000000
}
