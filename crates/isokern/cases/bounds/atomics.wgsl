// An atomic operation out of bounds gives zero and changes nothing.
//! specialise
@group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>; //! in counts u32: 5 5
//! out counts u32: 6 6
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32: 5 5 0 0

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    r[i] = atomicAdd(&counts[i], 1u); //! fault out of bounds
}
