// The largest workgroup.
//! needs invocations=1024
@group(0) @binding(0) var<storage, read_write> r: array<u32>; //! out r u32: 1000..1024 0..1000
var<workgroup> slots: array<u32, 1024>;

@compute @workgroup_size(4, 2, 128)
fn main(@builtin(local_invocation_index) i: u32) {
    slots[i] = i;
    workgroupBarrier();
    r[i] = slots[(i + 1000u) % 1024u];
}
