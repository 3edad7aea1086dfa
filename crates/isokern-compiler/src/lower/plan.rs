//! What an entry point reaches, and which of those functions stay functions.

use std::collections::BTreeSet;

use naga::{Statement, TypeInner};

use super::*;

/// A function of this many expressions is inlined however often it is called.
const SMALL_FUNCTION: usize = 120;
/// Any other is inlined if its further copies add no more expressions than this.
const MOST_GROWTH: usize = 3000;

pub(super) struct Plan {
    /// The global variables that the entry point or its callees mention.
    pub globals: BTreeSet<Handle<GlobalVariable>>,
    /// Whether any of them calls `debugPrintf`.
    pub prints: bool,
    /// For each function, whether to inline it whatever its signature.
    pub inline: Vec<bool>,
}

fn for_each_statement(function: &naga::Function, mut visit: impl FnMut(&Statement)) {
    naga::proc::any_statement(&function.body, &mut |statement| {
        visit(statement);
        false
    });
}

impl Plan {
    pub fn new(unit: &Unit, entry: usize) -> Self {
        let module = &unit.module;
        let mut plan = Self { globals: BTreeSet::new(), prints: false, inline: Vec::new() };
        // naga puts each function after those that it calls.
        let mut calls = vec![0usize; module.functions.len()];
        plan.reach(&module.entry_points[entry].function, &mut calls);
        for (handle, function) in module.functions.iter().rev() {
            if calls[handle.index()] > 0 {
                plan.reach(function, &mut calls);
            }
        }
        let mut found: Vec<(usize, bool)> = Vec::new();
        for ((_, function), calls) in module.functions.iter().zip(calls) {
            let mut size = function.expressions.len();
            let mut convergent = function.name.as_deref() == Some("subgroupMatch")
                || function.expressions.iter().any(|(_, expression)| {
                    use Expression::{CooperativeLoad, CooperativeMultiplyAdd};
                    matches!(expression, CooperativeLoad { .. } | CooperativeMultiplyAdd { .. })
                });
            for_each_statement(function, |statement| match *statement {
                Statement::Call { function: callee, .. } => {
                    let (callee_size, callee_convergent) = found[callee.index()];
                    let inlined = plan.inline[callee.index()];
                    size = size.saturating_add(if inlined { callee_size } else { 1 });
                    convergent |= callee_convergent;
                }
                Statement::ControlBarrier(_)
                | Statement::WorkGroupUniformLoad { .. }
                | Statement::SubgroupBallot { .. }
                | Statement::SubgroupGather { .. }
                | Statement::SubgroupCollectiveOperation { .. } => convergent = true,
                _ => {}
            });
            let takes_pointer = function.arguments.iter().any(|argument| {
                matches!(module.types[argument.ty].inner, TypeInner::Pointer { .. })
            });
            let growth = size.saturating_mul(calls.saturating_sub(1));
            let cheap = size <= SMALL_FUNCTION || growth <= MOST_GROWTH;
            plan.inline.push(convergent || takes_pointer || cheap);
            found.push((size, convergent));
        }
        plan
    }

    fn reach(&mut self, function: &naga::Function, calls: &mut [usize]) {
        for (_, expression) in function.expressions.iter() {
            if let Expression::GlobalVariable(global) = expression {
                self.globals.insert(*global);
            }
        }
        for_each_statement(function, |statement| match statement {
            Statement::Call { function, .. } => calls[function.index()] += 1,
            Statement::DebugPrintf { .. } => self.prints = true,
            _ => {}
        });
    }
}
