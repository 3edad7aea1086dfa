//! Buffers and transfers. wgpu moves only whole words, and never within one buffer.

use std::mem::MaybeUninit;
use std::sync::mpsc;

use wgpu::BufferUsages;

use super::queue::new_buffer;
use super::{Wgpu, failure, guarded};
use crate::backend::builtin::around_words;
use crate::backend::{Backend, Memory, Span};
use crate::{Error, Result};

/// What every buffer allows.
pub(super) const USAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// The most that passes through a temporary buffer at once.
const LONGEST_PIECE: usize = 32 << 20;

pub(super) fn buffer(span: Span<'_>) -> &wgpu::Buffer {
    span.memory.handle.downcast_ref().expect("memory of this device")
}

impl Wgpu {
    pub(super) fn new_memory(&self, bytes: usize) -> Result<Memory> {
        let most = self.limits.max_buffer_size;
        if bytes as u64 > most {
            return Err(Error::out_of_memory(bytes, format!("a wgpu buffer holds at most {most}")));
        }
        match guarded(&self.device, || Ok(new_buffer(&self.device, bytes, USAGE))) {
            Ok(buffer) => Ok(Memory { zeroed: true, ..Memory::opaque(bytes, buffer) }),
            Err(Error::OutOfMemory { reason, .. }) => Err(Error::out_of_memory(bytes, reason)),
            Err(error) => Err(error),
        }
    }

    /// # Safety
    /// As for [`Backend::write`].
    pub(super) unsafe fn upload(&self, to: Span, bytes: &[u8]) -> Result<()> {
        let write = |to: Span, bytes: &[u8]| {
            self.with_queue(|queue| queue.write(buffer(to), to.offset, bytes))
        };
        let [head, (start, words), tail] = around_words(to);
        write(to.part(start, words), &bytes[start..][..words])?;
        for (start, count) in [head, tail].into_iter().filter(|&(_, count)| count > 0) {
            let (staging, mut word) = (self.new_memory(256)?, [0; 4]);
            word[..count].copy_from_slice(&bytes[start..][..count]);
            write(staging.whole(), &word)?;
            // SAFETY: the caller's promise; the staging memory is new.
            unsafe { self.copy(to.part(start, count), staging.whole().part(0, count))? };
        }
        Ok(())
    }

    pub(super) fn download(&self, from: Span, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let skipped = from.offset % 4;
        let room = (skipped + from.bytes.min(LONGEST_PIECE)).next_multiple_of(4);
        guarded(&self.device, || {
            let staging =
                new_buffer(&self.device, room, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
            for (index, piece) in bytes.chunks_mut(LONGEST_PIECE).enumerate() {
                let start = (from.offset - skipped + index * LONGEST_PIECE) as u64;
                let size = (skipped + piece.len()).next_multiple_of(4) as u64;
                self.with_queue(|queue| {
                    queue.transfer(|encoder| {
                        encoder.copy_buffer_to_buffer(buffer(from), start, &staging, 0, size)
                    })?;
                    queue.submit()
                })?;
                let (sender, mapped) = mpsc::channel();
                staging.map_async(wgpu::MapMode::Read, ..size, move |result| {
                    drop(sender.send(result))
                });
                self.sync()?;
                mapped.recv().map_err(failure)?.map_err(failure)?;
                let view = staging.get_mapped_range(..size).map_err(failure)?;
                piece.write_copy_of_slice(&view[skipped..][..piece.len()]);
                drop(view);
                staging.unmap();
            }
            Ok(())
        })
    }

    pub(super) fn copy_words(&self, to: Span, from: Span) -> Result<()> {
        if buffer(to) == buffer(from) {
            let staging = self.new_memory(to.bytes.min(LONGEST_PIECE))?;
            for done in (0..to.bytes).step_by(LONGEST_PIECE) {
                let step = LONGEST_PIECE.min(to.bytes - done);
                self.copy_words(staging.whole().part(0, step), from.part(done, step))?;
                self.copy_words(to.part(done, step), staging.whole().part(0, step))?;
            }
            return Ok(());
        }
        let [start, end, size] = [from.offset, to.offset, to.bytes].map(|n| n as u64);
        self.with_queue(|queue| {
            queue.transfer(|encoder| {
                encoder.copy_buffer_to_buffer(buffer(from), start, buffer(to), end, size)
            })
        })
    }

    pub(super) fn zero_words(&self, to: Span) -> Result<()> {
        let (offset, size) = (to.offset as u64, Some(to.bytes as u64));
        self.with_queue(|queue| {
            queue.transfer(|encoder| encoder.clear_buffer(buffer(to), offset, size))
        })
    }
}
