// Functions of numbers between -1 and 1, against double precision.
//! ulps 3
@group(0) @binding(0) var<storage> all_a: array<f32>; //! in all_a f32: 0 0.001 -0.3 0.5 0.75 -0.99
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 6>>; //! out r f32:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = asin(a); //= 0 0.0010000002 -0.30469266 0.5235988 0.8480621 -1.4292569
    r[1][i] = acos(a); //= 1.5707964 1.5697963 1.875489 1.0471976 0.7227343 3.0000532
    r[2][i] = atanh(a); //= 0 0.0010000004 -0.30951962 0.54930615 0.97295505 -2.646653
}
