//! What can be told about a loop before it runs: how often it repeats, and how its counters move.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

/// Any loop that unrolls to no more instructions than this is unrolled.
const SMALL_LOOP: usize = 600;
/// The same for a loop that indexes a private array, which can then live in registers.
const ARRAY_LOOP: usize = 20_000;
/// Arrays with more scalars than this would not fit in registers anyway.
const MOST_REGISTERS: u32 = 256;
const MOST_ROUNDS: usize = 128;
/// What unrolling may add to a whole module.
const MOST_GROWTH: usize = 60_000;
/// Loops nested deeper than this inside a loop are not looked into.
const DEEPEST_FORECAST: u32 = 3;
/// The most rounds, instructions and loads of a strip.
const LONGEST_STRIP: [usize; 3] = [4, 320, 16];

type Known<'a> = &'a dyn Fn(Value) -> Option<u64>;

pub(super) struct Unroller {
    budget: usize,
}

impl Unroller {
    pub fn new(module: &Module) -> Self {
        let mut size = 0;
        module.for_each_inst(&mut |_| size += 1);
        Self { budget: MOST_GROWTH.saturating_sub(size) }
    }

    /// How many copies of its body to make, if a loop is worth unrolling.
    pub fn rounds(
        &mut self,
        module: &Module,
        looped: &Construct,
        start: &[Option<u64>],
        known: Known,
    ) -> Option<usize> {
        let body = &looped.regions[0];
        let mut inside = FxHashSet::<Value>::default();
        inside.extend(looped.params());
        body.for_each_inst(&mut |inst| {
            inside.extend(&inst.results);
            if let Op::Construct(nested) = &inst.op {
                inside.extend(nested.params());
            }
        });
        // An earlier copy of this loop may have left its own values behind.
        let known = |value: Value| if inside.contains(&value) { None } else { known(value) };
        let rounds = count_rounds(module, looped, start, &known)?;
        // What follows from the parameters that start as constants becomes constant too.
        let counters = looped.params().iter().zip(start).filter(|(_, start)| start.is_some());
        let mut counted: FxHashSet<_> = counters.map(|(&param, _)| param).collect();
        let mut indexes_registers = false;
        body.for_each_inst(&mut |inst| match (&inst.op, inst.op.access()) {
            (Op::Pure(_), _) if inst.args.iter().any(|arg| counted.contains(arg)) => {
                counted.extend(&inst.results);
            }
            (Op::Construct(nested), _) if inst.args.iter().any(|arg| counted.contains(arg)) => {
                counted.extend(nested.params());
            }
            (_, Some(access)) => {
                let variable = &module.variables[access.var];
                indexes_registers |= variable.space == Space::Private
                    && variable.layout.scalar_count() <= MOST_REGISTERS
                    && module.linear(access).terms.iter().any(|term| counted.contains(&term.0));
            }
            _ => {}
        });
        let unrolled = weight(module, body, &known, DEEPEST_FORECAST).saturating_mul(rounds - 1);
        let limit = if indexes_registers { ARRAY_LOOP } else { SMALL_LOOP };
        (rounds <= 2 || unrolled <= limit).then_some(())?;
        let growth = weight(module, body, &known, 0) * rounds.saturating_sub(2);
        self.budget = self.budget.checked_sub(growth)?;
        Some(rounds)
    }
}

/// Instructions in a region once loops down to `depth` have been unrolled.
fn weight(module: &Module, region: &Region, known: Known, depth: u32) -> usize {
    let of = |inst: &Inst| {
        let Op::Construct(construct) = &inst.op else { return 1 };
        let (rounds, depth) = match construct.kind {
            Kind::Loop(_) if depth > 0 => {
                let start: Vec<_> = inst.args.iter().map(|&arg| known(arg)).collect();
                (count_rounds(module, construct, &start, known).unwrap_or(4), depth - 1)
            }
            _ => (2, depth),
        };
        let inner = construct.regions.iter().map(|region| weight(module, region, known, depth));
        1 + inner.sum::<usize>() * (rounds - 1).max(1)
    };
    region.insts.iter().map(of).sum()
}

/// Runs what is constant in a loop until it leaves, and gives how often its body starts.
fn count_rounds(
    module: &Module,
    looped: &Construct,
    start: &[Option<u64>],
    known: Known,
) -> Option<usize> {
    let body = &looped.regions[0];
    let Exit::Continue(_, next) = &body.exit else { return None };
    let mut current = start.to_vec();
    for round in 1..=MOST_ROUNDS + 1 {
        let mut found: FxHashMap<_, _> = looped.params().iter().copied().zip(current).collect();
        let mut tested = false;
        for inst in &body.insts {
            let bits = |value: &Value| found.get(value).copied().unwrap_or_else(|| known(*value));
            let mut args = [0; 3];
            if !inst
                .args
                .iter()
                .zip(&mut args)
                .all(|(arg, to)| bits(arg).map(|b| *to = b).is_some())
            {
                continue;
            }
            match &inst.op {
                Op::Pure(op) if op.arity() > 0 => {
                    let (from, to) = (module.ty(inst.args[0]), module.ty(inst.results[0]));
                    found.insert(inst.results[0], Some(evaluate(*op, from, to, args)));
                }
                Op::Construct(branch) if matches!(branch.kind, Kind::If) => {
                    let leaves =
                        |arm: &Region| matches!(arm.exit, Exit::Break(to, _) if to != branch.label);
                    let arm = &branch.regions[1 - args[0] as usize];
                    if leaves(arm) {
                        return Some(round);
                    }
                    tested |= branch.regions.iter().any(leaves);
                    if arm.insts.is_empty() {
                        let passed: Vec<_> = arm.exit.args().iter().map(bits).collect();
                        found.extend(inst.results.iter().copied().zip(passed));
                    }
                }
                _ => {}
            }
        }
        tested.then_some(())?;
        current = next.iter().map(|v| found.get(v).copied().unwrap_or_else(|| known(*v))).collect();
    }
    None
}

/// A loop parameter that grows by the same step in every round.
pub(super) struct Induction {
    pub index: usize,
    step: Value,
    limit: Option<Limit>,
}

/// The loop goes on only while its counter is below `bound`, by `comparison`.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    comparison: Pure,
    pub bound: Value,
    /// The branch that says so, and the truth of its condition that stays in the loop.
    pub test: (Label, bool),
}

/// The inductions of a loop whose only `Continue` ends its body.
pub(super) fn inductions(looped: &Construct, module: &Module) -> Vec<Induction> {
    let (params, body) = (looped.params(), &looped.regions[0]);
    let repeats = |exit: &Exit| matches!(exit, Exit::Continue(label, _) if *label == looped.label);
    let mut continues = 0;
    body.for_each_exit(&mut |exit| continues += usize::from(repeats(exit)));
    if continues != 1 || !repeats(&body.exit) {
        return Vec::new();
    }
    let defined: FxHashMap<_, _> =
        body.insts.iter().flat_map(|inst| inst.results.iter().map(move |r| (*r, inst))).collect();
    let is_fixed = |value: &Value| !defined.contains_key(value) && !params.contains(value);
    let formula = |value: Value| match defined.get(&value) {
        Some(Inst { op: Op::Pure(op), args, .. }) if args.len() == 2 => {
            Some((*op, args[0], args[1]))
        }
        _ => None,
    };
    let test = |inst: &Inst| {
        let Op::Construct(branch) = &inst.op else { return None };
        let leaves = |arm: &Region| arm.insts.is_empty() && arm.exit.label() != Some(branch.label);
        let leaving =
            branch.regions.iter().position(leaves).filter(|_| matches!(branch.kind, Kind::If))?;
        let (low, comparison, bound) = match (leaving, formula(inst.args[0])?) {
            (1, (op @ (Pure::ULt | Pure::SLt | Pure::ULe | Pure::SLe), low, high)) => {
                (low, op, high)
            }
            (0, (Pure::ULe, high, low)) => (low, Pure::ULt, high),
            (0, (Pure::SLe, high, low)) => (low, Pure::SLt, high),
            _ => return None,
        };
        Some((low, Limit { comparison, bound, test: (branch.label, leaving == 1) }))
    };
    let tests: Vec<_> = body.insts.iter().filter_map(test).collect();
    let induction = |(index, (&param, &next)): (usize, (&Value, &Value))| {
        let step = match formula(next).filter(|_| module.ty(param).is_int())? {
            (Pure::Add, a, step) | (Pure::Add, step, a) if a == param && is_fixed(&step) => step,
            _ => return None,
        };
        let test = tests.iter().find(|(low, limit)| *low == param && is_fixed(&limit.bound));
        Some(Induction { index, step, limit: test.map(|&(_, limit)| limit) })
    };
    params.iter().zip(body.exit.args()).enumerate().filter_map(induction).collect()
}

impl Induction {
    /// What holds for the parameter in every round, from what holds outside the loop.
    pub fn facts(&self, ty: Type, start: Facts, outer: impl Fn(Value) -> Facts) -> Facts {
        let step = outer(self.step);
        let bounds = self.limit.and_then(|Limit { comparison: op, bound: limit, .. }| {
            let ceiling =
                if matches!(op, Pure::SLt | Pure::SLe) { ty.mask() >> 1 } else { ty.mask() };
            let strict = u64::from(matches!(op, Pure::ULt | Pure::SLt));
            let last = outer(limit).max.min(ceiling).saturating_sub(strict);
            let max = last.checked_add(step.max)?.max(start.max);
            (max <= ceiling).then_some((start.min, max))
        });
        let (min, max) = bounds.unwrap_or((0, ty.mask()));
        Facts { min, max, zeros: start.zeros.min(step.zeros) }
    }
}

/// Several rounds of a counted loop that need only one test.
pub(super) struct Strip {
    pub rounds: usize,
    /// The counter's position among the parameters.
    pub index: usize,
    pub step: Value,
    pub limit: Limit,
}

impl Strip {
    /// A short loop that loads, has no loop in it and no way out but its test, runs in strips.
    pub fn of(module: &Module, looped: &Construct) -> Option<Self> {
        let (mut size, mut loads, mut suits, mut labels) = (0, 0, true, FxHashSet::default());
        looped.regions[0].for_each_inst(&mut |inst| {
            size += 1;
            match &inst.op {
                Op::Construct(nested) => {
                    suits &= !matches!(nested.kind, Kind::Loop(_));
                    labels.insert(nested.label);
                }
                Op::Load(access) => {
                    let space = &module.variables[access.var].space;
                    loads += usize::from(!matches!(space, Space::Values(_)));
                }
                op => suits &= !op.is_convergent() && !matches!(op, Op::Call(_)),
            }
        });
        let mut leaving = 0;
        looped.regions[0].for_each_exit(&mut |exit| {
            leaving += usize::from(!exit.label().is_some_and(|label| labels.contains(&label)));
        });
        // One of those is the end of the body.
        (suits && loads > 0 && leaving == 2).then_some(())?;
        let [most_rounds, most_size, most_loads] = LONGEST_STRIP;
        let rounds =
            1 << most_rounds.min(most_size / size).min(most_loads / loads).checked_ilog2()?;
        inductions(looped, module).into_iter().find_map(|Induction { index, step, limit }| {
            (rounds > 1).then_some(Self { rounds, index, step, limit: limit? })
        })
    }

    /// Whether the test might end the loop within a strip that starts at this count.
    pub fn falls_short(&self, b: &mut Builder, count: Value, step: Value, bound: Value) -> Value {
        let starts = b.binary(self.limit.comparison, count, bound);
        let small = b.with_constant(Pure::ULe, step, b.ty(step).mask() / self.rounds as u64);
        let span = b.with_constant(Pure::Mul, step, self.rounds as u64 - 1);
        let room = b.binary(Pure::Sub, bound, count);
        let strict = matches!(self.limit.comparison, Pure::ULt | Pure::SLt);
        let fits = b.binary(if strict { Pure::ULt } else { Pure::ULe }, span, room);
        let fits = b.binary(Pure::And, fits, small);
        let enough = b.binary(Pure::And, starts, fits);
        b.unary(Pure::Not, enough)
    }
}
