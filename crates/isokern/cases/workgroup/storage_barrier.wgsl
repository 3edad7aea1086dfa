// A storage barrier orders the workgroup's accesses to a buffer.
@group(0) @binding(0) var<storage, read_write> scratch: array<u32>; //! out scratch u32: 0..96
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32: 40..96 0..40

@compute @workgroup_size(96)
fn main(@builtin(local_invocation_index) i: u32) {
    scratch[i] = i;
    storageBarrier();
    r[i] = scratch[(i + 40u) % 96u];
}
