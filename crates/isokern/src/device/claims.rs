//! Keeps threads from racing on host memory.
//!
//! A GPU's queue runs one thing at a time. A host device works on the calling thread, so each call
//! first claims the bytes that it touches, all at once, and waits only for calls that conflict.

use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::error::ensure;
use crate::{Result, lock};

#[derive(Default)]
pub(super) struct Claims {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    held: Vec<Held>,
    tickets: u64,
    waiting: usize,
}

struct Held {
    bytes: Range<u64>,
    writes: bool,
    thread: usize,
    ticket: u64,
}

/// Releases its bytes when dropped.
pub(crate) struct Claim<'a>(&'a Claims, u64);

impl Claims {
    /// Claims each range of addresses, for writing where its flag is set.
    pub fn claim(
        &self,
        wanted: impl Iterator<Item = (Range<u64>, bool)> + Clone,
    ) -> Result<Claim<'_>> {
        thread_local!(static THREAD: u8 = const { 0 });
        let thread = THREAD.with(|marker| std::ptr::from_ref(marker).addr());
        let conflicts = |held: &Held| {
            wanted.clone().any(|(bytes, writes)| {
                (writes || held.writes)
                    && bytes.start.max(held.bytes.start) < bytes.end.min(held.bytes.end)
            })
        };
        let mut state = lock(&self.state);
        while state.held.iter().any(conflicts) {
            // A thread that waits while it holds a claim could wait for ever.
            ensure!(
                state.held.iter().all(|held| held.thread != thread),
                "a buffer is in use, and this call is inside another that holds buffers, such as \
                 `with_host`"
            );
            state.waiting += 1;
            state = self.released.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
        state.tickets += 1;
        let ticket = state.tickets;
        state.held.extend(wanted.map(|(bytes, writes)| Held { bytes, writes, thread, ticket }));
        Ok(Claim(self, ticket))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.held.retain(|held| held.ticket != self.1);
        if state.waiting > 0 {
            self.0.released.notify_all();
        }
    }
}
