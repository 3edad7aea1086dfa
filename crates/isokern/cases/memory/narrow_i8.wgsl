// i8 widens on load and keeps its low bits on store. Neighbours may be written at once.
//! needs i8
@group(0) @binding(0) var<storage> x: array<i8>; //! in x i8: 0 1 127 -128 -1 -56 7
@group(0) @binding(1) var<storage, read_write> wide: array<i32>;
//! out wide i32: 0 2 254 -256 -2 -112 14 7
@group(0) @binding(2) var<storage, read_write> r: array<i8>; //! out r i8: 101 103 99 101 99 -11 115

@compute @workgroup_size(7)
fn main(@builtin(local_invocation_index) i: u32) {
    wide[i] = x[i] * 2;
    r[i] = x[i] * 2;
    r[i] += 101;
    if i == 0u { wide[7] = i32(arrayLength(&x)); }
}
