//! The command queue: one open command buffer, and those in flight. Callers hold a pool.

use std::any::Any;
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use isokern_compiler::raise::SIZES_INDEX;
use objc2::rc::autoreleasepool;
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSRange;
use objc2_metal::*;

use super::{Held, refused};
use crate::backend::Mark;
use crate::{Error, Result, lock};

/// A command buffer is committed once it has this many commands, or invocations and words. That
/// keeps the GPU busy, and each one short, as the system ends those that hold up the display.
const MOST_COMMANDS: usize = 48;
const MOST_WORK: u64 = 1 << 24;

/// Asking a queue for a 65th unfinished command buffer blocks.
const MOST_IN_FLIGHT: usize = 32;

pub(super) struct Queue {
    queue: Held<dyn MTLCommandQueue>,
    /// For a command that does nothing.
    scratch: Held<dyn MTLBuffer>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    open: Option<Batch>,
    in_flight: VecDeque<Held<dyn MTLCommandBuffer>>,
    /// Command buffers are numbered from 1, and those up to this have finished.
    finished: u64,
    /// A failed command buffer leaves any memory in any state, so every later call fails too.
    failure: Option<Error>,
    /// Others may have put work on the queue.
    lent: bool,
}

struct Batch {
    buffer: Held<dyn MTLCommandBuffer>,
    compute: Option<Held<dyn MTLComputeCommandEncoder>>,
    commands: usize,
    work: u64,
}

impl Batch {
    fn end_encoding(&mut self) {
        if let Some(encoder) = self.compute.take() {
            encoder.endEncoding();
        }
    }
}

impl State {
    /// Whether the GPU may still use memory that this command buffer was the last to use.
    pub fn may_use(&mut self, last_use: u64) -> bool {
        self.retire();
        self.lent || last_use > self.finished
    }

    fn commit(&mut self) {
        let Some(mut batch) = self.open.take() else { return };
        batch.end_encoding();
        batch.buffer.commit();
        self.in_flight.push_back(batch.buffer);
    }

    /// Forgets the command buffers that have finished, keeping the first failure.
    fn retire(&mut self) {
        while let Some(buffer) = self.in_flight.front() {
            match buffer.status() {
                MTLCommandBufferStatus::Completed => {}
                MTLCommandBufferStatus::Error => {
                    let reason =
                        buffer.error().map(|error| error.localizedDescription().to_string());
                    let reason = reason.unwrap_or("it gave no reason".into());
                    self.failure
                        .get_or_insert(Error::Device(format!("Metal ended the work: {reason}")));
                }
                _ => return,
            }
            self.in_flight.pop_front();
            self.finished += 1;
        }
    }

    fn committed(&self) -> u64 {
        self.finished + self.in_flight.len() as u64
    }
}

impl Queue {
    pub fn new(device: &ProtocolObject<dyn MTLDevice>) -> Result<Self> {
        let queue = Held::new(device.newCommandQueue().ok_or_else(|| refused("a command queue"))?);
        let scratch = device.newBufferWithLength_options(4, MTLResourceOptions::StorageModeShared);
        let scratch = Held::new(scratch.ok_or_else(|| refused("a buffer"))?);
        Ok(Self { queue, scratch, state: Mutex::default() })
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn alive(&self) -> Result<()> {
        self.lock().failure.clone().map_or(Ok(()), Err)
    }

    /// Adds a command of about so much work. `encode` gets the command buffer and its number.
    fn add(&self, work: u64, encode: impl FnOnce(&mut Batch, u64) -> Result<()>) -> Result<()> {
        let mut state = self.lock();
        if state.open.is_none() {
            if state.in_flight.len() >= MOST_IN_FLIGHT {
                state.in_flight[0].waitUntilCompleted();
            }
            state.retire();
            let buffer =
                Held::new(self.queue.commandBuffer().ok_or_else(|| refused("a command buffer"))?);
            state.open = Some(Batch { buffer, compute: None, commands: 0, work: 0 });
        }
        let number = state.committed() + 1;
        let batch = state.open.as_mut().expect("opened above");
        encode(batch, number)?;
        (batch.commands, batch.work) = (batch.commands + 1, batch.work + work);
        if batch.commands >= MOST_COMMANDS || batch.work >= MOST_WORK {
            state.commit();
        }
        Ok(())
    }

    /// Dispatches of one encoder run one after another, and Metal orders encoders by their buffers.
    pub fn compute(
        &self,
        work: u64,
        encode: impl FnOnce(&ProtocolObject<dyn MTLComputeCommandEncoder>, u64),
    ) -> Result<()> {
        self.add(work, |batch, number| {
            if batch.compute.is_none() {
                let encoder =
                    batch.buffer.computeCommandEncoder().ok_or_else(|| refused("an encoder"))?;
                let sizes = [0u32; SIZES_INDEX as usize];
                let start = NonNull::from(&sizes).cast();
                // SAFETY: the bytes are copied, and the index is below 31.
                unsafe {
                    encoder.setBytes_length_atIndex(start, size_of_val(&sizes), SIZES_INDEX.into())
                };
                batch.compute = Some(Held::new(encoder));
            }
            encode(batch.compute.as_ref().expect("made above"), number);
            Ok(())
        })
    }

    /// Each blit has an encoder of its own, as Metal promises no order within one.
    pub fn blit(
        &self,
        bytes: usize,
        encode: impl FnOnce(&ProtocolObject<dyn MTLBlitCommandEncoder>, u64),
    ) -> Result<()> {
        self.add(bytes as u64 / 4, |batch, number| {
            batch.end_encoding();
            let encoder = batch.buffer.blitCommandEncoder().ok_or_else(|| refused("an encoder"))?;
            encode(&encoder, number);
            encoder.endEncoding();
            Ok(())
        })
    }

    pub fn flush(&self) {
        self.lock().commit();
    }

    /// Waits for the command buffers up to this one. Other threads can queue work meanwhile.
    fn wait_for(&self, number: u64) -> Result<()> {
        let pending: Vec<_> = {
            let state = self.lock();
            let count = number.saturating_sub(state.finished) as usize;
            state.in_flight.iter().take(count).cloned().collect()
        };
        pending.iter().for_each(|buffer| buffer.waitUntilCompleted());
        let mut state = self.lock();
        state.retire();
        match &state.failure {
            Some(failure) => Err(failure.clone()),
            None if state.finished < number => {
                Err(Error::Device("Metal left work unfinished".into()))
            }
            None => Ok(()),
        }
    }

    pub fn sync(&self) -> Result<()> {
        if self.lock().lent {
            self.add(0, |_, _| Ok(()))?;
        }
        let mut state = self.lock();
        state.commit();
        let number = state.committed();
        drop(state);
        self.wait_for(number)
    }

    pub fn mark(self: &Arc<Self>) -> Result<Marker> {
        // A command buffer that gives the GPU nothing to do has no times.
        if self.lock().open.is_none() {
            self.blit(0, |encoder, _| {
                encoder.fillBuffer_range_value(&self.scratch, NSRange::new(0, 4), 0)
            })?;
        }
        let mut marker = None;
        self.add(MOST_WORK, |batch, number| {
            marker = Some(Marker { queue: self.clone(), buffer: batch.buffer.clone(), number });
            Ok(())
        })?;
        Ok(marker.expect("the command was added"))
    }

    /// The `MTLCommandQueue`.
    pub fn lend(&self) -> usize {
        self.lock().lent = true;
        self.queue.raw()
    }

    /// Makes later work on `then` wait for the work now on `first`.
    pub fn order(
        &self,
        device: &ProtocolObject<dyn MTLDevice>,
        first: &ProtocolObject<dyn MTLCommandQueue>,
        then: &ProtocolObject<dyn MTLCommandQueue>,
    ) -> Result<()> {
        let mut state = self.lock();
        state.commit();
        let event = device.newEvent().ok_or_else(|| refused("an event"))?;
        let signal = first.commandBuffer().ok_or_else(|| refused("a command buffer"))?;
        signal.encodeSignalEvent_value(&event, 1);
        signal.commit();
        let wait = then.commandBuffer().ok_or_else(|| refused("a command buffer"))?;
        wait.encodeWaitForEvent_value(&event, 1);
        wait.commit();
        // Ours count towards the queue's limit.
        for (queue, buffer) in [(first, signal), (then, wait)] {
            if std::ptr::eq(queue, &*self.queue) {
                state.in_flight.push_back(Held::new(buffer));
            }
        }
        if state.in_flight.len() > MOST_IN_FLIGHT {
            state.in_flight[1].waitUntilCompleted();
        }
        state.retire();
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // No one is left to hear of a failure.
        let _ = autoreleasepool(|_| self.sync());
    }
}

/// The end of a command buffer.
pub(super) struct Marker {
    queue: Arc<Queue>,
    buffer: Held<dyn MTLCommandBuffer>,
    number: u64,
}

impl Mark for Marker {
    fn is_reached(&self) -> Result<bool> {
        let mut state = self.queue.lock();
        autoreleasepool(|_| state.retire());
        state.failure.clone().map_or(Ok(state.finished >= self.number), Err)
    }

    fn wait(&self) -> Result<()> {
        autoreleasepool(|_| self.queue.wait_for(self.number))
    }

    fn since(&self, earlier: &dyn Mark) -> Result<Duration> {
        let earlier: &Self = (earlier as &dyn Any).downcast_ref().expect("a mark of this device");
        let seconds = autoreleasepool(|_| self.buffer.GPUEndTime() - earlier.buffer.GPUEndTime());
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
}
