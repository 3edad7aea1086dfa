// Divergence travels through a variable.

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    var flags: array<bool, 2>;
    if i == 0u { flags[1] = true; }
    if flags[1] {
        workgroupBarrier(); //! error barrier
    }
}
