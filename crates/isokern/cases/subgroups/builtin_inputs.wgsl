// A subgroup is 32 consecutive invocations on every device, also one without subgroup operations.
@group(0) @binding(0) var<storage, read_write> r: array<array<u32, 70>>; //! out r u32:

@compute @workgroup_size(70)
fn main(
    @builtin(local_invocation_index) i: u32,
    @builtin(subgroup_size) size: u32,
    @builtin(num_subgroups) count: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
) {
    r[0][i] = size * 10u + count; //= 323*70
    r[1][i] = subgroup; //= 0*32 1*32 2*6
    r[2][i] = lane; //= 0..32 0..32 0..6
}
