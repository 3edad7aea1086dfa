// A barrier that only some invocations reach is refused.

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    if i < 32u {
        workgroupBarrier(); //! error barrier
    }
}
