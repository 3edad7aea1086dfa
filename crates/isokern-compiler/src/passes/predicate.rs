//! Turns branches into guards, so that a GPU can have the loads of several in flight at once.

use crate::Scalar;
use crate::ir::*;

/// The most instructions of a branch that every invocation may be made to run.
const LONGEST_BRANCH: usize = 24;

/// Flattens the short branches that only compute, load and store, and that reach a buffer.
pub fn predicate(module: &mut Module) {
    let mut b = Builder::plain(std::mem::take(module));
    let mut changed = false;
    for func in b.module.functions.keys() {
        let mut body = std::mem::take(&mut b.module.functions[func].body);
        changed |= visit(&mut b, &mut body);
        b.module.functions[func].body = body;
    }
    *module = b.module;
    if changed {
        super::tidy(module);
    }
}

fn visit(b: &mut Builder, region: &mut Region) -> bool {
    let mut changed = false;
    b.open_function();
    for mut inst in std::mem::take(&mut region.insts) {
        if let Op::Construct(construct) = &mut inst.op {
            construct.regions.iter_mut().for_each(|region| changed |= visit(b, region));
        }
        let inner = || inst.regions().iter().flat_map(|region| &region.insts);
        let short = inner().count() <= LONGEST_BRANCH
            && inner().all(|inst| matches!(inst.op, Op::Pure(_) | Op::Load(_) | Op::Store(_)));
        if short && rejoins(&inst) && inner().any(|inst| buffer_access(&b.module, inst).is_some()) {
            changed = true;
            flatten(b, inst, None, &|_, _| true);
        } else {
            b.push(inst);
        }
    }
    region.insts = b.close(Exit::Unreachable).insts;
    changed
}

/// The scalar type and count that an instruction moves to or from a buffer.
pub(super) fn buffer_access(module: &Module, inst: &Inst) -> Option<(Scalar, u32)> {
    let access = inst.op.access()?;
    let Linear { scalar, count, .. } = module.linear(access);
    matches!(module.variables[access.var].space, Space::Buffer { .. }).then_some((scalar, count))
}

/// Whether this is an `If` with no way out but the end of each arm.
fn rejoins(inst: &Inst) -> bool {
    let Op::Construct(branch) = &inst.op else { return false };
    let mut exits = 0;
    for arm in &branch.regions {
        arm.for_each_exit(&mut |exit| exits += usize::from(exit.label() == Some(branch.label)));
    }
    let ends_here = |arm: &Region| arm.exit.label() == Some(branch.label);
    matches!(branch.kind, Kind::If) && exits == 2 && branch.regions.iter().all(ends_here)
}

/// Appends an instruction so that it has effect only where `guard` holds, and flattens the branches
/// that are `worth` it. No exit may pass beyond the instruction, and nothing in it is convergent.
pub(super) fn flatten(
    b: &mut Builder,
    mut inst: Inst,
    guard: Option<Value>,
    worth: &dyn Fn(&Module, &Inst) -> bool,
) {
    b.span = inst.span;
    let flattens = rejoins(&inst) && worth(&b.module, &inst);
    match (&mut inst.op, guard) {
        (Op::Construct(branch), _) if flattens => {
            let conditions = [inst.args[0], b.unary(Pure::Not, inst.args[0])];
            for (arm, condition) in branch.regions.iter_mut().zip(conditions) {
                let guard = b.also(guard, condition);
                arm.insts.drain(..).for_each(|inner| flatten(b, inner, guard, worth));
            }
            let [first, second] = [0, 1].map(|arm| branch.regions[arm].exit.args());
            for ((&result, &first), &second) in inst.results.iter().zip(first).zip(second) {
                let (args, results) =
                    ([inst.args[0], first, second][..].into(), [result][..].into());
                b.push(Inst { op: Op::Pure(Pure::Select), args, results, span: inst.span });
            }
        }
        (Op::Pure(_), _) | (_, None) => b.push(inst),
        (op, Some(guard)) => {
            let Some(access) = op.access_mut() else { return branch_around(b, inst, guard) };
            let by_value = matches!(b.module.variables[access.var].space, Space::Values(_));
            if !by_value || !b.module.linear(access).terms.is_empty() {
                access.guard = b.also(access.guard, guard);
            }
            b.push(inst);
        }
    }
}

fn branch_around(b: &mut Builder, mut inst: Inst, guard: Value) {
    let (label, types, span) = (b.label(), b.types(&inst.results), inst.span);
    let results = std::mem::replace(&mut inst.results, b.fresh(&types));
    let zeros = types.iter().map(|&ty| b.constant(ty, 0)).collect();
    let taken = Region { exit: Exit::Break(label, inst.results.clone()), insts: vec![inst] };
    let regions = vec![taken, Region { insts: Vec::new(), exit: Exit::Break(label, zeros) }];
    let op = Op::Construct(Box::new(Construct { label, kind: Kind::If, regions }));
    b.push(Inst { op, args: [guard][..].into(), results, span });
}
