//! Estimates what a function asks of the registers.

use cranelift_entity::SecondaryMap;

use super::{Function, Ty, Val};

/// The loops over workgroups and gangs, which are around all of a kernel.
const OUTER_LOOPS: u32 = 2;

impl Function {
    /// The most vectors and masks that are live at once in the kernel's most deeply nested code,
    /// leaving out those that are the same for every gang.
    pub fn pressure(&self) -> (usize, usize) {
        let blocks = || self.order.iter().map(|&block| &self.blocks[block]).filter(|b| !b.cold);
        let deepest = blocks().map(|block| block.loop_depth).max().unwrap_or(0);
        let (mut live, mut counts, mut most) = (SecondaryMap::<Val, bool>::new(), [0, 0], [0, 0]);
        let mut counted = SecondaryMap::<Val, bool>::new();
        for block in blocks().filter(|block| block.loop_depth >= OUTER_LOOPS) {
            for &value in block.params.iter().chain(&block.nodes) {
                counted[value] = self.ty(value).is_vector() && self.uniform(value).is_none();
            }
        }
        for block in blocks().rev() {
            let mut set = |value: Val, now: bool| {
                if counted[value] && std::mem::replace(&mut live[value], now) != now {
                    let ty = self.ty(value);
                    let (count, size) = (&mut counts[usize::from(ty == Ty::Mask)], ty.bytes() / 4);
                    *count =
                        if now { *count + usize::from(size) } else { *count - usize::from(size) };
                }
                if block.loop_depth + 1 >= deepest {
                    most = [most[0].max(counts[0]), most[1].max(counts[1])];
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
