// Those that returned never reach the barrier.

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    if i == 3u { return; }
    storageBarrier(); //! error barrier
}
