//! A back end's allocations, and parts of them.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};

/// One allocation.
pub(crate) struct Memory {
    /// Where it starts. The runtime finds overlaps and alignment from this.
    pub address: u64,
    pub bytes: usize,
    /// Where the host sees it; null if it does not.
    pub host: *mut u8,
    /// Whether it arrived full of zeros.
    pub zeroed: bool,
    /// The back end's own object, which frees the memory when dropped.
    pub handle: Box<dyn Any + Send + Sync>,
}

// SAFETY: `host` is only an address here; whoever follows it makes the argument.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// Memory at a real address that the host cannot see.
    pub fn at(address: u64, bytes: usize, handle: impl Any + Send + Sync) -> Self {
        Self { address, bytes, host: std::ptr::null_mut(), zeroed: false, handle: Box::new(handle) }
    }

    /// Memory of an API that has no addresses: it gets a range that nothing else has.
    pub fn opaque(bytes: usize, handle: impl Any + Send + Sync) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(256);
        let address = NEXT.fetch_add(bytes.next_multiple_of(256) as u64, Ordering::Relaxed);
        Self::at(address, bytes, handle)
    }

    pub fn whole(&self) -> Span<'_> {
        Span { memory: self, offset: 0, bytes: self.bytes }
    }
}

/// A range of bytes within an allocation.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub memory: &'a Memory,
    pub offset: usize,
    pub bytes: usize,
}

impl Span<'_> {
    pub fn address(&self) -> u64 {
        self.memory.address + self.offset as u64
    }

    /// Where the host sees the first byte, for memory that it does see.
    pub fn host(&self) -> *mut u8 {
        self.memory.host.wrapping_add(self.offset)
    }

    pub fn part(self, offset: usize, bytes: usize) -> Self {
        debug_assert!(offset + bytes <= self.bytes);
        Self { memory: self.memory, offset: self.offset + offset, bytes }
    }

    /// Whether it is made of aligned 32-bit words.
    pub fn is_words(&self) -> bool {
        (self.address() | self.bytes as u64).is_multiple_of(4)
    }

    pub fn overlaps(&self, other: &Span) -> bool {
        let end = |span: &Span| span.address() + span.bytes as u64;
        self.address().max(other.address()) < end(self).min(end(other))
    }
}
