//! The passes that leave only what PTX can say in an instruction or two.

use cranelift_entity::EntitySet;

use crate::analysis::{Level, Uniformity};
use crate::ir::Pure::*;
use crate::ir::*;
use crate::passes;

/// The hardware's match takes longer the more values differ. A ballot for each of so few bits is quicker.
const MOST_VOTED_BITS: u32 = 8;

/// Gives how many workgroups each block does.
pub(super) fn prepare(module: &mut Module, arch: u32) -> u32 {
    passes::protect_unwritten(module);
    passes::optimize(module);
    passes::predicate(module);
    passes::hoist_invariants(module);
    if module.thorough {
        passes::unroll_partly(module);
    }
    let lacks = |inst: &Inst, module: &Module| match inst.op {
        // The assembler divides by a constant as slowly as by anything else.
        Op::Pure(UDiv | URem | SDiv | SRem) => module.constant(inst.args[1]).is_some(),
        Op::Subgroup(SubgroupOp::Reduce(_)) => arch < 80,
        Op::Subgroup(SubgroupOp::MatrixMulAdd(_)) => module.ty(inst.args[0]) != Type::F16,
        _ => false,
    };
    if module.any_inst(|inst| lacks(inst, module)) {
        passes::expand(module, |inst, b| lacks(inst, &b.module));
        passes::fold_ballots(module);
    }
    let is_match = |inst: &Inst| matches!(inst.op, Op::Subgroup(SubgroupOp::Match));
    if module.any_inst(is_match) {
        let bits = |b: &Builder, value| b.facts(value).possible_bits().count_ones();
        passes::expand(module, |inst, b| {
            is_match(inst) && bits(b, inst.args[0]) <= MOST_VOTED_BITS
        });
        passes::fold_ballots(module);
    }
    if module.any_inst(|inst| needs_f32(module, inst)) {
        passes::rewrite(module, |b, inst| {
            needs_f32(&b.module, inst).then_some(())?;
            let args: Values =
                inst.args.iter().map(|&a| b.convert(FloatToFloat, a, Type::F32)).collect();
            let wide = b.emit(inst.op.clone(), &args, &[Type::F32])[0];
            Some([b.convert(FloatToFloat, wide, Type::F16)].into_iter().collect())
        });
    }
    let masked = masked_constructs(module, &Uniformity::of(module));
    if !masked.is_empty() {
        passes::single_exits_where(module, |label| masked.contains(label));
    }
    if module.thorough { passes::coarsen(module, super::count_offset(module)) } else { 1 }
}

/// Rounding these to `f32` and then to `f16` is the same as rounding once.
fn needs_f32(module: &Module, inst: &Inst) -> bool {
    matches!(inst.op, Op::Pure(FDiv | Sqrt | FMin | FMax))
        && module.ty(inst.results[0]) == Type::F16
}

/// The constructs, and the entry point, around subgroup operations that only some lanes may reach.
///
/// Threads of a warp run apart, and each such operation must name its lanes. So these constructs
/// get single exits, and their branches split a mask.
pub(super) fn masked_constructs(module: &Module, uniformity: &Uniformity) -> EntitySet<Label> {
    fn walk(region: &Region, own: Label, uniformity: &Uniformity, found: &mut EntitySet<Label>) {
        let mut control = uniformity.control_inside(own);
        for inst in &region.insts {
            let masked = match &inst.op {
                Op::Construct(construct) => {
                    construct
                        .regions
                        .iter()
                        .for_each(|r| walk(r, construct.label, uniformity, found));
                    control = uniformity.control_after(construct.label);
                    found.contains(construct.label)
                }
                Op::Subgroup(_) => control > Level::Subgroup,
                _ => false,
            };
            if masked {
                found.insert(own);
            }
        }
    }
    let mut found = EntitySet::new();
    walk(&module.entry().body, module.entry().label, uniformity, &mut found);
    found
}
