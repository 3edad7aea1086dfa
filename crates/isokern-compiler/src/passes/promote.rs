//! Turns private memory into SSA values, where every address is a constant.
//!
//! A *slot* is one scalar of such a variable. A construct carries out the slots that it changes
//! and that are read afterwards.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use crate::ir::*;

/// A function whose exits would carry more values than this, in all, keeps its variables in
/// memory: that count can grow with the square of the source.
const MOST_CARRIED: usize = 1 << 20;

/// Promotes every variable that can be, and tells whether there was one.
pub fn promote(module: &mut Module) -> bool {
    let found = find_slots(module);
    let mut b = Builder::plain(std::mem::take(module));
    let mut promoted = false;
    for (&func, slots) in &found {
        let mut body = std::mem::take(&mut b.module.functions[func].body);
        let (lists, live) = Default::default();
        let mut flow = Flow { module: &b.module, slots, lists, live, changed: true };
        flow.note_changes(&body);
        while std::mem::take(&mut flow.changed) {
            flow.live_before(&body);
        }
        let (lists, (undo, loaded)) = (&flow.lists, Default::default());
        let mut carried = 0;
        body.for_each_exit(&mut |exit| {
            carried += exit.label().map_or(0, |label| lists[label].carried[exit.side()].len());
        });
        if carried <= MOST_CARRIED {
            let current = slots.types.iter().map(|&ty| b.constant(ty, 0)).collect();
            Promoter { b: &mut b, slots, lists, current, undo, loaded }.region(&mut body);
            promoted = true;
        }
        b.module.functions[func].body = body;
    }
    *module = b.module;
    promoted
}

/// The slots of one function.
#[derive(Default)]
struct Slots {
    /// For each promoted variable, the slot at each offset that is ever read.
    variables: BTreeMap<Var, BTreeMap<u64, usize>>,
    types: Vec<Type>,
}

/// For each private variable, the one function that uses it, if all its accesses `suit`.
pub(super) fn owners(module: &Module, suits: impl Fn(&Access) -> bool) -> BTreeMap<Var, Func> {
    let mut owners = BTreeMap::new();
    for (func, function) in &module.functions {
        function.body.for_each_inst(&mut |inst| {
            if let Some(var) =
                inst.op.var().filter(|&v| module.variables[v].space == Space::Private)
            {
                let owner = owners.entry(var).or_insert(Some(func));
                *owner =
                    owner.filter(|&owner| owner == func && inst.op.access().is_none_or(&suits));
            }
        });
    }
    owners.into_iter().filter_map(|(var, owner)| Some((var, owner?))).collect()
}

fn find_slots(module: &Module) -> BTreeMap<Func, Slots> {
    let is_fixed = |access: &Access| access.operands().all(|v| module.constant(v).is_some());
    let owners = owners(module, |access| access.guard.is_none() && is_fixed(access));
    let mut found = BTreeMap::<Func, Slots>::new();
    module.for_each_inst(&mut |inst| {
        let Some((&var, &func)) = inst.op.var().and_then(|var| owners.get_key_value(&var)) else {
            return;
        };
        let Slots { variables, types } = found.entry(func).or_default();
        let offsets = variables.entry(var).or_default();
        if let Op::Load(access) = &inst.op {
            for (offset, &result) in component_offsets(module, access).zip(&inst.results) {
                offsets.entry(offset).or_insert_with(|| {
                    types.push(module.ty(result));
                    types.len() - 1
                });
            }
        }
    });
    found
}

fn component_offsets(module: &Module, access: &Access) -> impl Iterator<Item = u64> + use<> {
    let Linear { offset, scalar, count, .. } = module.linear(access);
    (0..count).map(move |index| offset + u64::from(index * scalar.size()))
}

impl Slots {
    /// The slot of each component that an instruction touches, if its variable is promoted.
    fn of(&self, module: &Module, op: &Op) -> Option<Vec<Option<usize>>> {
        let offsets = self.variables.get(&op.var()?)?;
        Some(match op.access() {
            Some(access) => {
                component_offsets(module, access).map(|at| offsets.get(&at).copied()).collect()
            }
            None => offsets.values().copied().map(Some).collect(),
        })
    }
}

/// One bit for each slot.
type SlotSet = Vec<u64>;

/// Adds the slots of `other`, and tells whether any was new.
fn unite(into: &mut SlotSet, other: &SlotSet) -> bool {
    into.resize(other.len(), 0);
    let grows = into.iter().zip(other).any(|(word, other)| other & !word != 0);
    into.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
    grows
}

/// The slots that a construct changes, and those of them that its breaks and its continues carry.
#[derive(Clone, Default)]
struct Lists {
    changed: Vec<usize>,
    carried: [Vec<usize>; 2],
}

struct Flow<'a> {
    module: &'a Module,
    slots: &'a Slots,
    lists: SecondaryMap<Label, Lists>,
    /// What is read after a break to a label, and after a continue.
    live: SecondaryMap<Label, [SlotSet; 2]>,
    changed: bool,
}

impl Flow<'_> {
    fn note_changes(&mut self, region: &Region) -> Vec<usize> {
        let mut changed = Vec::new();
        for inst in &region.insts {
            match &inst.op {
                Op::Construct(construct) => {
                    let mut inner: Vec<_> =
                        construct.regions.iter().flat_map(|r| self.note_changes(r)).collect();
                    inner.sort_unstable();
                    inner.dedup();
                    changed.extend(&inner);
                    self.lists[construct.label].changed = inner;
                }
                Op::Load(_) => {}
                op => {
                    changed.extend(self.slots.of(self.module, op).into_iter().flatten().flatten())
                }
            }
        }
        changed
    }

    fn live_before(&mut self, region: &Region) -> SlotSet {
        let by_continue = region.exit.side();
        let mut live =
            region.exit.label().map(|l| self.live[l][by_continue].clone()).unwrap_or_default();
        live.resize(self.slots.types.len().div_ceil(64), 0);
        for inst in region.insts.iter().rev() {
            let Op::Construct(construct) = &inst.op else {
                for slot in self.slots.of(self.module, &inst.op).into_iter().flatten().flatten() {
                    live[slot / 64] &= !(1 << (slot % 64));
                    live[slot / 64] |= u64::from(matches!(inst.op, Op::Load(_))) << (slot % 64);
                }
                continue;
            };
            let label = construct.label;
            self.carry(label, 0, &live);
            self.live[label][0] = std::mem::take(&mut live);
            for region in &construct.regions {
                unite(&mut live, &self.live_before(region));
            }
            self.live[label][0] = Vec::new();
            if let Kind::Loop(_) = construct.kind {
                self.changed |= unite(&mut self.live[label][1], &live);
                self.carry(label, 1, &live);
            }
        }
        live
    }

    fn carry(&mut self, label: Label, side: usize, live: &SlotSet) {
        let Lists { changed, carried } = &mut self.lists[label];
        let is_live = |slot: &usize| live[slot / 64] >> (slot % 64) & 1 == 1;
        carried[side] = changed.iter().copied().filter(is_live).collect();
    }
}

struct Promoter<'a> {
    b: &'a mut Builder,
    slots: &'a Slots,
    lists: &'a SecondaryMap<Label, Lists>,
    current: Vec<Value>,
    undo: Vec<(usize, Value)>,
    /// What each removed load read.
    loaded: SecondaryMap<Value, Option<Value>>,
}

impl Promoter<'_> {
    fn set(&mut self, slot: usize, value: Value) {
        self.undo.push((slot, std::mem::replace(&mut self.current[slot], value)));
    }

    /// Gives these slots new values, which a construct or a loop's head defines.
    fn renew(&mut self, slots: &[usize]) -> Values {
        let types: Vec<_> = slots.iter().map(|&slot| self.slots.types[slot]).collect();
        let values = self.b.fresh(&types);
        slots.iter().zip(&values).for_each(|(&slot, &value)| self.set(slot, value));
        values
    }

    fn region(&mut self, region: &mut Region) {
        let (mark, side) = (self.undo.len(), region.exit.side());
        region.insts.retain_mut(|inst| self.keeps(inst));
        if let Exit::Break(label, args) | Exit::Continue(label, args) = &mut region.exit {
            args.iter_mut().for_each(|arg| *arg = self.loaded[*arg].unwrap_or(*arg));
            args.extend(self.lists[*label].carried[side].iter().map(|&slot| self.current[slot]));
        }
        for (slot, value) in self.undo.drain(mark..).rev() {
            self.current[slot] = value;
        }
    }

    fn keeps(&mut self, inst: &mut Inst) -> bool {
        inst.map_operands(&mut |value| self.loaded[value].unwrap_or(value));
        if let Op::Construct(construct) = &mut inst.op {
            let [results, repeated] = &self.lists[construct.label].carried;
            if let Kind::Loop(params) = &mut construct.kind {
                inst.args.extend(repeated.iter().map(|&slot| self.current[slot]));
                params.extend(self.renew(repeated));
            }
            construct.regions.iter_mut().for_each(|region| self.region(region));
            inst.results.extend(self.renew(results));
            return true;
        }
        let Some(slots) = self.slots.of(&self.b.module, &inst.op) else { return true };
        for (index, slot) in slots.into_iter().enumerate().filter_map(|(i, slot)| Some((i, slot?)))
        {
            match inst.op {
                Op::Load(_) => self.loaded[inst.results[index]] = Some(self.current[slot]),
                Op::Store(_) => self.set(slot, inst.args[index]),
                _ => {
                    let zero = self.b.constant(self.slots.types[slot], 0);
                    self.set(slot, zero);
                }
            }
        }
        false
    }
}
