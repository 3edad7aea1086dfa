//! Which values and which control flow are the same for many invocations.
//!
//! A value's level is about the invocations that are active together where it is visible, so the
//! counter of a loop that invocations leave one by one is still uniform inside that loop.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::ir::*;

/// The widest set of invocations that agree on something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// All of the launch.
    #[default]
    Grid,
    /// Those of one workgroup.
    Workgroup,
    /// Those of one subgroup.
    Subgroup,
    /// Each may differ.
    Invocation,
}

/// The levels of a module's values and control flow.
#[derive(Default)]
pub struct Uniformity {
    values: SecondaryMap<Value, Level>,
    constructs: SecondaryMap<Label, Flow>,
    /// What has been stored in each private variable.
    contents: SecondaryMap<Var, Level>,
}

#[derive(Clone, Copy, Default)]
struct Flow {
    inside: Level,
    after: Level,
    split: Level,
}

impl Uniformity {
    /// Analyses a module. A plain load from a uniform address counts as uniform, and a function is
    /// as varied as the most varied of its calls.
    pub fn of(module: &Module) -> Self {
        let mut walk = Walk::new(module);
        while std::mem::take(&mut walk.changed) {
            for function in module.functions.values().rev() {
                let control = walk.found.constructs[function.label].inside;
                let escapes = walk.region(&function.body, control);
                let split = escapes.iter().map(|escape| escape.level).max().unwrap_or_default();
                walk.raise_flow(function.label, |flow| &mut flow.split, split);
            }
        }
        walk.found
    }

    /// The invocations that agree on a value.
    pub fn value(&self, value: Value) -> Level {
        self.values[value]
    }

    /// The invocations that all start a region of this construct (or function), or none do.
    pub fn control_inside(&self, label: Label) -> Level {
        self.constructs[label].inside
    }

    /// The invocations that all go on to what follows this construct, or none do.
    pub fn control_after(&self, label: Label) -> Level {
        self.constructs[label].after
    }

    /// Of the invocations that enter this construct together, those that take one way through it.
    pub fn split(&self, label: Label) -> Level {
        self.constructs[label].split
    }

    /// Calls `visit` on each instruction of a function with the level of the control flow there.
    pub fn for_each_inst<'a>(
        &self,
        function: &'a Function,
        visit: &mut impl FnMut(&'a Inst, Level),
    ) {
        self.visit_region(&function.body, self.control_inside(function.label), visit);
    }

    fn visit_region<'a>(
        &self,
        region: &'a Region,
        mut control: Level,
        visit: &mut impl FnMut(&'a Inst, Level),
    ) {
        for inst in &region.insts {
            visit(inst, control);
            if let Op::Construct(construct) = &inst.op {
                for region in &construct.regions {
                    self.visit_region(region, self.control_inside(construct.label), visit);
                }
                control = self.control_after(construct.label);
            }
        }
    }
}

/// Exits to a label outside a region, and which of those who entered it take them together.
#[derive(Clone, Copy)]
struct Escape {
    label: Label,
    level: Level,
}

type Escapes = SmallVec<[Escape; 4]>;

struct Walk<'a> {
    module: &'a Module,
    found: Uniformity,
    changed: bool,
    /// For each label, the levels of what breaks carry, and of what continues carry.
    carried: SecondaryMap<Label, [Vec<Level>; 2]>,
    continues: SecondaryMap<Label, u32>,
    local_index: SecondaryMap<Value, bool>,
}

impl<'a> Walk<'a> {
    fn new(module: &'a Module) -> Self {
        let mut continues = SecondaryMap::new();
        for function in module.functions.values() {
            function.body.for_each_exit(&mut |exit| {
                if let Exit::Continue(label, _) = exit {
                    continues[*label] += 1;
                }
            });
        }
        let (found, carried, local_index) = Default::default();
        Self { module, found, changed: true, carried, continues, local_index }
    }

    fn raise(changed: &mut bool, slot: &mut Level, level: Level) {
        *changed |= level > *slot;
        *slot = level.max(*slot);
    }

    fn raise_value(&mut self, value: Value, level: Level) {
        Self::raise(&mut self.changed, &mut self.found.values[value], level);
    }

    fn raise_flow(&mut self, label: Label, part: fn(&mut Flow) -> &mut Level, level: Level) {
        Self::raise(&mut self.changed, part(&mut self.found.constructs[label]), level);
    }

    /// Raises `values` to what exits carry to them, and to at least `floor`.
    fn receive(&mut self, values: &[Value], label: Label, by_continue: bool, floor: Level) {
        for (index, &value) in values.iter().enumerate() {
            let carried = self.carried[label][usize::from(by_continue)].get(index);
            self.raise_value(value, floor.max(carried.copied().unwrap_or_default()));
        }
    }

    fn pass(&mut self, args: &[Value], params: &[Value]) {
        for (&arg, &param) in args.iter().zip(params) {
            self.raise_value(param, self.found.value(arg));
        }
    }

    fn region(&mut self, region: &Region, entry: Level) -> Escapes {
        let (mut escapes, mut thinned) = (Escapes::new(), Level::Grid);
        let mut note = |label, level: Level| match escapes.iter_mut().find(|e| e.label == label) {
            Some(known) => known.level = known.level.max(level),
            None => escapes.push(Escape { label, level }),
        };
        for inst in &region.insts {
            let Op::Construct(construct) = &inst.op else {
                self.plain(inst, entry.max(thinned));
                continue;
            };
            let before = thinned;
            for escape in self.construct(inst, construct, entry.max(before)) {
                thinned = thinned.max(escape.level);
                note(escape.label, escape.level.max(before));
            }
            self.raise_flow(construct.label, |flow| &mut flow.after, entry.max(thinned));
        }
        if let Some(label) = region.exit.label() {
            note(label, thinned);
            let carried = &mut self.carried[label][region.exit.side()];
            carried.resize(region.exit.args().len(), Level::Grid);
            for (slot, &arg) in carried.iter_mut().zip(region.exit.args()) {
                Self::raise(&mut self.changed, slot, self.found.value(arg));
            }
        }
        escapes
    }

    /// Gives the exits that pass beyond the construct.
    fn construct(&mut self, inst: &Inst, construct: &Construct, control: Level) -> Escapes {
        let label = construct.label;
        let (choice, inside) = match &construct.kind {
            Kind::Block => (Level::Grid, control),
            Kind::If | Kind::Switch(_) => (self.found.value(inst.args[0]), control),
            Kind::Loop(params) => {
                let split = self.found.split(label);
                let merged = if self.continues[label] > 1 { split } else { Level::Grid };
                self.pass(&inst.args, params);
                self.receive(params, label, true, merged);
                (Level::Grid, control.max(split))
            }
        };
        self.raise_flow(label, |flow| &mut flow.inside, inside.max(choice));
        let mut escapes = Escapes::new();
        for region in &construct.regions {
            escapes.extend(self.region(region, inside.max(choice)));
        }
        let split = escapes.iter().map(|escape| escape.level).fold(choice, Level::max);
        self.raise_flow(label, |flow| &mut flow.split, split);
        self.receive(&inst.results, label, false, split);
        // Those who leave a loop early also miss whatever exits its later rounds take.
        let floor = if matches!(construct.kind, Kind::Loop(_)) { split } else { choice };
        escapes.retain(|escape| escape.label != label);
        escapes.iter_mut().for_each(|escape| escape.level = escape.level.max(floor));
        escapes
    }

    fn plain(&mut self, inst: &Inst, control: Level) {
        let operands = inst.operands().map(|value| self.found.value(value)).max();
        let operands = operands.unwrap_or_default();
        let space = inst.op.var().map(|var| (var, &self.module.variables[var].space));
        let level = match (&inst.op, space) {
            (Op::Pure(op), _) => self.pure(*op, inst, operands),
            (Op::Store(_) | Op::Clear(_), Some((var, Space::Private))) => {
                let level = operands.max(control);
                return Self::raise(&mut self.changed, &mut self.found.contents[var], level);
            }
            (Op::Load(_), Some((var, Space::Private))) => operands.max(self.found.contents[var]),
            (Op::Load(_), Some((_, space))) if space.is_read_only() => operands,
            (Op::Load(access), _) if !self.module.linear(access).atomic => {
                operands.max(Level::Workgroup)
            }
            (Op::Subgroup(SubgroupOp::Ballot | SubgroupOp::Reduce(_)), _) => Level::Subgroup,
            (Op::Subgroup(SubgroupOp::Shuffle), _) => {
                self.found.value(inst.args[1]).max(Level::Subgroup)
            }
            (Op::Call(callee), _) => {
                let callee = &self.module.functions[*callee];
                self.pass(&inst.args, &callee.params);
                self.raise_flow(callee.label, |flow| &mut flow.inside, control);
                let split = self.found.split(callee.label);
                return self.receive(&inst.results, callee.label, false, split);
            }
            _ => Level::Invocation,
        };
        inst.results.iter().for_each(|&result| self.raise_value(result, level));
    }

    fn pure(&mut self, op: Pure, inst: &Inst, operands: Level) -> Level {
        let size = self.module.interface.workgroup_size;
        let by_whole_subgroups = |count: u64| count.is_multiple_of(SUBGROUP_SIZE.into());
        let divisor = inst.args.get(1).and_then(|&arg| self.module.constant(arg));
        match (op, divisor) {
            (Pure::GroupId(_), _) => Level::Workgroup,
            (Pure::LocalIndex, _) => {
                self.local_index[inst.results[0]] = true;
                Level::Invocation
            }
            (Pure::LocalId(axis), _) => match size[..axis as usize].iter().product::<u32>() {
                _ if size[axis as usize] == 1 => Level::Grid,
                stride if by_whole_subgroups(stride.into()) => Level::Subgroup,
                _ => Level::Invocation,
            },
            (Pure::UShr | Pure::UDiv, Some(k)) if self.local_index[inst.args[0]] => {
                let divisor = if op == Pure::UShr { 1 << (k & 31) } else { k };
                if by_whole_subgroups(divisor) { Level::Subgroup } else { operands }
            }
            _ => operands,
        }
    }
}
