//! Rewrites of a module that keep what it computes.

mod ballots;
mod clears;
mod coarsen;
mod dead;
mod exits;
mod expand;
mod hoist;
pub(crate) mod lanes;
mod predicate;
mod promote;
mod rewrite;
mod scalarise;
mod unroll;

pub use ballots::fold_ballots;
pub use coarsen::coarsen;
pub use dead::remove_dead_code;
pub use exits::{single_exits, single_exits_where};
pub use expand::expand;
pub use hoist::{hoist_invariants, protect_unwritten};
pub use predicate::predicate;
pub use promote::promote;
pub use rewrite::{rewrite, unroll_partly};

use crate::ir::{Module, verify};

/// Promoting an array can make a loop's count constant, which frees another array, and so on.
const MOST_ROUNDS: usize = 3;

/// Simplifies a module as far as is worthwhile for any target.
pub fn optimize(module: &mut Module) {
    fold_ballots(module);
    for _ in 0..MOST_ROUNDS {
        rewrite::simplify(module);
        remove_dead_code(module);
        if !promote(module) && !scalarise::scalarise(module) {
            break;
        }
    }
    if module.thorough {
        clears::drop_needless_clears(module);
    }
    tidy(module);
}

/// Cleans up after a pass that leaves that to others.
pub(crate) fn tidy(module: &mut Module) {
    rewrite(module, |_, _| None);
    remove_dead_code(module);
    check(module);
}

fn check(module: &Module) {
    if cfg!(debug_assertions)
        && let Err(fault) = verify(module)
    {
        panic!("{fault}");
    }
}
