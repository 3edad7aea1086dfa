// Each invocation gets its own result from an atomic operation.
var<workgroup> count: atomic<u32>;

@compute @workgroup_size(64)
fn main() {
    if atomicAdd(&count, 1u) == 0u {
        workgroupBarrier(); //! error barrier
    }
}
