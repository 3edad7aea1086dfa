//! Control flow in naga. It has no phi, so what a construct carries goes through variables.

use naga::{BinaryOperator as Binary, Block, Statement, UnaryOperator};
use rustc_hash::FxHashSet;

use super::emit::{Emitter, Expr, Exprs};
use super::loops;
use crate::ir::*;
use crate::passes;

/// From this depth branches are written one after another, since clang, and so Metal, stops at 256
/// nested brackets. Loops and switches still nest, but WGSL allows few of those.
const DEEPEST_BRANCH: u32 = 48;

/// What exits to a label do.
#[derive(Clone, Default)]
pub(super) struct Carried {
    /// Pointers to the variables that breaks and continues fill.
    pub results: Exprs,
    params: Exprs,
    /// The jump of a break, unless it is at the construct's end anyway.
    pub leave: Option<Statement>,
}

/// Writes each switch around a subgroup operation as a row of branches. A driver may run an arm
/// once for each value that selects it, and so keep apart lanes that should be together.
pub(super) fn unite_switch_arms(module: &mut Module) {
    let mut b = Builder::plain(std::mem::take(module));
    let entry = b.module.functions.keys().next_back().expect("a module has an entry point");
    let mut body = std::mem::take(&mut b.module.functions[entry].body);
    body.for_each_inst_mut(&mut |inst| {
        let Op::Construct(switch) = &mut inst.op else { return };
        let Kind::Switch(cases) = &switch.kind else { return };
        let has_lanes = |arm: &Region| arm.any_inst(&mut |it| matches!(it.op, Op::Subgroup(_)));
        if !switch.regions.iter().any(has_lanes) {
            return;
        }
        let default = switch.regions.pop().unwrap_or_default();
        b.open_function();
        for (case, arm) in cases.iter().zip(switch.regions.drain(..)) {
            let taken = case.iter().fold(b.bool(false), |any, &value| {
                let equal = b.with_constant(Pure::Eq, inst.args[0], value.into());
                b.binary(Pure::Or, any, equal)
            });
            let label = b.label();
            let skip = Region { insts: Vec::new(), exit: Exit::Break(label, Values::new()) };
            let op =
                Op::Construct(Construct { label, kind: Kind::If, regions: vec![arm, skip] }.into());
            b.push(Inst { op, args: [taken][..].into(), results: Values::new(), span: inst.span });
        }
        let mut insts = b.close(Exit::Unreachable).insts;
        insts.extend(default.insts);
        (switch.kind, switch.regions) = (Kind::Block, vec![Region { insts, exit: default.exit }]);
        inst.args.clear();
    });
    b.module.functions[entry].body = body;
    *module = b.module;
}

/// Turns the exits that naga cannot express into flags. Plain loops keep their shape, so that
/// drivers can count their passes.
pub(super) fn simplify_exits(module: &mut Module) {
    let mut chosen = out_of_reach(module);
    if !chosen.is_empty() {
        chosen.extend(module.functions.values().map(|function| function.label));
        passes::single_exits_where(module, |label| chosen.contains(&label));
        if !out_of_reach(module).is_empty() {
            passes::single_exits(module);
        }
    }
}

/// The targets of exits that are not a return, a break from the innermost loop, or at the end of
/// what they leave or repeat.
fn out_of_reach(module: &Module) -> FxHashSet<Label> {
    #[derive(Clone, Copy)]
    struct Reach {
        breaks: [Option<Label>; 3],
        repeats: Option<Label>,
    }
    fn visit(region: &Region, reach: Reach, found: &mut FxHashSet<Label>) {
        let [function, innermost_loop, _] = reach.breaks;
        for (position, inst) in region.insts.iter().enumerate() {
            let Op::Construct(construct) = &inst.op else { continue };
            let is_last = position + 1 == region.insts.len() && region.exit == Exit::Unreachable;
            let (own, at_end) = (Some(construct.label), reach.repeats.filter(|_| is_last));
            let (innermost_loop, repeats) = match construct.kind {
                Kind::Loop(_) => (own, own),
                Kind::Switch(_) => (None, at_end),
                Kind::Block | Kind::If => (innermost_loop, at_end),
            };
            let reach = Reach { breaks: [function, innermost_loop, own], repeats };
            construct.regions.iter().for_each(|region| visit(region, reach, found));
        }
        match region.exit {
            Exit::Break(label, _) if !reach.breaks.contains(&Some(label)) => found.insert(label),
            Exit::Continue(label, _) if reach.repeats != Some(label) => found.insert(label),
            _ => false,
        };
    }
    let mut found = FxHashSet::default();
    for function in module.functions.values() {
        let reach = Reach { breaks: [Some(function.label), None, None], repeats: None };
        visit(&function.body, reach, &mut found);
    }
    found
}

impl Emitter<'_> {
    fn store_all(&mut self, pointers: &[Expr], values: &[Value]) {
        for (&pointer, value) in pointers.iter().zip(self.values(values)) {
            self.store(pointer, value);
        }
    }

    fn load_all(&mut self, pointers: &[Expr], values: &[Value]) {
        let loaded: Exprs = pointers.iter().map(|&pointer| self.load(pointer)).collect();
        self.define(values, loaded);
    }

    pub(super) fn region(&mut self, region: &Region) {
        if self.depth >= DEEPEST_BRANCH {
            return self.flat_region(region, None);
        }
        region.insts.iter().for_each(|inst| self.instruction(inst));
        self.exit(&region.exit);
    }

    fn exit(&mut self, exit: &Exit) {
        let Some(carried) = exit.label().map(|label| self.labels[label].clone()) else { return };
        if let Exit::Continue(_, args) = exit {
            return self.store_all(&carried.params, args);
        }
        self.store_all(&carried.results, exit.args());
        carried.leave.into_iter().for_each(|jump| self.statement(jump));
    }

    pub(super) fn only_if(&mut self, condition: Option<Expr>, write: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else { return write(self) };
        let accept = self.nested(write);
        if !accept.is_empty() {
            self.statement(Statement::If { condition, accept, reject: Block::new() });
        }
    }

    /// Writes each stretch between branches under its whole condition, with its values in variables.
    fn flat_region(&mut self, region: &Region, runs: Option<Expr>) {
        let is_branch =
            |inst: &Inst| matches!(&inst.op, Op::Construct(c) if matches!(c.kind, Kind::If));
        for stretch in region.insts.split_inclusive(is_branch) {
            self.only_if(runs, |e| {
                for inst in stretch.iter().filter(|inst| !is_branch(inst)) {
                    e.instruction(inst);
                    let pointers = e.locals(&inst.results);
                    e.store_all(&pointers, &inst.results);
                    e.spill(&inst.results, &pointers);
                }
            });
            let Some(inst) = stretch.last().filter(|inst| is_branch(inst)) else { continue };
            let Op::Construct(branch) = &inst.op else { unreachable!("it is a branch") };
            let pointers = self.locals(&inst.results);
            self.spill(&inst.results, &pointers);
            self.labels[branch.label].results = pointers;
            let holds = self.values(&inst.args)[0];
            let fails = self.unary(UnaryOperator::LogicalNot, holds);
            for (arm, taken) in branch.regions.iter().zip([holds, fails]) {
                let taken = runs.map_or(taken, |runs| self.binary(Binary::And, runs, taken));
                self.pin(taken, "taken");
                self.flat_region(arm, Some(taken));
            }
        }
        self.only_if(runs, |e| e.exit(&region.exit));
    }

    fn spill(&mut self, values: &[Value], pointers: &[Expr]) {
        values
            .iter()
            .zip(pointers)
            .for_each(|(&value, &pointer)| self.spilled[value] = Some(pointer));
    }

    pub(super) fn construct(&mut self, construct: &Construct, inst: &Inst) {
        let (results, regions) = (self.locals(&inst.results), &construct.regions);
        self.labels[construct.label].results = results.clone();
        match &construct.kind {
            Kind::Block => self.region(&regions[0]),
            Kind::If => {
                let condition = self.values(&inst.args)[0];
                let [accept, reject] = [0, 1].map(|i| self.nested(|e| e.region(&regions[i])));
                self.statement(Statement::If { condition, accept, reject });
            }
            Kind::Switch(lists) => {
                let (selector, mut cases) = (self.values(&inst.args)[0], Vec::new());
                let labels = lists
                    .iter()
                    .map(|list| list.iter().map(|&k| naga::SwitchValue::U32(k)).collect());
                for (labels, region) in
                    labels.chain([vec![naga::SwitchValue::Default]]).zip(regions)
                {
                    let Some((&value, sharing)) = labels.split_last() else { continue };
                    let falling =
                        |&value| naga::SwitchCase { value, body: Block::new(), fall_through: true };
                    cases.extend(sharing.iter().map(falling));
                    let body = self.nested(|e| e.region(region));
                    cases.push(naga::SwitchCase { value, body, fall_through: false });
                }
                self.statement(Statement::Switch { selector, cases });
            }
            Kind::Loop(params) => {
                let pointers = self.locals(params);
                self.store_all(&pointers, &inst.args);
                self.labels[construct.label] = Carried {
                    results: results.clone(),
                    params: pointers.clone(),
                    leave: Some(Statement::Break),
                };
                self.touched_storage |= regions[0].any_inst(&mut |inst| self.touches_storage(inst));
                let count = (!loops::is_finite(self.ir, construct)).then(|| self.start_count());
                self.repeat(|e| {
                    count.into_iter().for_each(|count| e.count_pass(count));
                    e.load_all(&pointers, params);
                    e.region(&regions[0]);
                });
            }
        }
        self.load_all(&results, &inst.results);
    }

    fn start_count(&mut self) -> [Expr; 2] {
        ["passes_low", "passes_high"].map(|name| {
            let (pointer, zero) = (self.local(name, naga::Scalar::U32), self.u32(0));
            self.store(pointer, zero);
            pointer
        })
    }

    fn count_pass(&mut self, pointers: [Expr; 2]) {
        let [low, high] = pointers.map(|pointer| self.load(pointer));
        let spent = self.with_u32(Binary::Equal, high, u32::MAX);
        self.only_if(Some(spent), |e| e.statement(Statement::Return { value: None }));
        let wraps = self.with_u32(Binary::Equal, low, u32::MAX);
        let carry = self.convert(wraps, naga::Scalar::U32);
        let next = [self.with_u32(Binary::Add, low, 1), self.binary(Binary::Add, high, carry)];
        pointers.into_iter().zip(next).for_each(|(pointer, value)| self.store(pointer, value));
    }
}
