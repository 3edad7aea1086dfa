//! The last write and two reads of each scalar of a variable, in pages made on first use.
//!
//! Two reads that are not ordered with each other are enough to find every race in a kernel that
//! synchronises by workgroup barriers alone. With other means a race may be missed, but none is
//! ever made up.

use super::lanes::LANES;
use super::order::{Order, Stamp};
use crate::Layout;

const PAGE: usize = 256;
/// 512 MiB. A plane that needs more, or more than the host has, starts afresh.
const MOST_PAGES: usize = 1 << 18;

#[derive(Default)]
struct Plane {
    pages: Vec<Option<Box<[Stamp; PAGE]>>>,
    held: usize,
    has_forgotten: bool,
}

impl Plane {
    #[inline]
    fn get(&self, cell: usize) -> Stamp {
        match self.pages.get(cell / PAGE) {
            Some(Some(page)) => page[cell % PAGE],
            _ => Stamp::NONE,
        }
    }

    #[inline]
    fn set(&mut self, cell: usize, stamp: Stamp) {
        if let Some(Some(page)) = self.pages.get_mut(cell / PAGE) {
            page[cell % PAGE] = stamp;
        } else if self.add_page(cell, stamp).is_none() {
            *self = Self { has_forgotten: true, ..Self::default() };
        }
    }

    #[cold]
    fn add_page(&mut self, cell: usize, stamp: Stamp) -> Option<()> {
        if self.held == MOST_PAGES {
            return None;
        }
        let (mut page, count) = (Vec::new(), self.pages.len().max(cell / PAGE + 1));
        page.try_reserve_exact(PAGE).ok()?;
        page.resize(PAGE, Stamp::NONE);
        page[cell % PAGE] = stamp;
        self.pages.try_reserve(count - self.pages.len()).ok()?;
        self.pages.resize_with(count, || None);
        self.pages[cell / PAGE] = page.try_into().ok();
        self.held += 1;
        Some(())
    }
}

pub struct Shadow {
    /// Turns a byte offset into a cell.
    shift: u32,
    /// Whether each workgroup has a copy of its own.
    shared: bool,
    writes: Plane,
    reads: [Plane; 2],
}

fn smallest_scalar(layout: &Layout) -> u32 {
    match (layout.scalar(), layout.elements()) {
        (Some(scalar), _) => scalar.size(),
        (_, Some((element, ..))) => smallest_scalar(element),
        _ => layout.fields().iter().map(|field| smallest_scalar(&field.layout)).min().unwrap_or(1),
    }
}

impl Shadow {
    pub fn new(layout: &Layout, shared: bool) -> Self {
        let shift = smallest_scalar(layout).ilog2();
        Self { shift, shared, writes: Plane::default(), reads: Default::default() }
    }

    /// Whether some accesses were dropped for want of memory.
    pub fn has_forgotten(&self) -> bool {
        self.reads.iter().chain([&self.writes]).any(|plane| plane.has_forgotten)
    }

    /// The access, if it is not ordered before what `local` does now.
    #[inline]
    fn rival(&self, order: &Order, earlier: Stamp, local: usize) -> Option<Stamp> {
        let gone = self.shared && !order.is_current(earlier);
        (!gone && !order.precedes(earlier, local)).then_some(earlier)
    }

    /// Records a read, and returns a write that races with it.
    #[inline]
    pub fn read(&mut self, order: &Order, offset: usize, stamp: Stamp) -> Option<Stamp> {
        let (cell, local) = (offset >> self.shift, stamp.local());
        match self.rival(order, self.reads[0].get(cell), local) {
            None => self.reads[0].set(cell, stamp),
            Some(first) => {
                // A subgroup barrier may order the first read and this one, but not a stranger's.
                let near = |other: Stamp| {
                    order.is_current(other) && other.local() / LANES == local / LANES
                };
                let second = self.reads[1].get(cell);
                if !near(first) || near(second) || self.rival(order, second, local).is_none() {
                    self.reads[1].set(cell, stamp);
                }
            }
        }
        self.rival(order, self.writes.get(cell), local)
    }

    /// Records a write, and returns an access that races with it.
    #[inline]
    pub fn write(&mut self, order: &Order, offset: usize, stamp: Stamp) -> Option<Stamp> {
        let cell = offset >> self.shift;
        let rival = |plane: &Plane| self.rival(order, plane.get(cell), stamp.local());
        let found = (rival(&self.writes).or_else(|| rival(&self.reads[0])))
            .or_else(|| rival(&self.reads[1]));
        self.writes.set(cell, stamp);
        found
    }
}
