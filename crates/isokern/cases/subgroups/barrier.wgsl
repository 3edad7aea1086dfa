// A subgroup barrier orders its lanes' accesses to workgroup memory.
//! needs subgroups
@group(0) @binding(0) var<storage, read_write> r: array<u32>;
//! out r u32: 16..32 0..16 48..64 32..48
var<workgroup> slots: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    slots[i] = i;
    subgroupBarrier();
    r[i] = slots[i ^ 16u];
}
