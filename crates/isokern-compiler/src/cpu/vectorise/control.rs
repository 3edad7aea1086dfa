//! Structured control flow for a gang.
//!
//! Invocations that take an exit *wait* at its target, with the values that they carry, and the
//! gang moves on to the innermost place where any may be waiting. Where nothing diverges that is
//! the target itself, so uniform control flow is plain branches with no masks.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::merge::Carry;
use super::{Gang, Vectoriser};
use crate::cpu::lanes::{Block, Ty};
use crate::ir::{Construct, Exit, Function, Inst, Kind, Label, Op, Pure, Region, Value};

/// The most pure instructions that are cheaper to run than to test for an empty mask.
const UNGUARDED_INSTS: usize = 12;

/// Invocations, with a mask first and then their values.
struct Party {
    gangs: Vec<Gang>,
    /// Whether there is certainly at least one.
    occupied: bool,
}

/// The parties at the open meeting points, by the point's index, in order.
type Waiting = Vec<(usize, Rc<Party>)>;

/// A place where invocations wait for each other.
struct Meeting {
    /// The label whose exits lead here, and whether they are those that repeat a loop.
    target: Option<(Label, bool)>,
    /// The types of a party's mask and values.
    types: Vec<Ty>,
    /// The active and the waiting invocations when it was opened.
    before: (Gang, Waiting),
    arrivals: Vec<(Block, Waiting)>,
}

/// Something that a loop may change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    /// The mask, or a parameter after it.
    Active(usize),
    Waiting(usize),
}

#[derive(Default)]
pub(super) struct Flow {
    /// The mask of the invocations that run.
    pub active: Gang,
    /// Whether that certainly has a lane. It does at every instruction that is not pure.
    occupied: bool,
    waiting: Waiting,
    meetings: Vec<Meeting>,
    /// What earlier attempts at each loop found that it must carry, in a second copy or not.
    carried: FxHashMap<(Label, bool, Slot), Carry>,
}

/// Who runs and who waits at some point.
pub(super) struct State(Gang, bool, Waiting);

impl Flow {
    pub fn state(&self) -> State {
        State(self.active.clone(), self.occupied, self.waiting.clone())
    }

    pub fn restore(&mut self, state: State) {
        State(self.active, self.occupied, self.waiting) = state;
    }
}

fn party(waiting: &Waiting, meeting: usize) -> Option<&Rc<Party>> {
    waiting.binary_search_by_key(&meeting, |(index, _)| *index).ok().map(|at| &waiting[at].1)
}

fn same_party(a: &Waiting, b: &Waiting, meeting: usize) -> bool {
    party(a, meeting).map(Rc::as_ptr) == party(b, meeting).map(Rc::as_ptr)
}

fn is_cheap(insts: &[Inst]) -> bool {
    insts.len() <= UNGUARDED_INSTS && insts.iter().all(|inst| matches!(inst.op, Op::Pure(_)))
}

/// Whether a side of a branch goes anywhere but to its end.
fn escapes(construct: &Construct) -> bool {
    construct.regions.iter().any(|region| region.exit.label() != Some(construct.label))
}

impl Vectoriser<'_> {
    /// Runs a function's body. Returns its results, unless it never ends.
    pub(super) fn body(&mut self, function: &Function, active: Gang) -> Option<Vec<Gang>> {
        (self.flow.active, self.flow.occupied) = (active, true);
        self.flow.waiting.clear();
        self.open(
            Some((function.label, false)),
            function.results.iter().map(|&ty| Ty::holding(ty)),
        );
        self.stretch(std::slice::from_ref(&function.body), |this| {
            if this.assume(&this.flow.active.clone()) {
                this.flow.active = this.constant(Ty::Mask, 1);
            }
            this.region(&function.body);
        });
        self.meet()
    }

    fn open(&mut self, target: Option<(Label, bool)>, types: impl IntoIterator<Item = Ty>) {
        let before = (self.flow.active.clone(), self.flow.waiting.clone());
        let types = [Ty::Mask].into_iter().chain(types).collect();
        self.flow.meetings.push(Meeting { target, types, before, arrivals: Vec::new() });
    }

    /// Makes the active invocations wait at a meeting point.
    fn wait(&mut self, meeting: usize, values: Vec<Gang>) {
        let active = self.flow.active.clone();
        let mut gangs: Vec<_> = [active.clone()].into_iter().chain(values).collect();
        let mut occupied = self.flow.occupied;
        let at = self.flow.waiting.partition_point(|(index, _)| *index < meeting);
        if party(&self.flow.waiting, meeting).is_some() {
            let (_, earlier) = self.flow.waiting.remove(at);
            occupied |= earlier.occupied;
            gangs[0] = self.binary(Pure::Or, &earlier.gangs[0], &active);
            for (gang, old) in gangs.iter_mut().zip(&earlier.gangs).skip(1) {
                *gang = self.select(&active, gang, old);
            }
        }
        self.flow.waiting.insert(at, (meeting, Rc::new(Party { gangs, occupied })));
    }

    /// Ends the current block by going to the innermost meeting point that has a party.
    fn move_on(&mut self) {
        if let Some(&(meeting, _)) = self.flow.waiting.last() {
            let arrival = (self.b.current(), self.flow.waiting.clone());
            self.flow.meetings[meeting].arrivals.push(arrival);
        }
    }

    /// A party's mask and values; for one that is absent, zeros.
    fn gangs_at(&mut self, waiting: &Waiting, meeting: usize) -> Vec<Gang> {
        match party(waiting, meeting) {
            Some(party) => party.gangs.clone(),
            None => self.zeros(&self.flow.meetings[meeting].types.clone()),
        }
    }

    /// Closes the innermost meeting point and activates its party, if any way leads there.
    fn meet(&mut self) -> Option<Vec<Gang>> {
        let arrivals = std::mem::take(&mut self.flow.meetings.last_mut()?.arrivals);
        let merged = (!arrivals.is_empty()).then(|| self.merge_waiting(&arrivals));
        let (active, waiting) = self.flow.meetings.pop()?.before;
        self.flow.waiting = merged?;
        let (_, party) = self.flow.waiting.pop()?;
        let now = &self.flow.waiting;
        let all_here = now.iter().all(|(meeting, _)| same_party(now, &waiting, *meeting));
        self.flow.active = if all_here { active } else { party.gangs[0].clone() };
        self.flow.occupied = all_here || party.occupied;
        Some(party.gangs[1..].to_vec())
    }

    fn merge_waiting(&mut self, arrivals: &[(Block, Waiting)]) -> Waiting {
        let first = &arrivals[0].1;
        let mut meetings: Vec<_> = arrivals.iter().flat_map(|(_, w)| w).map(|(m, _)| *m).collect();
        meetings.sort_unstable();
        meetings.dedup();
        let differs =
            |meeting| arrivals.iter().any(|(_, other)| !same_party(first, other, meeting));
        let changed: Vec<_> = meetings.iter().copied().filter(|&m| differs(m)).collect();
        let sources = arrivals.iter().map(|(block, waiting)| {
            (*block, changed.iter().flat_map(|&meeting| self.gangs_at(waiting, meeting)).collect())
        });
        let sources = sources.collect();
        let mut merged = self.merge(sources).into_iter();
        let meet = |meeting: usize| match party(first, meeting) {
            Some(party) if changed.binary_search(&meeting).is_err() => (meeting, party.clone()),
            _ => {
                let gangs = merged.by_ref().take(self.flow.meetings[meeting].types.len()).collect();
                let occupied =
                    |(_, w): &(Block, Waiting)| party(w, meeting).is_some_and(|p| p.occupied);
                (meeting, Rc::new(Party { gangs, occupied: arrivals.iter().all(occupied) }))
            }
        };
        meetings.into_iter().map(meet).collect()
    }

    /// Moves on if no invocation is active.
    fn skip_if_idle(&mut self) {
        if std::mem::replace(&mut self.flow.occupied, true) || self.flow.waiting.is_empty() {
            return;
        }
        let active = self.flow.active.clone();
        let (busy, idle) = self.branch_on_any(&active);
        for block in idle {
            self.b.resume(block);
            self.move_on();
        }
        self.b.join(&busy);
    }

    /// Runs a region up to its exit, and leaves the active invocations waiting there.
    fn run(&mut self, region: &Region) -> bool {
        for (index, inst) in region.insts.iter().enumerate() {
            if !self.flow.occupied && !is_cheap(&region.insts[index..]) {
                self.skip_if_idle();
            }
            if !self.inst(inst) {
                return false;
            }
        }
        if let Some(label) = region.exit.label() {
            let target = Some((label, matches!(region.exit, Exit::Continue(..))));
            let meeting = self.flow.meetings.iter().rposition(|meeting| meeting.target == target);
            let values = self.get_all(region.exit.args());
            self.wait(meeting.expect("an exit is inside its target"), values);
        }
        true
    }

    pub(super) fn region(&mut self, region: &Region) {
        if self.run(region) {
            self.move_on();
        }
    }

    /// Runs a region for the invocations where a condition holds, and activates the others.
    /// Returns whether there can be any.
    fn split(&mut self, condition: &Gang, region: &Region) -> bool {
        let active = self.flow.active.clone();
        if let Some(condition) = self.uniform(condition) {
            let state = self.flow.state();
            let otherwise = self.b.branch(condition, false);
            self.region(region);
            self.b.start(otherwise);
            self.flow.restore(state);
            return true;
        }
        let opposite = self.unary(Pure::Not, Ty::Mask, condition);
        let taken = self.binary(Pure::And, &active, condition);
        let others = self.binary(Pure::And, &active, &opposite);
        self.flow.occupied = false;
        if is_cheap(&region.insts) {
            self.flow.active = taken;
            self.run(region);
            self.flow.active = others;
            return true;
        }
        self.open(None, []);
        self.flow.active = others.clone();
        self.wait(self.flow.meetings.len() - 1, Vec::new());
        self.flow.active = taken;
        self.region(region);
        let reached = self.meet().is_some();
        (self.flow.active, self.flow.occupied) = (others, false);
        reached
    }

    /// Runs a construct. Returns its results, unless nothing leaves it through its own label.
    pub(super) fn construct(
        &mut self,
        construct: &Construct,
        args: Vec<Gang>,
        results: &[Value],
    ) -> Option<Vec<Gang>> {
        let types: Vec<_> = results.iter().map(|&result| self.ty(result)).collect();
        self.open(Some((construct.label, false)), types);
        let regions = &construct.regions;
        match &construct.kind {
            Kind::Block => self.region(&regions[0]),
            Kind::If
                if self.speculation.open
                    || self.uniform(&args[0]).is_some()
                    || escapes(construct) =>
            {
                self.branch(construct, &args[0]);
            }
            Kind::If if self.b.is_lazy(args[0][0]) => {
                self.stretch(regions, |this| this.branch(construct, &args[0]))
            }
            Kind::If => self.branch(construct, &args[0]),
            Kind::Switch(cases) => {
                let reaches_default = cases.iter().zip(regions).all(|(values, region)| {
                    let mut chosen = self.constant(Ty::Mask, 0);
                    for &value in values {
                        let equal = self.with(Pure::Eq, &args[0], value.into());
                        chosen = self.binary(Pure::Or, &chosen, &equal);
                    }
                    self.split(&chosen, region)
                });
                if reaches_default {
                    self.region(&regions[cases.len()]);
                }
            }
            Kind::Loop(params) => self.repeat(construct, params, args),
        }
        self.meet()
    }

    fn branch(&mut self, construct: &Construct, condition: &Gang) {
        let (regions, uniform) = (&construct.regions, self.uniform(condition).is_some());
        let weights = [0, 1].map(|side| {
            (!is_cheap(&regions[side].insts), regions[side].exit.label() == Some(construct.label))
        });
        let usual = usize::from(weights[1] > weights[0]);
        let trivial = weights == [(false, true); 2];
        if !uniform && !trivial && self.branch_together(condition, regions, usual) {
            return;
        }
        // A cheap side goes first, since it needs no branch.
        let swap = !uniform && is_cheap(&regions[1].insts);
        let opposite = swap.then(|| self.unary(Pure::Not, Ty::Mask, condition));
        if self.split(opposite.as_ref().unwrap_or(condition), &regions[usize::from(swap)]) {
            self.region(&regions[usize::from(!swap)]);
        }
    }

    /// Translates a loop as if little changed from pass to pass, and again until that holds.
    fn repeat(&mut self, construct: &Construct, params: &[Value], args: Vec<Gang>) {
        let (before, waiting) = (self.b.current(), self.flow.waiting.clone());
        let initial: Vec<_> = [self.flow.active.clone()].into_iter().chain(args).collect();
        let arrivals: Vec<_> = self.flow.meetings.iter().map(|m| m.arrivals.len()).collect();
        let (resumptions, budget) = (self.resumptions.len(), self.speculation.budget);
        loop {
            let attempt = |this: &mut Self| this.attempt(construct, params, &initial);
            if let (Some((state, args)), failures) =
                self.optimistically(&construct.regions, attempt)
            {
                // The pass whose assumption failed is the first of the second copy.
                self.flow.restore(state);
                return self.generally(&failures, |this| this.repeat(construct, params, args));
            }
            self.speculation.budget = budget;
            self.b.resume(before);
            self.flow.waiting = waiting.clone();
            self.resumptions.truncate(resumptions);
            for (meeting, &count) in self.flow.meetings.iter_mut().zip(&arrivals) {
                meeting.arrivals.truncate(count);
            }
        }
    }

    /// Returns the state and the parameters at the top of the loop, if the guesses were right.
    fn attempt(
        &mut self,
        construct: &Construct,
        params: &[Value],
        initial: &[Gang],
    ) -> Option<(State, Vec<Gang>)> {
        let general = self.speculation.general;
        let (label, body) = (construct.label, &construct.regions[0]);
        let carried = |flow: &Flow, slot| flow.carried.get(&(label, general, slot)).copied();
        let mut forms = Vec::new();
        for (index, gang) in initial.iter().enumerate() {
            let guess = match index.checked_sub(1).map(|index| self.module.ty(params[index])) {
                None => Carry::Nothing,
                Some(ty) if ty.is_float() => Carry::Vectors,
                Some(_) => Carry::Base,
            };
            forms.push(
                self.form(&[gang], carried(&self.flow, Slot::Active(index)).unwrap_or(guess)),
            );
        }
        let meetings = 0..self.flow.meetings.len();
        let growing: Vec<_> =
            meetings.filter(|&index| carried(&self.flow, Slot::Waiting(index)).is_some()).collect();
        let with_parties = |this: &mut Self, mut gangs: Vec<Gang>| {
            let waiting = this.flow.waiting.clone();
            gangs.extend(growing.iter().flat_map(|&meeting| this.gangs_at(&waiting, meeting)));
            gangs
        };
        let gangs = with_parties(self, initial.to_vec());
        forms.extend(gangs[initial.len()..].iter().map(|gang| self.form(&[gang], Carry::Vectors)));

        let before = self.b.current();
        let phased = body.any_inst(&mut |inst| self.plan.ends_phase(inst));
        let header = self.b.block(if phased { self.grid.head } else { before }, false);
        self.jump_with(header, &forms, &gangs);
        self.b.preheaders.extend((!phased).then_some(before));
        self.b.start(header);
        let received: Vec<_> = forms.iter().map(|form| self.receive(form)).collect();
        let mut received = received.into_iter();
        self.flow.active = received.next().expect("the mask comes first");
        self.flow.occupied = true;
        self.set_all(params, received.by_ref().take(params.len()));
        for &meeting in &growing {
            let gangs = received.by_ref().take(self.flow.meetings[meeting].types.len()).collect();
            self.flow.waiting.retain(|(index, _)| *index != meeting);
            self.flow.waiting.push((meeting, Rc::new(Party { gangs, occupied: false })));
        }
        self.flow.waiting.sort_by_key(|(index, _)| *index);
        let (waiting, top) = (self.flow.waiting.clone(), (self.flow.state(), self.get_all(params)));

        let types: Vec<_> = params.iter().map(|&param| self.ty(param)).collect();
        self.open(Some((label, true)), types);
        self.region(body);
        let mut right = true;
        if let Some(next) = self.meet() {
            self.skip_if_idle();
            let next: Vec<_> = [self.flow.active.clone()].into_iter().chain(next).collect();
            for (index, (form, gang)) in forms.iter().zip(&next).enumerate() {
                if !self.suits(form, gang) {
                    let least =
                        if form.carry == Carry::Base { Carry::Bases } else { Carry::Vectors };
                    let carry = self.form(&[&initial[index], gang], least).carry;
                    self.flow.carried.insert((label, general, Slot::Active(index)), carry);
                    right = false;
                }
            }
            for &(meeting, _) in &self.flow.waiting {
                if !growing.contains(&meeting) && !same_party(&waiting, &self.flow.waiting, meeting)
                {
                    self.flow
                        .carried
                        .insert((label, general, Slot::Waiting(meeting)), Carry::Vectors);
                    right = false;
                }
            }
            if right {
                let gangs = with_parties(self, next);
                self.jump_with(header, &forms, &gangs);
            }
        }
        self.b.preheaders.pop_if(|_| !phased);
        right.then_some(top)
    }
}
