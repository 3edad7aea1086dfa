//! Lets a thread add to its own copy of a histogram, where threads would fight over the real one.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::kernel::float_mode;
use crate::backend::{Launch, Span, host};
use crate::{Result, Scalar};

/// Runs a launch with zeros in place of these buffers, then adds what it left there to them.
///
/// # Safety
/// Other threads access those buffers, which hold elements of these types, only atomically.
pub(super) unsafe fn with_own(
    launch: &Launch,
    totals: &[(u32, Scalar)],
    run: impl FnOnce(&Launch) -> Result<()>,
) -> Result<()> {
    if totals.is_empty() {
        return run(launch);
    }
    let real = |&(slot, _): &(u32, Scalar)| launch.buffers[slot as usize];
    let own = totals.iter().map(|total| host::allocate(real(total).bytes.max(1)));
    let (own, mut buffers) = (own.collect::<Result<Vec<_>>>()?, launch.buffers.to_vec());
    for (total, memory) in totals.iter().zip(&own) {
        buffers[total.0 as usize] = memory.whole().part(0, real(total).bytes);
    }
    run(&Launch { buffers: &buffers, ..*launch })?;
    // SAFETY: the caller's promise; the copies have the lengths of the buffers.
    unsafe {
        let caller = float_mode::set(float_mode::EXACT);
        totals.iter().for_each(|total| add(real(total), buffers[total.0 as usize], total.1));
        float_mode::set(caller);
    }
    Ok(())
}

/// # Safety
/// As for [`with_own`]; the spans have one length.
unsafe fn add(to: Span, from: Span, scalar: Scalar) {
    let size = scalar.size() as usize;
    for at in (0..to.bytes / size).map(|index| index * size) {
        // SAFETY: both are whole, aligned elements.
        unsafe {
            let (to, from) = (to.host().add(at), from.host().add(at));
            let bits = if size == 8 {
                from.cast::<u64>().read()
            } else {
                from.cast::<u32>().read().into()
            };
            let float = |old| (f32::from_bits(old) + f32::from_bits(bits as u32)).to_bits();
            match scalar {
                _ if bits == 0 => {}
                Scalar::F32 => _ = AtomicU32::from_ptr(to.cast()).update(Relaxed, Relaxed, float),
                _ if size == 8 => _ = AtomicU64::from_ptr(to.cast()).fetch_add(bits, Relaxed),
                _ => _ = AtomicU32::from_ptr(to.cast()).fetch_add(bits as u32, Relaxed),
            }
        }
    }
}
