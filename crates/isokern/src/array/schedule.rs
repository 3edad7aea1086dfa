//! How work is laid over a device: packets, index widths and grids.

use crate::{Device, Scalar};

/// The widest load of a GPU. Memory reaches its speed only with several in flight for each thread.
pub(super) const PACKET_BYTES: usize = 16;

/// Whether invocations are the SIMD lanes of a few threads, so that neighbours should read
/// neighbouring scalars. The checker takes a GPU's schedules, since it is there to check them.
pub(super) fn is_processor(device: &Device) -> bool {
    device.capabilities().host_memory && device.name() != "check"
}

/// The WGSL type that indexes this many elements, with room to step past the end.
pub(super) fn index_type(len: usize) -> Scalar {
    if len < 1 << 31 { Scalar::U32 } else { Scalar::U64 }
}

/// The workgroups for a kernel whose groups take `tiles` in turn: `per_unit` for each
/// multiprocessor or thread, unless there are fewer tiles.
pub(super) fn striding_groups(device: &Device, tiles: usize, per_unit: usize) -> usize {
    tiles.min(device.capabilities().compute_units as usize * per_unit).max(1)
}
