//! The loops over workgroups and their gangs, and the two things that interrupt a gang.
//!
//! At a barrier a gang notes in its frame where it got to, and the next gang runs; so barriers may
//! be anywhere, even where gangs disagree. A call likewise notes where to return, and jumps.

use std::mem::offset_of;

use super::{Gang, Vectoriser};
use crate::cpu::Range;
use crate::cpu::lanes::{Block, Builder, Ty, Val};
use crate::cpu::plan::Plan;
use crate::ir::{Func, Pure};

/// Where a frame holds the index of the place at which its gang carries on.
const RESUME_AT: usize = 0;
const STARTING: u64 = 0;
const FINISHED: u64 = 1;

pub(super) struct Position {
    /// The head of the loop over workgroups, and the first workgroup of this step along x.
    groups: (Block, Val),
    /// The head of the loop over gangs.
    pub head: Block,
    /// The local index of the gang's first lane; for gangs that span workgroups, their row.
    pub gang: Val,
    /// The same, from the start of the line.
    counter: Val,
    first_frame: Val,
    /// Whether an earlier gang of this round stopped at a barrier.
    unfinished: Val,
    /// Where a gang goes when it stops, with whether another round is needed.
    next: Block,
}

impl Position {
    pub fn open(b: &mut Builder, plan: &Plan, scratch: Val, frame_size: Val) -> Self {
        let first = b.fixed(Ty::I32, scratch, offset_of!(Range, first));
        let first_frame = b.with(Pure::Add, scratch, plan.frames as u64);
        let line = b.fixed(Ty::I32, scratch, offset_of!(Range, line));
        let line_start = b.with(
            Pure::Mul,
            line,
            if plan.lines > 1 { plan.gangs * plan.gang_step() } else { 0 }.into(),
        );
        let (groups, group) = b.open_loop(&[first]);
        b.assume_multiple(group[0], plan.group_step);
        if plan.barriers {
            let (mut frame, starting) = (first_frame, b.int(Ty::I32, STARTING));
            for _ in 0..plan.gangs {
                b.write(frame, RESUME_AT, starting);
                frame = b.binary(Pure::Add, frame, frame_size);
            }
        }
        let initial = [b.int(Ty::I32, 0), first_frame, b.int(Ty::Bool, 0)];
        let (head, params) = b.open_loop(&initial);
        b.assume_multiple(params[0], plan.gang_step());
        // A parameter even where gangs share one frame, so that no reload leaves this loop.
        b.frame = params[1];
        let next = b.block(head, false);
        let counter = if plan.gangs == 1 { initial[0] } else { params[0] };
        let gang = b.binary(Pure::Add, line_start, counter);
        Self {
            groups: (groups, group[0]),
            head,
            gang,
            counter,
            first_frame,
            unfinished: params[2],
            next,
        }
    }
}

impl Vectoriser<'_> {
    pub(super) fn kernel(&mut self, frame_size: Val) {
        let (head, next) = (self.grid.head, self.grid.next);
        let unfinished = self.b.param(next, Ty::Bool);
        let start = self.b.block(head, false);
        self.b.start(start);
        let active = self.existing();
        if self.body(self.module.entry(), active).is_some() {
            if self.plan.barriers {
                let finished = self.b.int(Ty::I32, FINISHED);
                self.b.write(self.b.frame, RESUME_AT, finished);
            }
            self.b.jump(next, &[self.grid.unfinished]);
        }
        self.module.functions.keys().rev().for_each(|function| self.function(function));

        let mark = self.b.order.len();
        self.b.resume(head);
        let mut targets = vec![(start, Vec::new())];
        if self.plan.barriers {
            targets.push((next, vec![self.grid.unfinished]));
            targets.extend(self.resumptions_of(None).map(|block| (block, Vec::new())));
        }
        let index = self.b.read(Ty::I32, self.b.frame, RESUME_AT);
        self.dispatch(index, 0, &targets);
        self.b.move_behind(head, mark);

        self.b.start(next);
        self.next_gang(unfinished, frame_size);
        let left = self.groups_left();
        let (step, (groups, group)) =
            (self.b.int(Ty::I32, self.plan.group_step.into()), self.grid.groups);
        let (more, group) =
            (self.b.binary(Pure::ULt, step, left), self.b.binary(Pure::Add, group, step));
        self.b.close_loop(groups, more, &[group]);
    }

    fn next_gang(&mut self, unfinished: Val, frame_size: Val) {
        let (b, plan, head) = (&mut self.b, self.plan, self.grid.head);
        if plan.gangs > 1 {
            let gang = b.with(Pure::Add, self.grid.counter, plan.gang_step().into());
            let more = b.with(Pure::ULt, gang, (plan.gangs * plan.gang_step()).into());
            let after = b.branch(more, false);
            let frame =
                if plan.barriers { b.binary(Pure::Add, b.frame, frame_size) } else { b.frame };
            b.jump(head, &[gang, frame, unfinished]);
            b.start(after);
        }
        if plan.barriers {
            let again = [b.int(Ty::I32, 0), self.grid.first_frame, b.int(Ty::Bool, 0)];
            b.close_loop(head, unfinished, &again);
        } else {
            b.preheaders.pop();
        }
    }

    fn groups_left(&mut self) -> Val {
        let end = self.b.fixed(Ty::I32, self.scratch, offset_of!(Range, end));
        self.b.binary(Pure::Sub, end, self.grid.groups.1)
    }

    /// The lanes of the gang that stand for an invocation.
    fn existing(&mut self) -> Gang {
        let (width, count) = (self.plan.width() as u64, u64::from(self.module.invocations()));
        if self.plan.spans_groups {
            let row = u64::from(self.module.interface.workgroup_size[0]);
            let step = u64::from(self.plan.group_step);
            let whole = self.by_lane(Ty::Mask, |lane| (lane / row < step).into());
            let (group, left) = (self.by_lane(Ty::V32, |lane| lane / row), self.groups_left());
            let left = self.splat(left);
            let inside = self.binary(Pure::ULt, &group, &left);
            self.binary(Pure::And, &inside, &whole)
        } else if count.is_multiple_of(width) {
            self.constant(Ty::Mask, 1)
        } else {
            let index = self.position(Pure::LocalIndex);
            self.with(Pure::ULt, &index, count)
        }
    }

    pub(super) fn position(&mut self, op: Pure) -> Gang {
        let size = self.module.interface.workgroup_size.map(u64::from);
        let (spans, width) = (self.plan.spans_groups, self.plan.width() as u64);
        let field = |this: &mut Self, offset: usize, axis: u8| {
            this.b.fixed(Ty::I32, this.scratch, offset + 4 * usize::from(axis))
        };
        // The part that is the same in every lane, and the run after which the rest repeats.
        let (base, run) = match op {
            Pure::GroupId(0) => {
                let group = self.splat(self.grid.groups.1);
                let offsets = self.by_lane(Ty::V32, |lane| if spans { lane / size[0] } else { 0 });
                return self.binary(Pure::Add, &group, &offsets);
            }
            Pure::GroupId(axis) => (field(self, offset_of!(Range, row), axis - 1), 1),
            Pure::GroupCount(axis) => (field(self, offset_of!(Range, counts), axis), 1),
            Pure::LocalId(axis) if size[usize::from(axis)] == 1 => {
                return self.constant(Ty::V32, 0);
            }
            Pure::LocalId(0) if spans => return self.by_lane(Ty::V32, |lane| lane % size[0]),
            Pure::LocalId(axis) => {
                let axis = usize::from(axis);
                let below: u64 = size[..axis].iter().product();
                let in_one_row = spans || size[0].is_multiple_of(width);
                let (index, below) = match (spans, in_one_row) {
                    (true, _) => (self.splat(self.grid.gang), below / size[0]),
                    (_, true) => (self.splat(self.grid.gang), below),
                    _ => (self.position(Pure::LocalIndex), below),
                };
                let (below, length) =
                    (self.constant(Ty::V32, below), self.constant(Ty::V32, size[axis]));
                let mut id = self.divide(&index, &below);
                if size[axis + 1..].iter().any(|&size| size > 1) {
                    id = self.remainder(&id, &length);
                }
                let along =
                    self.by_lane(Ty::V32, |lane| if in_one_row && axis == 0 { lane } else { 0 });
                return self.binary(Pure::Add, &id, &along);
            }
            _ if spans => (self.b.with(Pure::Mul, self.grid.gang, size[0]), size[0]),
            _ => (self.grid.gang, width),
        };
        let (base, offsets) = (self.splat(base), self.by_lane(Ty::V32, |lane| lane % run));
        self.binary(Pure::Add, &base, &offsets)
    }

    fn resumptions_of(&self, callee: Option<Func>) -> impl Iterator<Item = Block> + '_ {
        self.resumptions.iter().filter(move |(of, _)| *of == callee).map(|(_, block)| *block)
    }

    /// Jumps to the target with this index, where the first has the index `first`.
    fn dispatch(&mut self, index: Val, first: usize, targets: &[(Block, Vec<Val>)]) {
        if let [(target, args)] = targets {
            return self.b.jump(*target, args);
        }
        let (low, high) = targets.split_at(targets.len() / 2);
        let is_low = self.b.with(Pure::ULt, index, (first + low.len()) as u64);
        let otherwise = self.b.branch(is_low, false);
        self.dispatch(index, first, low);
        self.b.start(otherwise);
        self.dispatch(index, first + low.len(), high);
    }

    /// Notes where to carry on, and jumps. Continues there, in a new phase.
    fn suspend(&mut self, callee: Option<Func>, target: Block, args: &[Val]) -> Block {
        let (slot, first) = callee.map_or((RESUME_AT, FINISHED + 1), |f| (Plan::return_slot(f), 0));
        let index = self.b.int(Ty::I32, first + self.resumptions_of(callee).count() as u64);
        self.b.write(self.b.frame, slot, index);
        self.b.jump(target, args);
        let after = self.b.block(self.grid.head, false);
        self.resumptions.push((callee, after));
        self.b.start(after);
        after
    }

    pub(super) fn barrier(&mut self) {
        // The first gang zeroes workgroup memory before any other starts.
        if self.plan.barriers && self.has_started {
            let unfinished = self.b.int(Ty::Bool, 1);
            self.suspend(None, self.grid.next, &[unfinished]);
        }
    }

    pub(super) fn call(&mut self, callee: Func, args: &[Gang]) -> Vec<Gang> {
        let entry =
            *self.callees.entry(callee).or_insert_with(|| self.b.block(self.grid.head, false));
        let args: Vec<_> = self.flow.active.iter().chain(args.iter().flatten()).copied().collect();
        let after = self.suspend(Some(callee), entry, &args);
        let types = &self.module.functions[callee].results;
        types.iter().map(|&ty| self.each(|b, _| b.param(after, Ty::holding(ty)))).collect()
    }

    /// Translates a function, once all its callers have been.
    fn function(&mut self, callee: Func) {
        let returns: Vec<_> = self.resumptions_of(Some(callee)).collect();
        let Some(&entry) = self.callees.get(&callee).filter(|_| !returns.is_empty()) else {
            return;
        };
        let function = &self.module.functions[callee];
        self.b.start(entry);
        let active = self.each(|b, _| b.param(entry, Ty::Mask));
        for &param in &function.params {
            let ty = self.ty(param);
            self.values[param] = self.each(|b, _| b.param(entry, ty));
        }
        if let Some(results) = self.body(function, active) {
            let results: Vec<_> = results.into_iter().flatten().collect();
            let targets: Vec<_> =
                returns.into_iter().map(|block| (block, results.clone())).collect();
            let index = self.b.read(Ty::I32, self.b.frame, Plan::return_slot(callee));
            self.dispatch(index, 0, &targets);
        }
    }
}
