// In a grid too tall for a GPU's own limit, each workgroup still starts with zeroed memory.
//! groups 1 66000
@group(0) @binding(0) var<storage, read_write> r: atomic<u32>; //! out r u32: 132000
var<workgroup> count: atomic<u32>;
var<private> own: u32;

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {
    own++;
    atomicAdd(&count, own);
    workgroupBarrier();
    if i == 1u { return; }
    atomicAdd(&r, atomicLoad(&count));
}
