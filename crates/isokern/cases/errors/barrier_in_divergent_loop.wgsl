// The loop ends at a different pass for each invocation.

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    for (var k = 0u; k < 9u; k++) {
        workgroupBarrier(); //! error barrier
        if k == i { break; }
    }
}
