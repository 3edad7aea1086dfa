// Integers widen by their own sign, and narrow to their low bits.
//! needs i16
enable wgpu_int16;
@group(0) @binding(0) var<storage> all_a: array<i32>; //! in all_a i32: 5 -5 32768 74565
@group(0) @binding(1) var<storage> all_b: array<i16>; //! in all_b i16: 1 -1 -32768 32767
@group(0) @binding(2) var<storage, read_write> r: array<array<i32, 4>>; //! out r i32:

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = i32(i16(a)); //= 5 -5 -32768 9029
    r[1][i] = i32(u16(a)); //= 5 65531 32768 9029
    r[2][i] = i32(u32(b)); //= 1 -1 -32768 32767
    r[3][i] = i32(f32(b)); //= 1 -1 -32768 32767
    r[4][i] = i32(f32(u16(b))); //= 1 65535 32768 32767
}
