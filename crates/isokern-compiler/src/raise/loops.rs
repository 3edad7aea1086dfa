//! Recognises loops that must end.
//!
//! The compilers behind Metal and Direct3D may assume that every loop ends, and so delete the
//! bounds checks around one that does not. Any other loop gets a 64-bit count of its own.

use crate::ir::{Construct, Exit, Inst, Kind, Module, Op, Pure, Value};

/// Whether a parameter climbs towards a fixed limit, at which the loop's first branch leaves.
pub(super) fn is_finite(module: &Module, lp: &Construct) -> bool {
    climbs_to_limit(module, lp).is_some()
}

fn climbs_to_limit(module: &Module, lp: &Construct) -> Option<()> {
    let (Kind::Loop(params), body) = (&lp.kind, &lp.regions[0]) else { return None };
    let mut inside: Vec<&Inst> = Vec::new();
    body.for_each_inst(&mut |inst| inside.push(inst));
    let maker = |value: Value| inside.iter().find(|inst| inst.results.contains(&value));

    let branch = body.insts.iter().find(|inst| {
        let mut ends_pass = false;
        for region in inst.regions() {
            region.for_each_exit(&mut |exit| ends_pass |= exit.label() == Some(lp.label));
        }
        ends_pass
    })?;
    let leaves =
        |arm: usize| matches!(branch.regions()[arm].exit, Exit::Break(l, _) if l == lp.label);
    let test = maker(*branch.args.first()?).filter(|_| module.ty(branch.args[0]).bits() == 1)?;
    let (counter, limit, signed) = match (&test.op, &test.args[..]) {
        (Op::Pure(op @ (Pure::ULt | Pure::SLt)), &[i, n]) if leaves(1) => (i, n, *op == Pure::SLt),
        (Op::Pure(op @ (Pure::ULe | Pure::SLe)), &[n, i]) if leaves(0) => (i, n, *op == Pure::SLe),
        _ => return None,
    };
    let position = params.iter().position(|&param| param == counter)?;
    if params.contains(&limit) || maker(limit).is_some() {
        return None;
    }
    let ty = module.ty(counter);
    let most = if signed { ty.mask() >> 1 } else { ty.mask() };
    let headroom = module.constant(limit).map_or(0, |limit| most.saturating_sub(limit));
    let climbs = |next: Value| {
        maker(next).is_some_and(|inst| {
            matches!(inst.op, Op::Pure(Pure::Add))
                && inst.args[0] == counter
                && module.constant(inst.args[1]).is_some_and(|k| k.wrapping_sub(1) <= headroom)
        })
    };
    let mut always = true;
    body.for_each_exit(&mut |exit| {
        if matches!(exit, Exit::Continue(label, _) if *label == lp.label) {
            always &= climbs(exit.args()[position]);
        }
    });
    always.then_some(())
}
