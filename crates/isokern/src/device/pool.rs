//! Reuses the memory of dropped buffers.
//!
//! The queue is in order, so whatever next uses a block comes after all that used it before. The
//! exception is mapped memory, which the host writes at once: it waits for a mark first.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde::Serialize;

use crate::backend::{Backend, Mark, Memory};
use crate::{Error, Result, lock};

/// How much memory a device's buffers take, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MemoryStats {
    /// In live buffers, each rounded up to its size class.
    pub used: usize,
    /// Taken from the system: `used`, and what is kept for reuse.
    pub held: usize,
    /// The most that `used` has been.
    pub peak: usize,
    /// How many times memory was taken from the system.
    pub system_allocations: u64,
}

/// Blocks of different kinds are never exchanged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    /// All zero when it comes back.
    Counters,
    /// Host memory that the device sees. It is outside the statistics and the cap.
    Mapped,
    /// Not the pool's.
    Borrowed,
}

const GRANULE: usize = 256;

/// This much may always lie idle; beyond it, no more than the peak use.
const IDLE_ALLOWANCE: usize = 64 << 20;

/// Mapped blocks share a mark in batches of this many, or of this size.
const BATCH: (usize, usize) = (128, 4 << 20);

/// The index and size of the class that holds `bytes`. There are eight to each doubling.
fn class(bytes: usize) -> (usize, usize) {
    let last = bytes.saturating_sub(1) / GRANULE;
    let shift = (last | 8).ilog2() as usize - 3;
    (shift * 8 + (last >> shift), (((last >> shift) + 1) << shift) * GRANULE)
}

pub(crate) struct Pool {
    backend: Arc<dyn Backend>,
    /// The largest buffer, and the cap that holds when the user sets none.
    limits: (usize, usize),
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stats: MemoryStats,
    cap: usize,
    /// By class, then kind.
    idle: Vec<[Vec<Memory>; 3]>,
    retired: Vec<Memory>,
    marked: VecDeque<(Box<dyn Mark>, Vec<Memory>)>,
}

impl State {
    fn shelf(&mut self, class: usize, kind: Kind) -> &mut Vec<Memory> {
        if self.idle.len() <= class {
            self.idle.resize_with(class + 1, Default::default);
        }
        &mut self.idle[class][kind as usize]
    }

    fn count_use(&mut self, bytes: usize) {
        self.stats.used += bytes;
        self.stats.peak = self.stats.peak.max(self.stats.used);
    }

    /// Frees idle blocks, the largest first, until no more than `held` is held.
    fn shrink_to(&mut self, held: usize) {
        for shelf in self.idle.iter_mut().rev().flat_map(|kinds| &mut kinds[..2]) {
            while self.stats.held > held
                && let Some(block) = shelf.pop()
            {
                self.stats.held -= block.bytes;
            }
        }
    }
}

impl Pool {
    pub fn new(backend: Arc<dyn Backend>, cap: Option<usize>) -> Self {
        let capabilities = backend.capabilities();
        let size = |bytes: u64| bytes.min(isize::MAX as u64) as usize;
        // The host would grant more than it has, then kill the process for touching it.
        let host = capabilities.memory_bytes.filter(|_| capabilities.host_memory);
        let limits = (size(capabilities.max_buffer_bytes), size(host.unwrap_or(u64::MAX)));
        let pool = Self { backend, limits, state: Mutex::default() };
        pool.set_cap(cap);
        pool
    }

    /// A block of at least `bytes`, of [`Kind::Plain`] or [`Kind::Counters`].
    pub fn take(&self, bytes: usize, kind: Kind) -> Result<Memory> {
        let largest = self.limits.0;
        if bytes > largest {
            return Err(Error::out_of_memory(bytes, format!("the largest buffer is {largest}")));
        }
        let (class, size) = class(bytes);
        let mut state = lock(&self.state);
        let block = match state.shelf(class, kind).pop() {
            Some(block) => block,
            None => self.grow(&mut state, bytes, size)?,
        };
        state.count_use(block.bytes);
        Ok(block)
    }

    #[cold]
    fn grow(&self, state: &mut State, bytes: usize, size: usize) -> Result<Memory> {
        let exact = bytes.max(1).next_multiple_of(GRANULE);
        let MemoryStats { used, peak, .. } = state.stats;
        let cap = state.cap;
        if exact > cap.saturating_sub(used) {
            let reason = format!("{used} are in use and the limit is {cap}");
            return Err(Error::out_of_memory(bytes, reason));
        }
        let size = if size <= self.limits.0.min(cap - used) { size } else { exact };
        state.shrink_to((cap - size).min(used + peak.max(IDLE_ALLOWANCE)));
        let block = match self.backend.allocate(size) {
            Err(Error::OutOfMemory { .. }) => {
                state.shrink_to(0);
                self.backend.allocate(exact)
            }
            other => other,
        }?;
        state.stats.held += block.bytes;
        state.stats.system_allocations += 1;
        Ok(block)
    }

    /// A block of [`Kind::Mapped`] that no queued work uses, if the back end has them.
    pub fn take_mapped(&self, bytes: usize) -> Result<Option<Memory>> {
        let (wanted, size) = class(bytes);
        let mut state = lock(&self.state);
        if let Some(block) = state.shelf(wanted, Kind::Mapped).pop() {
            return Ok(Some(block));
        }
        if state.retired.len() >= BATCH.0
            || state.retired.iter().map(|block| block.bytes).sum::<usize>() >= BATCH.1
        {
            let batch = std::mem::take(&mut state.retired);
            state.marked.extend(self.backend.mark()?.map(|mark| (mark, batch)));
        }
        while state.marked.front().map_or(Ok(false), |(mark, _)| mark.is_reached())? {
            for block in state.marked.pop_front().into_iter().flat_map(|(_, batch)| batch) {
                state.shelf(class(block.bytes).0, Kind::Mapped).push(block);
            }
        }
        if let Some(block) = state.shelf(wanted, Kind::Mapped).pop() {
            return Ok(Some(block));
        }
        let idle = state.idle.iter().flat_map(|kinds| &kinds[Kind::Mapped as usize]);
        if idle.map(|block| block.bytes).sum::<usize>() > IDLE_ALLOWANCE {
            state.idle.iter_mut().for_each(|kinds| kinds[Kind::Mapped as usize].clear());
        }
        self.backend.allocate_mapped(size)
    }

    pub fn give(&self, mut block: Memory, kind: Kind) {
        if kind == Kind::Borrowed {
            return;
        }
        let (class, size) = class(block.bytes);
        let mut state = lock(&self.state);
        if kind == Kind::Mapped {
            return state.retired.push(block);
        }
        state.stats.used -= block.bytes;
        if block.bytes == size && state.stats.held <= state.cap {
            block.zeroed = kind == Kind::Counters;
            state.shelf(class, kind).push(block);
        } else {
            state.stats.held -= block.bytes;
        }
    }

    pub fn stats(&self) -> MemoryStats {
        lock(&self.state).stats
    }

    pub fn set_cap(&self, cap: Option<usize>) {
        let cap = cap.unwrap_or(usize::MAX).min(self.limits.1);
        let mut state = lock(&self.state);
        state.cap = cap;
        state.shrink_to(cap);
    }

    pub fn trim(&self) {
        let mut state = lock(&self.state);
        state.shrink_to(0);
        *state = State { stats: state.stats, cap: state.cap, ..State::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_distinct_and_waste_an_eighth_at_most() {
        let mut previous = class(0);
        assert_eq!(previous, (0, GRANULE));
        while previous.1 < 1 << 50 {
            let bytes = previous.1 + 1;
            let (index, size) = class(bytes);
            assert_eq!(index, previous.0 + 1);
            assert_eq!(class(size), (index, size));
            assert!(size - bytes < GRANULE.max(bytes / 8));
            previous = (index, size);
        }
    }
}
