//! Transfers through mapped memory: short round trips, and downloads that do not block.

use std::mem::MaybeUninit;
use std::sync::atomic::{Ordering, fence};
use std::time::{Duration, Instant};

use super::{Buffer, DynBuffer, Element, as_uninit};
use crate::backend::Mark;
use crate::device::pool::Kind;
use crate::{Device, Result};

/// Past this, a kernel reaches device memory sooner than the host's, copy included.
const LARGEST_DIRECT_BYTES: usize = 64 << 10;

/// Past this, pinning memory for a download costs more than it saves.
const LARGEST_MAPPED_DOWNLOAD: usize = 16 << 20;

/// A byte that [`Device::read_back`] takes for "not written yet". Any would do.
const UNWRITTEN: u8 = 0xA5;

/// How long the host watches a result before it asks the driver instead.
const LONGEST_SPIN: Duration = Duration::from_micros(100);

impl Device {
    /// Host memory that kernels reach and no queued work uses, with any contents.
    fn mapped<T: Element>(&self, len: usize, most_bytes: usize) -> Result<Option<Buffer<T>>> {
        let bytes = len * size_of::<T>();
        if self.capabilities().host_memory || bytes == 0 || bytes > most_bytes {
            return Ok(None);
        }
        let memory = self.0.pool.take_mapped(bytes)?;
        let buffer = memory.map(|memory| DynBuffer::new(self, memory, Kind::Mapped, bytes, false));
        buffer.map(DynBuffer::into_typed).transpose()
    }

    /// [`Device::upload`] for data that one kernel reads once. A GPU reads a small input straight
    /// from host memory, which saves a copy on its queue but is slow to read again.
    pub fn stage<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.staged(data)?.map_or_else(|| self.upload(data), Ok)
    }

    /// `data` in mapped memory, if it is small and there is such a thing.
    pub(crate) fn staged<T: Element>(&self, data: &[T]) -> Result<Option<Buffer<T>>> {
        let Some(buffer) = self.mapped(data.len(), LARGEST_DIRECT_BYTES)? else { return Ok(None) };
        // SAFETY: the memory is this long, and nothing else uses it yet.
        unsafe {
            buffer.span().host().copy_from_nonoverlapping(data.as_ptr().cast(), buffer.bytes)
        };
        Ok(Some(buffer))
    }

    /// Fills `result` from a kernel by the shortest way.
    ///
    /// `work` queues whatever writes each element of the buffer exactly once, with plain stores,
    /// and never reads it. A GPU writes a small result straight to host memory, and this returns as
    /// soon as it has all arrived. An element written twice may arrive with either value, and one
    /// not written with any.
    pub fn read_back<T: Element>(
        &self,
        result: &mut [T],
        work: impl FnOnce(&mut Buffer<T>) -> Result<()>,
    ) -> Result<()> {
        self.refuse_recording("download")?;
        let mut work = Some(work);
        let mut work =
            |buffer: &Buffer<T>| work.take().map_or(Ok(()), |work| work(&mut buffer.clone()));
        // SAFETY: `watched` writes only initialised bytes.
        if self.watched(unsafe { as_uninit(bytemuck::cast_slice_mut(result)) }, &mut work)? {
            return Ok(());
        }
        let buffer = self.zeros(result.len())?;
        if self.capabilities().host_memory && buffer.bytes <= LARGEST_DIRECT_BYTES {
            // So that a test on the CPU notices an element that a GPU would leave as the marker.
            buffer.cast::<u8>()?.fill(UNWRITTEN)?;
        }
        work(&buffer)?;
        buffer.read(result)
    }

    /// [`Device::read_back`] through mapped memory. False, without calling `work`, if there is none.
    pub(crate) fn watched<T: Element>(
        &self,
        result: &mut [MaybeUninit<u8>],
        work: impl FnOnce(&Buffer<T>) -> Result<()>,
    ) -> Result<bool> {
        let len = result.len() / size_of::<T>();
        let Some(buffer) = self.mapped::<T>(len, LARGEST_DIRECT_BYTES)? else { return Ok(false) };
        let (start, bytes) = (buffer.span().host(), buffer.bytes);
        // SAFETY: the memory is this long, and nothing else uses it yet.
        unsafe { start.write_bytes(UNWRITTEN, bytes) };
        work(&buffer)?;
        self.flush()?;
        // A store arrives whole, up to 32 bits. The members of a struct have at least 16.
        let unit = T::SCALAR.map_or(align_of::<T>().min(2), |scalar| scalar.size() as usize);
        // SAFETY: `buffer` keeps the memory alive, and it is aligned to 64 bytes.
        let arrived = unsafe {
            match unit {
                1 => watch::<u8>(start, bytes),
                2 => watch::<u16>(start, bytes),
                _ => watch::<u32>(start, bytes),
            }
        };
        if !arrived {
            // The work is long, or has failed, or a value equals the marker.
            self.sync()?;
        }
        fence(Ordering::Acquire);
        // SAFETY: as above, and `result` has the same size.
        unsafe { start.copy_to_nonoverlapping(result.as_mut_ptr().cast(), bytes) };
        Ok(true)
    }
}

/// Spins until no `Unit` holds the marker; false if that takes too long.
///
/// # Safety
/// `start` is aligned, and valid for reads of `bytes`.
unsafe fn watch<Unit: Element + PartialEq>(start: *const u8, bytes: usize) -> bool {
    let marker: Unit = bytemuck::pod_read_unaligned(&[UNWRITTEN; 4][..size_of::<Unit>()]);
    let began = Instant::now();
    for index in 0..bytes / size_of::<Unit>() {
        // SAFETY: the caller's promise. The device writes here, hence the volatile read.
        while unsafe { start.cast::<Unit>().add(index).read_volatile() } == marker {
            if began.elapsed() > LONGEST_SPIN {
                return false;
            }
            std::hint::spin_loop();
        }
    }
    true
}

/// The contents that a buffer had at one point in the queue, on their way to the host.
pub struct Download<T> {
    copy: Buffer<T>,
    mark: Option<Box<dyn Mark>>,
}

impl<T: Element> Buffer<T> {
    /// Starts a download without waiting. Later work may change the buffer.
    pub fn download(&self) -> Result<Download<T>> {
        let device = self.device();
        device.refuse_recording("download")?;
        let mapped = device.mapped(self.len(), LARGEST_MAPPED_DOWNLOAD)?;
        let mut copy = mapped.map_or_else(|| device.zeros(self.len()), Ok)?;
        copy.copy_from(self)?;
        device.flush()?;
        Ok(Download { copy, mark: device.backend().mark()? })
    }
}

impl<T: Element> Download<T> {
    /// Whether the work before it is done. Always true on a device that cannot tell.
    pub fn is_ready(&self) -> Result<bool> {
        self.mark.as_ref().map_or(Ok(true), |mark| mark.is_reached())
    }

    /// Waits for the elements.
    pub fn wait(self) -> Result<Vec<T>> {
        let (copy, first) = (&self.copy, self.copy.span().host().cast::<T>());
        match &self.mark {
            Some(mark) if copy.allocation.kind == Kind::Mapped && first.is_aligned() => {
                mark.wait()?;
                // SAFETY: the copy has finished, and nothing else has this memory.
                Ok(unsafe { std::slice::from_raw_parts(first, copy.len()) }.to_vec())
            }
            _ => copy.to_vec(),
        }
    }
}

impl<T> std::fmt::Debug for Download<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Download of {:?}", self.copy)
    }
}
