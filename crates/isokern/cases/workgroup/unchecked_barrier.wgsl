// A diagnostic directive lets a barrier depend on a condition that the author knows is uniform.
diagnostic(off, derivative_uniformity);
@group(0) @binding(0) var<storage> flags: array<u32>; //! in flags u32: 1*4
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32: 3 2 1 0
var<workgroup> slots: array<u32, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    slots[i] = i;
    if flags[i] == 1u {
        workgroupBarrier();
        r[i] = slots[3u - i];
    }
}
