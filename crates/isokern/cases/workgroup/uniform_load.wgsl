// workgroupUniformLoad makes a value that may control a barrier.
@group(0) @binding(0) var<storage, read_write> r: array<u32>; //! out r u32: 5*40
var<workgroup> left: u32;

@compute @workgroup_size(40)
fn main(@builtin(local_invocation_index) i: u32) {
    if i == 39u { left = 5u; }
    while workgroupUniformLoad(&left) > 0u {
        if i == r[i] { left--; }
        r[i]++;
    }
}
