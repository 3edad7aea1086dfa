//! How work is laid over a device: packets, index widths and grids.

use crate::{Device, DynBuffer, Result, Scalar};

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

/// The aligned packets inside a buffer, as words, and how many elements come before them.
pub(super) fn packets(buffer: &DynBuffer) -> Result<(usize, DynBuffer)> {
    let (width, len) = (PACKET_BYTES / buffer.element_size(), buffer.len());
    let alignment = PACKET_BYTES.max(buffer.device().capabilities().binding_alignment as usize);
    let starts =
        |head: &usize| buffer.view(*head..).is_ok_and(|rest| rest.alignment() >= alignment);
    let head = (0..width.min(len)).find(starts).unwrap_or(len);
    // A kernel counts packets in 32 bits, with room to step past the end.
    let count = ((len - head) / width).min(1 << 31);
    Ok((head, buffer.view(head..head + count * width)?.cast_to(Scalar::U32)?))
}

/// Asks the processor to start loading what lies this many bytes past an item.
#[inline(always)]
pub(super) fn prefetch<T>(item: &T, ahead: usize) {
    let _address = std::ptr::from_ref(item).cast::<i8>().wrapping_add(ahead);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch takes any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
}
