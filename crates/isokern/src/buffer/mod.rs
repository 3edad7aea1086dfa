//! Device memory.

mod element;
mod transfer;
mod typed;

use std::fmt;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Bound, RangeBounds};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub use element::Element;
pub use transfer::Download;
pub use typed::Buffer;

use crate::backend::{Memory, Span};
use crate::device::pool::Kind;
use crate::device::queue::Use;
use crate::error::ensure;
use crate::{Device, Error, Result, Scalar, lock};

/// A block of the pool, until its last view is dropped.
struct Allocation {
    memory: ManuallyDrop<Memory>,
    kind: Kind,
    /// How much of it views can reach.
    bytes: usize,
    /// It must read as zero, but still holds an older buffer's data.
    stale: AtomicBool,
    zeroing: Mutex<()>,
    device: Device,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let memory = unsafe { ManuallyDrop::take(&mut self.memory) };
        let zero_as_promised = !*self.stale.get_mut();
        let kind = if zero_as_promised { self.kind } else { Kind::Plain };
        self.device.0.pool.give(memory, kind);
    }
}

/// A [`Buffer`] whose element type is known only at run time.
#[derive(Clone)]
pub struct DynBuffer {
    allocation: Arc<Allocation>,
    offset: usize,
    bytes: usize,
    element_size: usize,
    scalar: Option<Scalar>,
}

impl Device {
    /// [`Device::zeros`] for a type known only at run time.
    pub fn zeros_dyn(&self, scalar: Scalar, len: usize) -> Result<DynBuffer> {
        self.allocate(Some(scalar), scalar.size() as usize, len, Kind::Plain)
    }

    /// [`Device::upload`] for a type known only at run time, from its elements' bytes.
    pub fn upload_dyn(&self, scalar: Scalar, bytes: &[u8]) -> Result<DynBuffer> {
        let mut buffer = self.zeros_dyn(Scalar::U8, bytes.len())?.cast_to(scalar)?;
        buffer.write_bytes(bytes)?;
        Ok(buffer)
    }

    fn allocate(
        &self,
        scalar: Option<Scalar>,
        element_size: usize,
        len: usize,
        kind: Kind,
    ) -> Result<DynBuffer> {
        self.backend().alive()?;
        let bytes = len.saturating_mul(element_size);
        let memory = self.0.pool.take(bytes, kind)?;
        let stale = !memory.zeroed;
        let buffer =
            DynBuffer { scalar, element_size, ..DynBuffer::new(self, memory, kind, bytes, stale) };
        if kind == Kind::Plain && self.is_recording() {
            self.keep_fresh(&buffer);
        }
        Ok(buffer)
    }
}

impl DynBuffer {
    /// The first `bytes` of a block, as `u8`.
    pub(crate) fn new(
        device: &Device,
        memory: Memory,
        kind: Kind,
        bytes: usize,
        stale: bool,
    ) -> Self {
        let allocation = Arc::new(Allocation {
            memory: ManuallyDrop::new(memory),
            kind,
            bytes,
            stale: stale.into(),
            zeroing: Mutex::new(()),
            device: device.clone(),
        });
        Self { allocation, offset: 0, bytes, element_size: 1, scalar: Some(Scalar::U8) }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes / self.element_size
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    /// The size of all the elements.
    pub fn size_bytes(&self) -> usize {
        self.bytes
    }

    /// The size of one element.
    pub fn element_size(&self) -> usize {
        self.element_size
    }

    /// The scalar type of the elements, unless they are structs.
    pub fn scalar(&self) -> Option<Scalar> {
        self.scalar
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// The largest power of two, up to 256, that divides its address. A new buffer has 64 or more.
    pub fn alignment(&self) -> usize {
        1 << (self.span().address() | 256).trailing_zeros()
    }

    /// Whether the two share any memory.
    pub fn overlaps(&self, other: &DynBuffer) -> bool {
        self.span().overlaps(&other.span()) && self.device() == other.device()
    }

    /// A range of the elements, in the same memory.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let len = self.len();
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        ensure!(start <= end && end <= len, "{start}..{end} is not a range of {len} elements");
        // An empty view must still point into its memory, and suit any alignment.
        let offset = if start == end { 0 } else { self.offset + start * self.element_size };
        Ok(Self { offset, bytes: (end - start) * self.element_size, ..self.clone() })
    }

    /// The same bytes as elements of another type.
    pub fn cast_to(&self, scalar: Scalar) -> Result<Self> {
        self.clone().reinterpret(Some(scalar), scalar.size() as usize, scalar.size() as usize)
    }

    fn reinterpret(
        self,
        scalar: Option<Scalar>,
        element_size: usize,
        align: usize,
    ) -> Result<Self> {
        let (bytes, alignment) = (self.bytes, self.alignment());
        ensure!(
            bytes.is_multiple_of(element_size),
            "{bytes} bytes are not a whole number of elements of {element_size}"
        );
        ensure!(alignment >= align, "the view is aligned to {alignment} bytes, not {align}");
        Ok(Self { scalar, element_size, ..self })
    }

    /// Sets every byte to zero.
    pub fn zero(&mut self) -> Result<()> {
        self.fill_bytes(&[0])
    }

    fn fill_bytes(&mut self, pattern: &[u8]) -> Result<()> {
        let one_byte = pattern.iter().all(|byte| *byte == pattern[0]);
        let pattern = if one_byte { &pattern[..1] } else { pattern };
        if self.is_empty() { Ok(()) } else { self.device().queue_fill(self, pattern) }
    }

    /// Copies a buffer of the same device, type and length, which may overlap this one.
    pub fn copy_from(&mut self, source: &DynBuffer) -> Result<()> {
        let device = self.device();
        ensure!(device == source.device(), "cannot copy {source:?} to {self:?}, another device");
        let shape = |buffer: &Self| (buffer.scalar, buffer.element_size, buffer.bytes);
        ensure!(shape(self) == shape(source), "cannot copy {source:?} to {self:?}");
        if self.is_empty() {
            Ok(())
        } else if self.overlaps(source) {
            device.queue_copy(self, &source.duplicate()?)
        } else {
            device.queue_copy(self, source)
        }
    }

    /// A copy in memory of its own.
    pub fn duplicate(&self) -> Result<Self> {
        let device = self.device();
        let mut copy = device.allocate(self.scalar, self.element_size, self.len(), Kind::Plain)?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// Replaces all of its bytes. `bytes` is free to change as soon as this returns.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        ensure!(bytes.len() == self.bytes, "cannot write {} bytes to {self:?}", bytes.len());
        if self.is_empty() { Ok(()) } else { self.device().queue_write(self, bytes) }
    }

    /// Waits for queued work, and reads all of its bytes.
    pub fn read_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        ensure!(bytes.len() == self.bytes, "cannot read {self:?} into {} bytes", bytes.len());
        // SAFETY: `read` writes only initialised bytes.
        self.device().read(self, unsafe { as_uninit(bytes) })
    }

    /// Waits for queued work, and returns all of its bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.collect()
    }

    /// The size of `T` divides that of the buffer.
    fn collect<T: Element>(&self) -> Result<Vec<T>> {
        let len = self.bytes / size_of::<T>();
        let mut all = Vec::<T>::new();
        all.try_reserve_exact(len).map_err(|error| Error::out_of_memory(self.bytes, error))?;
        // SAFETY: the capacity is there, `read` initialises it, and any bytes are a `Pod`.
        unsafe {
            let spare = std::slice::from_raw_parts_mut(all.as_mut_ptr().cast(), self.bytes);
            self.device().read(self, spare)?;
            all.set_len(len);
        }
        Ok(all)
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'_> {
        Span { memory: &self.allocation.memory, offset: self.offset, bytes: self.bytes }
    }

    #[inline]
    pub(crate) fn is_settled(&self) -> bool {
        !self.allocation.stale.load(Ordering::Acquire)
    }

    /// Does the lazy zeroing that comes before any use. Returns whether it was skipped because
    /// this use overwrites everything.
    pub(crate) fn settle(&self, how: Use) -> Result<bool> {
        let _zeroing = lock(&self.allocation.zeroing);
        if self.is_settled() {
            return Ok(false);
        }
        let skipped = how == Use::Overwrite && self.bytes == self.allocation.bytes;
        if !skipped {
            self.zero_now()?;
        }
        self.allocation.stale.store(false, Ordering::Release);
        Ok(skipped)
    }

    /// Zeroes the whole allocation, which no other thread can be using.
    pub(crate) fn zero_now(&self) -> Result<()> {
        let Allocation { memory, kind, bytes, device, .. } = &*self.allocation;
        // The next user of a block of counters may reach further than this one.
        let bytes = if *kind == Kind::Counters { memory.bytes } else { *bytes };
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: every use settles first, so others wait for the lock or for this thread's claim.
        unsafe { device.backend().fill(memory.whole().part(0, bytes), &[0]) }
    }
}

/// # Safety
/// Only initialised bytes are written to the result.
unsafe fn as_uninit(bytes: &mut [u8]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: the caller's promise; the layouts are equal.
    unsafe { &mut *(&raw mut *bytes as *mut [MaybeUninit<u8>]) }
}

impl fmt::Debug for DynBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, size, device) = (self.len(), self.element_size, self.device().name());
        match self.scalar.map(|scalar| (scalar, size / scalar.size() as usize)) {
            Some((scalar, 1)) => write!(f, "[{scalar}; {len}] on {device}"),
            Some((scalar, width)) => write!(f, "[[{scalar}; {width}]; {len}] on {device}"),
            None => write!(f, "[struct of {size} bytes; {len}] on {device}"),
        }
    }
}
