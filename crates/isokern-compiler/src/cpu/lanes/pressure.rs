//! Estimates what a function asks of the registers.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{Function, Ty, Val};

/// The loops over workgroups and gangs, which are around all of a kernel.
const OUTER_LOOPS: u32 = 2;

impl Function {
    /// The most vectors and masks that are live at once in the kernel's most deeply nested code,
    /// leaving out those that are the same for every gang, or that only outlast a loop.
    pub fn pressure(&self) -> (usize, usize) {
        let hot = || self.order.iter().map(|&id| (id, &self.blocks[id])).filter(|(_, b)| !b.cold);
        let deepest = hot().map(|(_, block)| block.loop_depth).max().unwrap_or(0);
        let mut sizes = SecondaryMap::<Val, [usize; 2]>::new();
        for (_, block) in hot().filter(|(_, block)| block.loop_depth >= OUTER_LOOPS) {
            for &value in block.params.iter().chain(&block.nodes) {
                sizes[value] = match self.ty(value) {
                    _ if self.uniform(value).is_some() => continue,
                    Ty::Mask => [0, 1],
                    Ty::V32 => [1, 0],
                    Ty::V64 => [2, 0],
                    _ => continue,
                };
            }
        }
        let (mut live, mut seen) = (FxHashSet::default(), EntitySet::new());
        let (mut counts, mut most) = ([0, 0], [0, 0]);
        for (id, block) in hot().rev() {
            seen.insert(id);
            if matches!(block.end.successors(), [next] if !seen.contains(*next)) {
                (live, counts) = Default::default();
            }
            let mut set = |value: Val, now: bool| {
                let changed = if now { live.insert(value) } else { live.remove(&value) };
                for (kind, size) in sizes[value].into_iter().enumerate().filter(|_| changed) {
                    counts[kind] = if now { counts[kind] + size } else { counts[kind] - size };
                    if block.loop_depth + 1 >= deepest {
                        most[kind] = counts[kind].max(most[kind]);
                    }
                }
            };
            block.end.operands().iter().for_each(|&value| set(value, true));
            for &value in block.nodes.iter().rev().chain(&block.params) {
                set(value, false);
                self.nodes[value].args.iter().for_each(|&arg| set(arg, true));
            }
        }
        most.into()
    }
}
