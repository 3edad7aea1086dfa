// Dot products of packed bytes, and mulHigh.
@group(0) @binding(0) var<storage> all_a: array<u32>;
//! in all_a u32: 0x1020304 0xffffffff 0x80808080 0x7f80ff01 0
@group(0) @binding(1) var<storage> all_b: array<u32>;
//! in all_b u32: 0x5060708 0xffffffff 0x80808080 0x807f02fe 9
@group(0) @binding(2) var<storage, read_write> r: array<array<u32, 5>>; //! out r u32:

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = dot4U8Packed(a, b); //= 70 260100 65536 33276 0
    r[1][i] = u32(dot4I8Packed(a, b)); //= 70 4 65536 0xffff80fc 0
    r[2][i] = mulHigh(a, b); //= 331810 0xfffffffe 0x4080c100 0x3fffc1fc 0
}
