// A workgroup may wait for one that has already started.
//! needs forward_progress
//! groups 24
@group(0) @binding(0) var<storage, read_write> tickets: atomic<u32>; //! out tickets u32: 24
@group(0) @binding(1) var<storage, read_write> sums: array<atomic<u32>>;
//! out sums u32: 1 2 4 7 11 16 22 29 37 46 56 67 79 92 106 121 137 154 172 191 211 232 254 277

@compute @workgroup_size(1)
fn main() {
    let ticket = atomicAdd(&tickets, 1u);
    var before = u32(ticket == 0u);
    while before == 0u { before = atomicLoad(&sums[ticket - 1u]); }
    atomicStore(&sums[ticket], before + ticket);
}
