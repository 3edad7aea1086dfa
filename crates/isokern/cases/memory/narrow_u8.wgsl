// u8 widens on load and keeps its low bits on store. Neighbours may be written at once.
//! needs u8
@group(0) @binding(0) var<storage> x: array<u8>; //! in x u8: 0 1 127 128 255 200 7
@group(0) @binding(1) var<storage, read_write> wide: array<u32>;
//! out wide u32: 0 2 254 256 510 400 14 7
@group(0) @binding(2) var<storage, read_write> r: array<u8>; //! out r u8: 101 103 99 101 99 245 115

@compute @workgroup_size(7)
fn main(@builtin(local_invocation_index) i: u32) {
    wide[i] = x[i] * 2;
    r[i] = x[i] * 2;
    r[i] += 101;
    if i == 0u { wide[7] = u32(arrayLength(&x)); }
}
