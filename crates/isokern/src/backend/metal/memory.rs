//! Buffers in shared storage, which the host reads and writes in place. Callers hold a pool.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use objc2::Message;
use objc2::rc::autoreleasepool;
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSRange;
use objc2_metal::*;

use super::queue::Queue;
use super::{Held, Metal};
use crate::backend::{Backend, Memory, Span, host};
use crate::device::queue::Use;
use crate::error::ensure;
use crate::{DynBuffer, Error, Result};

/// Up to this, a write to memory in use is queued as a copy, rather than wait for the GPU.
const LARGEST_QUEUED_WRITE: usize = 64 << 10;

pub(super) struct Allocation {
    buffer: Held<dyn MTLBuffer>,
    /// The number of the last command buffer that uses it. It changes under the queue's lock.
    last_use: AtomicU64,
    /// For borrowed memory: what keeps it valid, until the queue is done with it.
    lender: Option<(Arc<Queue>, Box<dyn Any + Send + Sync>)>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some((queue, _)) = &self.lender else { return };
        autoreleasepool(|_| {
            if queue.lock().may_use(self.last_use.load(Relaxed)) {
                // A failure stays with the queue.
                let _ = queue.sync();
            }
        });
    }
}

fn allocation(span: Span<'_>) -> &Allocation {
    span.memory.handle.downcast_ref().expect("memory of this device")
}

/// The buffer of a span that this command buffer is about to use.
pub(super) fn used_by(number: u64, span: Span<'_>) -> &ProtocolObject<dyn MTLBuffer> {
    allocation(span).last_use.store(number, Relaxed);
    &allocation(span).buffer
}

fn memory(allocation: Allocation, bytes: usize) -> Memory {
    if allocation.buffer.storageMode() != MTLStorageMode::Shared {
        return Memory::opaque(bytes, allocation);
    }
    let host = allocation.buffer.contents().as_ptr().cast::<u8>();
    Memory { host, ..Memory::at(host.addr() as u64, bytes, allocation) }
}

impl Metal {
    pub(super) fn new_memory(&self, bytes: usize) -> Result<Memory> {
        let most = self.capabilities.max_buffer_bytes;
        if bytes as u64 > most {
            return Err(Error::out_of_memory(
                bytes,
                format!("a Metal buffer holds at most {most}"),
            ));
        }
        let buffer =
            self.device.newBufferWithLength_options(bytes, MTLResourceOptions::StorageModeShared);
        let buffer =
            Held::new(buffer.ok_or_else(|| Error::out_of_memory(bytes, "Metal has no more"))?);
        let allocation = Allocation { buffer, last_use: AtomicU64::new(0), lender: None };
        Ok(Memory { zeroed: true, ..memory(allocation, bytes) })
    }

    pub(super) fn borrowed(
        &self,
        buffer: &ProtocolObject<dyn MTLBuffer>,
        bytes: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Memory> {
        let (length, device) = (buffer.length(), buffer.device());
        ensure!(bytes <= length, "{bytes} bytes are asked of an MTLBuffer of {length}");
        ensure!(
            device.registryID() == self.device.registryID(),
            "the MTLBuffer belongs to {}, not to {}",
            device.name(),
            self.capabilities.name
        );
        ensure!(
            buffer.hazardTrackingMode() != MTLHazardTrackingMode::Untracked,
            "the MTLBuffer is untracked, so Metal would not order the commands that use it"
        );
        let (buffer, lender) = (Held::new(buffer.retain()), Some((self.queue.clone(), owner)));
        Ok(memory(Allocation { buffer, last_use: AtomicU64::new(0), lender }, bytes))
    }

    /// # Safety
    /// As for [`Backend::write`].
    pub(super) unsafe fn upload(&self, to: Span, bytes: &[u8]) -> Result<()> {
        let is_shared = !to.memory.host.is_null();
        let in_use = self.queue.lock().may_use(allocation(to).last_use.load(Relaxed));
        if is_shared && (!in_use || bytes.len() > LARGEST_QUEUED_WRITE) {
            if in_use {
                self.queue.sync()?;
            }
            // SAFETY: the GPU is done with the span, and the runtime keeps other threads off it.
            unsafe { host::copy(to.host(), bytes.as_ptr(), to.bytes) };
            return Ok(());
        }
        let staging = self.staging_for(to)?;
        let from = staging.whole().part(to.offset % 4, to.bytes);
        // SAFETY: the staging memory is new, and the command buffer retains it.
        unsafe {
            host::copy(from.host(), bytes.as_ptr(), to.bytes);
            self.copy(to, from)
        }
    }

    /// # Safety
    /// As for [`Backend::read`].
    pub(super) unsafe fn download(&self, from: Span, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        if from.memory.host.is_null() {
            let staging = self.staging_for(from)?;
            let to = staging.whole().part(from.offset % 4, from.bytes);
            // SAFETY: the caller's promise; the staging memory is new.
            return unsafe { self.copy(to, from).and_then(|()| self.download(to, bytes)) };
        }
        self.queue.sync()?;
        // SAFETY: the GPU is done with the span, and the runtime keeps writers off it.
        unsafe { host::copy(bytes.as_mut_ptr().cast(), from.host(), from.bytes) };
        Ok(())
    }

    /// Room for a span at the same offset in its word.
    fn staging_for(&self, span: Span) -> Result<Memory> {
        self.new_memory((span.offset % 4 + span.bytes).max(1).next_multiple_of(256))
    }

    pub(super) fn copy_words(&self, to: Span, from: Span) -> Result<()> {
        self.queue.blit(to.bytes, |encoder, number| {
            let [source, copy] = [from, to].map(|span| used_by(number, span));
            // SAFETY: spans lie within their buffers, which the command buffer retains.
            unsafe {
                encoder.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size(
                    source,
                    from.offset,
                    copy,
                    to.offset,
                    to.bytes,
                );
            }
        })
    }

    pub(super) fn fill_words(&self, to: Span, byte: u8) -> Result<()> {
        self.queue.blit(to.bytes, |encoder, number| {
            encoder.fillBuffer_range_value(
                used_by(number, to),
                NSRange::new(to.offset, to.bytes),
                byte,
            );
        })
    }
}

impl DynBuffer {
    /// On Metal: the `MTLBuffer` that holds this buffer, and the offset of its first byte there.
    ///
    /// The pointer is not retained, and the bytes are this buffer's only while a view of it lives.
    /// Order others' work as for [`DynBuffer::raw_address`].
    pub fn metal_buffer(&self) -> Result<(*mut std::ffi::c_void, usize)> {
        let span = self.span();
        let Some(Allocation { buffer, .. }) = span.memory.handle.downcast_ref() else {
            return Err(Error::Call(format!(
                "the buffer is on {}, not on Metal",
                self.device().name()
            )));
        };
        self.settle(Use::Write)?;
        Ok((std::ptr::with_exposed_provenance_mut(buffer.raw()), span.offset))
    }
}
