// workgroupUniformLoad is a barrier too.
var<workgroup> flag: u32;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    if i > 0u {
        _ = workgroupUniformLoad(&flag); //! error barrier
    }
}
