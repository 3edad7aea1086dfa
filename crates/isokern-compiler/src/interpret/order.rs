//! Which accesses happen before which.
//!
//! Time is a counter that advances at each workgroup, barrier and fence. Program order and the
//! workgroup's last barrier settle nearly every question. The rest is in vector clocks, which
//! stay empty in a kernel without fences or subgroup barriers.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::lanes::{Active, LANES};
use crate::ir::Var;

const LOCAL_BITS: u32 = 10;
const SITE_BITS: u32 = 20;

/// When an access was made, by which invocation of its workgroup, and where in the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    /// No access at all.
    pub const NONE: Self = Self(0);

    pub fn time(self) -> u64 {
        self.0 >> (SITE_BITS + LOCAL_BITS)
    }

    pub fn site(self) -> usize {
        (self.0 >> LOCAL_BITS) as usize % (1 << SITE_BITS)
    }

    pub fn local(self) -> usize {
        self.0 as usize % (1 << LOCAL_BITS)
    }
}

/// The clock keys of the workgroup that started at this time, one of its subgroups, and one of
/// that subgroup's invocations. A key's time is that of its first access not covered.
fn keys(start: u64, local: usize) -> [u64; 3] {
    let key = |kind: u64, index: usize| (start << 2 | kind) << LOCAL_BITS | index as u64;
    [key(0, 0), key(1, local / LANES), key(2, local)]
}

/// What one invocation knows.
#[derive(Clone, Default)]
struct View {
    /// The accesses that come before its next.
    seen: Clock,
    /// What its atomic reads have brought in, which its next fence adds to `seen`.
    pending: Clock,
    /// What came before its last fence, which its atomic writes hand on.
    released: Clock,
}

impl View {
    fn join(&mut self, other: &Self) {
        self.seen.join(&other.seen);
        self.pending.join(&other.pending);
        self.released.join(&other.released);
    }
}

/// An atomic: its variable, byte offset, and whether it is in workgroup memory.
pub type Atomic = (Var, usize, bool);

#[derive(Default)]
pub struct Order {
    now: u64,
    /// When the running workgroup started, and when it last passed a barrier.
    start: u64,
    barrier: u64,
    /// When each workgroup started.
    starts: Vec<u64>,
    invocations: usize,
    /// One for each invocation; none until the workgroup needs them.
    views: Vec<View>,
    /// What the atomics of storage and of workgroup memory hand on.
    published: [FxHashMap<(Var, usize), Clock>; 2],
}

impl Order {
    pub fn begin_workgroup(&mut self, invocations: usize) {
        self.now += 1;
        (self.start, self.barrier, self.invocations) = (self.now, self.now, invocations);
        self.starts.push(self.now);
        self.views.clear();
        self.published[1].clear();
    }

    #[inline]
    pub fn stamp(&self, site: usize, local: usize) -> Stamp {
        let site = site.min((1 << SITE_BITS) - 1) as u64;
        Stamp((self.now << SITE_BITS | site) << LOCAL_BITS | local as u64)
    }

    /// The index of the workgroup that made an access.
    pub fn workgroup(&self, stamp: Stamp) -> usize {
        self.starts.partition_point(|&start| start <= stamp.time()) - 1
    }

    /// Whether the running workgroup made an access.
    #[inline]
    pub fn is_current(&self, stamp: Stamp) -> bool {
        stamp.time() >= self.start
    }

    /// Whether an access happens before whatever this invocation does now.
    #[inline]
    pub fn precedes(&self, stamp: Stamp, local: usize) -> bool {
        let (time, current) = (stamp.time(), self.is_current(stamp));
        if stamp == Stamp::NONE || current && (time < self.barrier || stamp.local() == local) {
            return true;
        }
        self.views.get(local).is_some_and(|view| {
            let start = if current { self.start } else { self.starts[self.workgroup(stamp)] };
            keys(start, stamp.local()).iter().any(|&key| time < view.seen.get(key))
        })
    }

    fn views(&mut self) -> &mut [View] {
        self.views.resize_with(self.invocations, View::default);
        &mut self.views
    }

    pub fn workgroup_barrier(&mut self) {
        self.now += 1;
        self.barrier = self.now;
        let mut all = View::default();
        self.views.iter().for_each(|view| all.join(view));
        self.views.fill(all);
    }

    pub fn subgroup_barrier(&mut self, subgroup: Range<usize>, mask: u32) {
        self.now += 1;
        let (start, now, first) = (self.start, self.now, subgroup.start);
        let views = &mut self.views()[subgroup];
        let mut all = View::default();
        Active(mask).for_each(|lane| all.join(&views[lane]));
        if mask.count_ones() as usize == views.len() {
            all.seen.raise(keys(start, first)[1], now);
        } else {
            Active(mask).for_each(|lane| all.seen.raise(keys(start, first + lane)[2], now));
        }
        Active(mask).for_each(|lane| views[lane] = all.clone());
    }

    /// Lanes that exchange values may act on each other's atomic reads, once they have fenced.
    pub fn exchange(&mut self, subgroup: Range<usize>, mask: u32) {
        if let Some(views) = self.views.get_mut(subgroup) {
            let mut all = Clock::default();
            Active(mask).for_each(|lane| all.join(&views[lane].pending));
            Active(mask).for_each(|lane| views[lane].pending = all.clone());
        }
    }

    pub fn fence(&mut self, subgroup: Range<usize>, mask: u32) {
        self.now += 1;
        let (start, now, barrier) = (self.start, self.now, self.barrier);
        for local in Active(mask).map(|lane| subgroup.start + lane) {
            let view = &mut self.views()[local];
            let [workgroup, _, own] = keys(start, local);
            view.seen.join(&std::mem::take(&mut view.pending));
            view.released.join(&view.seen);
            view.released.raise(workgroup, barrier);
            view.released.raise(own, now);
        }
    }

    pub fn atomic_read(&mut self, (var, offset, shared): Atomic, local: usize) {
        if let Some(clock) = self.published[usize::from(shared)].get(&(var, offset)).cloned() {
            self.views()[local].pending.join(&clock);
        }
    }

    /// An update adds to what the atomic hands on; a store starts afresh.
    pub fn atomic_write(&mut self, (var, offset, shared): Atomic, local: usize, update: bool) {
        let published = &mut self.published[usize::from(shared)];
        if !update {
            published.remove(&(var, offset));
        }
        if let Some(view) = self.views.get(local).filter(|view| !view.released.is_empty()) {
            published.entry((var, offset)).or_default().join(&view.released);
        }
    }
}
