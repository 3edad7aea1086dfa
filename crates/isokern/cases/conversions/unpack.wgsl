// The first and last component of each unpacking.
//! ulps 1
@group(0) @binding(0) var<storage> all_a: array<u32>;
//! in all_a u32: 0 0x80004080 0x3c00c17f 0x7b81b5ff
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 4>>; //! out r f32:

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = unpack4x8snorm(a).x; //= 0 -1 1 -0.007874016
    r[1][i] = unpack4x8snorm(a).w; //= 0 -1 0.47244096 0.96850395
    r[2][i] = unpack4x8unorm(a).x; //= 0 0.5019608 0.49803922 1
    r[3][i] = unpack4x8unorm(a).w; //= 0 0.5019608 0.23529412 0.48235294
    r[4][i] = unpack2x16snorm(a).x; //= 0 0.5039216 -0.48832667 -0.57817316
    r[5][i] = unpack2x16snorm(a).y; //= 0 -1 0.4687643 0.9649037
    r[6][i] = unpack2x16unorm(a).x; //= 0 0.25195697 0.7558556 0.7109331
    r[7][i] = unpack2x16unorm(a).y; //= 0 0.5000076 0.23437858 0.4824445
    r[8][i] = unpack2x16float(a).x; //= 0 2.25 -2.7480469 -0.37475586
    r[9][i] = unpack2x16float(a).y; //= 0 -0 1 61472
    r[10][i] = f32(unpack4xI8(a).x); //= 0 -128 127 -1
    r[11][i] = f32(unpack4xI8(a).w); //= 0 -128 60 123
    r[12][i] = f32(unpack4xU8(a).x); //= 0 128 127 255
    r[13][i] = f32(unpack4xU8(a).w); //= 0 128 60 123
}
