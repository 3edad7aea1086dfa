// Twenty buffers, in two groups.
//! needs buffers=20
@group(0) @binding(1) var<storage> x0: array<u32>; //! in x0 u32: 1
@group(1) @binding(2) var<storage> x1: array<u32>; //! in x1 u32: 2
@group(0) @binding(3) var<storage> x2: array<u32>; //! in x2 u32: 4
@group(1) @binding(4) var<storage> x3: array<u32>; //! in x3 u32: 8
@group(0) @binding(5) var<storage> x4: array<u32>; //! in x4 u32: 16
@group(1) @binding(6) var<storage> x5: array<u32>; //! in x5 u32: 32
@group(0) @binding(7) var<storage> x6: array<u32>; //! in x6 u32: 64
@group(1) @binding(8) var<storage> x7: array<u32>; //! in x7 u32: 128
@group(0) @binding(9) var<storage> x8: array<u32>; //! in x8 u32: 256
@group(1) @binding(10) var<storage> x9: array<u32>; //! in x9 u32: 512
@group(0) @binding(11) var<storage> x10: array<u32>; //! in x10 u32: 1024
@group(1) @binding(12) var<storage> x11: array<u32>; //! in x11 u32: 2048
@group(0) @binding(13) var<storage> x12: array<u32>; //! in x12 u32: 4096
@group(1) @binding(14) var<storage> x13: array<u32>; //! in x13 u32: 8192
@group(0) @binding(15) var<storage> x14: array<u32>; //! in x14 u32: 16384
@group(1) @binding(16) var<storage> x15: array<u32>; //! in x15 u32: 32768
@group(0) @binding(17) var<storage> x16: array<u32>; //! in x16 u32: 65536
@group(1) @binding(18) var<storage> x17: array<u32>; //! in x17 u32: 131072
@group(0) @binding(19) var<storage> x18: array<u32>; //! in x18 u32: 262144
@group(0) @binding(0) var<storage, read_write> r: u32; //! out r u32: 0x7ffff

@compute @workgroup_size(1)
fn main() {
    r += x0[0] + x1[0] + x2[0] + x3[0] + x4[0] + x5[0] + x6[0];
    r += x7[0] + x8[0] + x9[0] + x10[0] + x11[0] + x12[0] + x13[0];
    r += x14[0] + x15[0] + x16[0] + x17[0] + x18[0];
}
