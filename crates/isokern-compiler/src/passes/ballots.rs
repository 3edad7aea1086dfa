//! Finds the active lanes at compile time, where no branch can have parted them.

use cranelift_entity::EntitySet;

use crate::analysis::{Level, Uniformity};
use crate::ir::*;

/// Replaces the ballot of `true` by a constant wherever whole subgroups run together.
pub fn fold_ballots(module: &mut Module) {
    let asks = |inst: &Inst| {
        matches!(inst.op, Op::Subgroup(SubgroupOp::Ballot))
            && module.constant(inst.args[0]) == Some(1)
    };
    if !module.invocations().is_multiple_of(SUBGROUP_SIZE) || !module.any_inst(asks) {
        return;
    }
    let mut whole = EntitySet::new();
    Uniformity::of(module).for_each_inst(module.entry(), &mut |inst, control| {
        if control <= Level::Subgroup && asks(inst) {
            whole.insert(inst.results[0]);
        }
    });
    super::rewrite(module, |b, inst| {
        inst.results.first().filter(|&&result| whole.contains(result))?;
        Some([b.u32(u32::MAX)].into_iter().collect())
    });
    super::remove_dead_code(module);
}
