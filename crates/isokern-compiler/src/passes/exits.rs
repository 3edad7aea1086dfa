//! Replaces exits across several constructs by a flag that each construct passes on.
//!
//! Everything that a construct carries goes through private variables here, and promotion then
//! puts it back into SSA form.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::Layout;
use crate::ir::*;

/// Makes every exit target the innermost construct or, from an `If` that ends a loop's body, that
/// loop. Invocations that enter a construct together are then together at its end.
pub fn single_exits(module: &mut Module) {
    single_exits_where(module, |_| true);
}

/// The same, for exits to the chosen constructs and functions only. A construct around a chosen one
/// must be chosen too.
pub fn single_exits_where(module: &mut Module, chosen: impl Fn(Label) -> bool) {
    let mut b = Builder::plain(std::mem::take(module));
    for func in b.module.functions.keys() {
        let function = &mut b.module.functions[func];
        let (label, types) = (function.label, function.results.clone());
        if !chosen(label) {
            continue;
        }
        let body = std::mem::take(&mut function.body);
        let pending = variable(&mut b, Type::I32);
        let (carried, labels, values) = Default::default();
        let mut flattener =
            Flattener { b: &mut b, chosen: &chosen, pending, carried, labels, values };
        flattener.carried[label][0] = types.iter().map(|&ty| variable(flattener.b, ty)).collect();
        flattener.b.open_function();
        flattener.region(&body, label, 0);
        let results = flattener.fetch(label, 0);
        b.module.functions[func].body = b.close(Exit::Break(label, results));
    }
    *module = b.module;
    super::promote(module);
    super::tidy(module);
}

fn variable(b: &mut Builder, ty: Type) -> Access {
    let (name, layout) = ("(an exit)".into(), Layout::Scalar(ty.scalar()).into());
    Access::root(b.module.variables.push(Variable {
        name,
        space: Space::Private,
        layout,
        span: b.span,
    }))
}

/// What the flag holds while an exit is under way; otherwise it is zero.
fn code(label: Label, side: usize) -> u64 {
    (2 * label.index() + side + 1) as u64
}

struct Flattener<'a> {
    b: &'a mut Builder,
    chosen: &'a dyn Fn(Label) -> bool,
    pending: Access,
    /// For each label, the variables for what its breaks and its continues carry.
    carried: SecondaryMap<Label, [Vec<Access>; 2]>,
    labels: SecondaryMap<Label, Option<Label>>,
    values: SecondaryMap<Value, Option<Value>>,
}

impl Flattener<'_> {
    fn map(&self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.values[value].unwrap_or(value)).collect()
    }

    fn put(&mut self, label: Label, side: usize, old: &[Value]) {
        for (place, value) in self.carried[label][side].iter().zip(self.map(old)) {
            self.b.store(place.clone(), &[value]);
        }
    }

    fn fetch(&mut self, label: Label, side: usize) -> Values {
        self.carried[label][side].iter().map(|place| self.b.load(place.clone())[0]).collect()
    }

    fn bind(&mut self, old: &[Value], new: Values) {
        old.iter().zip(new).for_each(|(&old, new)| self.values[old] = Some(new));
    }

    fn set_pending(&mut self, code: u64) {
        let code = self.b.constant(Type::I32, code);
        self.b.store(self.pending.clone(), &[code]);
    }

    /// Ends the exit with this code, if it is under way, and tells whether none is now.
    fn arrive(&mut self, code: u64) -> Value {
        let (pending, zero) = (self.b.load(self.pending.clone())[0], self.b.u32(0));
        let here = self.b.with_constant(Pure::Eq, pending, code);
        let pending = self.b.select(here, zero, pending);
        self.b.store(self.pending.clone(), &[pending]);
        self.b.binary(Pure::Eq, pending, zero)
    }

    /// Writes a region of `own`, whose end takes the given side of that construct's exits, and gives
    /// the labels that its flagged exits go to.
    fn region(&mut self, region: &Region, own: Label, usual_side: usize) -> Vec<Label> {
        let (mut escapes, mut guards) = (Vec::new(), Vec::new());
        self.set_pending(0);
        for inst in &region.insts {
            self.b.span = inst.span;
            let results = if let Op::Construct(construct) = &inst.op {
                let beyond = self.construct(inst, construct);
                if !beyond.is_empty() {
                    let goes_on = self.arrive(code(construct.label, 0));
                    guards.push((self.b.label(), goes_on));
                    self.b.open();
                    escapes.extend(beyond);
                }
                self.set_pending(0);
                self.fetch(construct.label, 0)
            } else {
                let mut op = inst.op.clone();
                if let Some(access) = op.access_mut() {
                    access.map_operands(&mut |value| self.map(&[value])[0]);
                }
                self.b.emit(op, &self.map(&inst.args), &self.b.types(&inst.results))
            };
            self.bind(&inst.results, results);
        }
        if let Some(label) = region.exit.label() {
            let side = region.exit.side();
            self.put(label, side, region.exit.args());
            if let Some(new) = self.labels[label].filter(|_| !(self.chosen)(label)) {
                self.b.exit([Exit::Break, Exit::Continue][side](new, Values::new()));
            } else if (label, side) != (own, usual_side) {
                self.set_pending(code(label, side));
                escapes.push(label);
            }
        }
        for (label, goes_on) in guards.into_iter().rev() {
            let rest = self.b.close(Exit::Break(label, Values::new()));
            self.b.open();
            let regions = vec![rest, self.b.close(Exit::Break(label, Values::new()))];
            self.b.construct(Construct { label, kind: Kind::If, regions }, &[goes_on], &[]);
        }
        escapes
    }

    /// Gives the labels beyond the construct that flagged exits from it go to.
    fn construct(&mut self, inst: &Inst, old: &Construct) -> Vec<Label> {
        let label = *self.labels[old.label].insert(self.b.label());
        let repeats = matches!(old.kind, Kind::Loop(_));
        self.carried[old.label] = [&inst.results[..], old.params()].map(|values| {
            self.b.types(values).into_iter().map(|ty| variable(self.b, ty)).collect()
        });
        self.put(old.label, 1, &inst.args);
        let (mut escapes, mut regions) = (Vec::new(), Vec::new());
        for region in &old.regions {
            self.b.open();
            let current = self.fetch(old.label, 1);
            self.bind(old.params(), current);
            escapes.extend(self.region(region, old.label, repeats.into()));
            if repeats {
                let again = self.arrive(code(old.label, 1));
                let arm = |exit: fn(Label, Values) -> Exit| {
                    move |b: &mut Builder| {
                        b.exit(exit(label, Values::new()));
                        Values::new()
                    }
                };
                self.b.if_else(again, arm(Exit::Continue), arm(Exit::Break));
            }
            regions.push(self.b.close(Exit::Break(label, Values::new())));
        }
        let (kind, args) = match repeats {
            true => (Kind::Loop(Values::new()), Values::new()),
            false => (old.kind.clone(), self.map(&inst.args)),
        };
        self.b.construct(Construct { label, kind, regions }, &args, &[]);
        escapes.retain(|&target| target != old.label);
        escapes.sort_unstable();
        escapes.dedup();
        escapes
    }
}
