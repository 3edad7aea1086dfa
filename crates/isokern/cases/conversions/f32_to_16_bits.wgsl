// A float is cut towards zero and clamped.
//! needs i16
enable wgpu_int16;
@group(0) @binding(0) var<storage> all_a: array<f32>;
//! in all_a f32: 0.9 -7.99 40000 1e09 -1e09 nan
@group(0) @binding(1) var<storage, read_write> r: array<array<i16, 6>>; //! out r i16:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = i16(a); //= 0 -7 32767 32767 -32768 0
    r[1][i] = i16(u16(a)); //= 0 0 -25536 -1 0 0
}
