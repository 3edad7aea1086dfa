// A function with a barrier is called under divergence.
fn wait() {
    workgroupBarrier(); //! error barrier
}

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    if i % 2u == 0u { wait(); }
}
