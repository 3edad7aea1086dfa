// Out of bounds, a read gives zero and a write is dropped.
//! specialise
@group(0) @binding(0) var<storage> at: array<i32>; //! in at i32: 0 3 4 -1 1073741824 -2147483648
@group(0) @binding(1) var<storage> x: array<u32>; //! in x u32: 1 2 3 4
@group(0) @binding(2) var<storage, read_write> r: array<u32>; //! out r u32: 11 14 10 10 10 10
@group(0) @binding(3) var<storage, read_write> w: array<u32>; //! out w u32: 1 0 0 2

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    r[i] = x[at[i]] + 10u; //! fault out of bounds
    w[at[i]] = i + 1u;
}
