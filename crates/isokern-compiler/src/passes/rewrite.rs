//! Copies a module through the simplifying builder.

use cranelift_entity::SecondaryMap;

use super::unroll::{Strip, Unroller, inductions};
use crate::ir::*;

/// Simplifies a module, and lets `hook` write any instruction that is not a construct differently.
///
/// The hook sees the instruction with its new operands; its old results still give the types. It
/// appends a replacement and gives that one's results, or gives `None` to keep the instruction.
pub fn rewrite(module: &mut Module, mut hook: impl FnMut(&mut Builder, &Inst) -> Option<Values>) {
    run(module, &mut hook, Unrolling::None);
}

/// Simplifies a module and unrolls the loops that repay it.
pub(super) fn simplify(module: &mut Module) {
    let unroller = Unroller::new(module);
    run(module, &mut |_, _| None, Unrolling::Whole(unroller));
}

/// Has short counted loops take several rounds at once, so that the loads of all are in flight
/// together. A copy of each loop takes the rounds that are left.
pub fn unroll_partly(module: &mut Module) {
    run(module, &mut |_, _| None, Unrolling::Strips);
    super::tidy(module);
}

enum Unrolling {
    None,
    Whole(Unroller),
    Strips,
}

type Hook<'a> = &'a mut dyn FnMut(&mut Builder, &Inst) -> Option<Values>;

fn run(module: &mut Module, hook: Hook, unrolling: Unrolling) {
    let b = Builder::simplifying(std::mem::take(module));
    let (values, labels, rounds) = Default::default();
    let mut copier = Copier { b, hook, unrolling, values, labels, rounds, passed: None };
    for func in copier.b.module.functions.keys() {
        let function = &mut copier.b.module.functions[func];
        let (old, body) = (function.label, std::mem::take(&mut function.body));
        let label = copier.relabel(old);
        copier.b.open_function();
        let exit = copier.region(&body);
        let body = copier.b.close(exit);
        let function = &mut copier.b.module.functions[func];
        (function.label, function.body) = (label, body);
    }
    *module = copier.b.module;
}

struct Copier<'a> {
    b: Builder,
    hook: Hook<'a>,
    unrolling: Unrolling,
    values: SecondaryMap<Value, Option<Value>>,
    labels: SecondaryMap<Label, Option<Label>>,
    /// For a loop being unrolled, the block that a `Continue` leaves instead.
    rounds: SecondaryMap<Label, Option<Label>>,
    /// Within a strip, the loop's test and the truth that it is known to have.
    passed: Option<(Label, bool)>,
}

impl Copier<'_> {
    fn map(&mut self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.b.sharpened(self.values[value].unwrap_or(value))).collect()
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.values[old] = Some(new));
    }

    fn relabel(&mut self, old: Label) -> Label {
        *self.labels[old].insert(self.b.label())
    }

    /// Copies into the open region, and gives the exit to close it with.
    fn region(&mut self, region: &Region) -> Exit {
        for inst in &region.insts {
            self.b.span = inst.span;
            let (args, types) = (self.map(&inst.args), self.b.types(&inst.results));
            let results = match &inst.op {
                Op::Construct(construct) => self.construct(construct, args, &types),
                op => {
                    let mut op = op.clone();
                    if let Some(access) = op.access_mut() {
                        access.map_operands(&mut |value| self.map(&[value])[0]);
                    }
                    let copy = Inst { op, args, results: inst.results.clone(), span: inst.span };
                    (self.hook)(&mut self.b, &copy)
                        .unwrap_or_else(|| self.b.emit(copy.op, &copy.args, &types))
                }
            };
            if !self.b.is_reachable() {
                return Exit::Unreachable;
            }
            self.bind(&inst.results, &results);
        }
        let Some(old) = region.exit.label() else { return Exit::Unreachable };
        // An exit keeps a value that is constant only here, so that all exits can agree on it.
        let args = region.exit.args().iter().map(|&arg| self.values[arg].unwrap_or(arg)).collect();
        let label = self.labels[old].unwrap_or(old);
        match (&region.exit, self.rounds[old]) {
            (Exit::Continue(..), None) => Exit::Continue(label, args),
            (Exit::Continue(..), Some(round)) => Exit::Break(round, args),
            _ => Exit::Break(label, args),
        }
    }

    fn construct(&mut self, old: &Construct, args: Values, types: &[Type]) -> Values {
        let mut known = args.first().and_then(|&arg| self.b.module.constant(arg));
        if let Some((_, truth)) = self.passed.filter(|(test, _)| *test == old.label) {
            self.b.assume(args[0], truth);
            known = Some(truth.into());
        }
        let taken = match (&old.kind, known) {
            (Kind::Loop(params), _) => return self.repeat(old, params, args, types),
            (Kind::Block, _) => Some(0),
            (Kind::If, Some(holds)) => Some(1 - holds as usize),
            (Kind::Switch(cases), Some(selector)) => {
                Some(cases.iter().take_while(|case| !case.contains(&(selector as u32))).count())
            }
            _ => None,
        };
        let (label, span) = (self.relabel(old.label), self.b.span);
        if let Some(index) = taken {
            self.b.open();
            let exit = self.region(&old.regions[index]);
            return self.b.close_block(label, exit, types);
        }
        let copy = |(index, region)| {
            self.b.open();
            if let Kind::If = old.kind {
                self.b.assume(args[0], index == 0);
            }
            let exit = self.region(region);
            self.b.close(exit)
        };
        let regions = old.regions.iter().enumerate().map(copy).collect();
        self.b.span = span;
        self.b.construct(Construct { label, kind: old.kind.clone(), regions }, &args, types)
    }

    fn repeat(
        &mut self,
        old: &Construct,
        params: &[Value],
        mut args: Values,
        types: &[Type],
    ) -> Values {
        let (module, values) = (&self.b.module, &self.values);
        let known = |value: Value| module.constant(values[value].unwrap_or(value));
        let start: Vec<_> = args.iter().map(|&arg| module.constant(arg)).collect();
        let rounds = match &mut self.unrolling {
            Unrolling::Whole(unroller) => unroller.rounds(module, old, &start, &known),
            Unrolling::Strips if let Some(strip) = Strip::of(module, old) => {
                args = self.strips(old, &args, &strip);
                None
            }
            _ => None,
        };
        let Some(rounds) = rounds else { return self.keep_loop(old, &args, types) };
        let whole = self.relabel(old.label);
        self.b.open();
        for _ in 0..rounds {
            let round = *self.rounds[old.label].insert(self.b.label());
            self.bind(params, &args);
            self.b.open();
            let exit = self.region(&old.regions[0]);
            args = self.b.close_block(round, exit, &self.b.types(params));
            if !self.b.is_reachable() {
                break;
            }
        }
        self.rounds[old.label] = None;
        // The count is only a forecast: folding may leave an operation to the device.
        let rest = self.b.is_reachable().then(|| self.keep_loop(old, &args, types));
        self.b.close_block(whole, Exit::Break(whole, rest.unwrap_or_default()), types)
    }

    /// Opens a copy of a loop's body, and gives its parameters.
    fn open_loop(&mut self, old: &Construct, args: &[Value]) -> Values {
        let fresh = self.b.fresh(&self.b.types(old.params()));
        self.b.open();
        self.bind(old.params(), &fresh);
        for induction in inductions(old, &self.b.module) {
            let (param, start) = (fresh[induction.index], self.b.facts(args[induction.index]));
            let outer = |value: Value| self.b.facts(self.values[value].unwrap_or(value));
            let facts = induction.facts(self.b.ty(param), start, outer);
            self.b.learn(param, facts);
        }
        fresh
    }

    fn keep_loop(&mut self, old: &Construct, args: &[Value], types: &[Type]) -> Values {
        let (label, span) = (self.relabel(old.label), self.b.span);
        let kind = Kind::Loop(self.open_loop(old, args));
        let exit = self.region(&old.regions[0]);
        let regions = vec![self.b.close(exit)];
        self.b.span = span;
        self.b.construct(Construct { label, kind, regions }, args, types)
    }

    /// Runs whole strips of a loop's rounds, and gives its parameters after them.
    fn strips(&mut self, old: &Construct, args: &[Value], strip: &Strip) -> Values {
        let (label, span) = (self.relabel(old.label), self.b.span);
        let params = self.open_loop(old, args);
        let bounds = self.map(&[strip.step, strip.limit.bound]);
        let too_few = strip.falls_short(&mut self.b, params[strip.index], bounds[0], bounds[1]);
        self.b.exit_if(too_few, Exit::Break(label, params.clone()));
        self.passed = Some(strip.limit.test);
        let mut exit = Exit::Continue(label, params.clone());
        for _ in 0..strip.rounds {
            self.bind(old.params(), exit.args());
            exit = self.region(&old.regions[0]);
        }
        self.passed = None;
        let (regions, types) = (vec![self.b.close(exit)], self.b.types(&params));
        self.b.span = span;
        self.b.construct(Construct { label, kind: Kind::Loop(params), regions }, args, &types)
    }
}
