//! Replaces indexing into small private variables by selects, so that they can be promoted.

use super::promote::{owners, promote};
use super::rewrite;
use crate::ir::*;

/// The most places that one access may choose between.
const MOST_CHOICES: u32 = 4;

/// Tells whether any variable left memory.
pub(super) fn scalarise(module: &mut Module) -> bool {
    let few = |access: &Access| {
        choices(module, access).iter().fold(1u32, |all, c| all.saturating_mul(c.2)) <= MOST_CHOICES
    };
    let small = owners(module, few);
    if small.is_empty() {
        return false;
    }
    rewrite(module, |b, inst| {
        let access = inst.op.access().filter(|access| small.contains_key(&access.var))?;
        let mut results: Values = inst.results.iter().map(|&r| b.constant(b.ty(r), 0)).collect();
        for Access { var, path, guard } in alternatives(b, access) {
            let place = Access { var, path, guard: None };
            let (held, chosen) = (b.load(place.clone()), guard.unwrap_or(b.bool(true)));
            let mut select = |new: &[Value], old: &[Value]| -> Values {
                new.iter().zip(old).map(|(&new, &old)| b.select(chosen, new, old)).collect()
            };
            results = select(&held, &results);
            if let Op::Store(_) = inst.op {
                let updated = select(&inst.args, &held);
                b.store(place, &updated);
            }
        }
        Some(results)
    });
    promote(module)
}

/// Each index that is not a constant: its position in the path, itself and its range.
fn choices(module: &Module, access: &Access) -> Vec<(usize, Value, u32)> {
    let choice = |(position, step): (usize, &Step)| match *step {
        Step::Index(index) if module.constant(index).is_none() => Some((
            position,
            index,
            module.layout_at(access.var, &access.path[..position]).elements()?.2?,
        )),
        _ => None,
    };
    access.path.iter().enumerate().filter_map(choice).collect()
}

/// Every place that an access may be to, guarded by its being that one.
fn alternatives(b: &mut Builder, access: &Access) -> Vec<Access> {
    let mut all = vec![access.clone()];
    for (position, index, len) in choices(&b.module, access) {
        let pairs = all.iter().flat_map(|so_far| (0..len).map(move |at| (so_far.clone(), at)));
        let fix = |(mut access, at): (Access, u32)| {
            let is_this = b.with_constant(Pure::Eq, index, at.into());
            (access.path[position], access.guard) =
                (Step::Index(b.u32(at)), b.also(access.guard, is_this));
            access
        };
        all = pairs.map(fix).collect();
    }
    all
}
