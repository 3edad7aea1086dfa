//! One subgroup, whose lanes run in lockstep under a mask.

use std::ops::Range;

use super::code::{Code, Move, Reg, Step, Test};
use super::findings::{FindingKind, coordinates};
use super::lanes::{Active, LANES, Lanes, those};
use super::launch::Launch;
use crate::ir::{Pure, Span, SubgroupOp};

/// How many calls and passes of loops a subgroup makes before the next gets its turn.
const SLICE: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    /// At a workgroup barrier.
    Waiting,
    Done,
}

/// A loop whose last pass changed nothing, and so repeats for as long as memory stays the same.
#[derive(Clone, Copy)]
pub struct Stuck {
    pub version: u64,
    pub span: Span,
    pub local: usize,
}

/// The state of one construct.
#[derive(Clone, Copy, Default)]
struct Frame {
    /// The lanes that are yet to take a region.
    waiting: u32,
    /// The lanes that took the last one.
    taken: u32,
    left: u32,
    /// The version of memory when they took it, and whether a steering parameter has changed since.
    version: u64,
    steered: bool,
    /// The step after a function's call.
    resume: usize,
}

pub struct Subgroup {
    /// The local indices of its lanes.
    locals: Range<usize>,
    regs: Vec<Lanes>,
    frames: Vec<Frame>,
    /// The sources of a simultaneous copy.
    staged: Vec<Lanes>,
    next: usize,
    mask: u32,
    pub state: State,
    pub stuck: Option<Stuck>,
}

impl Subgroup {
    pub fn new(code: &Code, locals: Range<usize>) -> Self {
        let mut regs = vec![[0; LANES]; code.registers];
        for &(reg, bits) in &code.constants {
            regs[reg] = [bits; LANES];
        }
        let frames = vec![Frame::default(); code.constructs];
        let (staged, state) = (Vec::new(), State::Done);
        Self { locals, regs, frames, staged, next: 0, mask: 0, state, stuck: None }
    }

    fn all_lanes(&self) -> u32 {
        u32::MAX >> (LANES - self.locals.len())
    }

    pub fn restart(&mut self, code: &Code) {
        (self.next, self.mask) = (code.start, self.all_lanes());
        (self.state, self.stuck) = (State::Running, None);
    }

    fn first_of(&self, mask: u32) -> usize {
        self.locals.start + mask.trailing_zeros() as usize % LANES
    }

    /// Where it has paused, and the first of the invocations that are there.
    pub fn place(&self, code: &Code) -> (Span, usize) {
        (code.spans[self.next.saturating_sub(1)], self.first_of(self.mask))
    }

    /// The first of its invocations that is not at the barrier where `other` waits.
    pub fn first_absent_from(&self, other: &Self) -> Option<usize> {
        let here = self.state == State::Waiting && self.next == other.next;
        let absent = self.all_lanes() & if here { !self.mask } else { u32::MAX };
        (absent != 0).then(|| self.first_of(absent))
    }

    /// Copies for the active lanes, and returns whether a steering parameter changed.
    fn copy(&mut self, moves: &[Move]) -> bool {
        self.staged.clear();
        self.staged.extend(moves.iter().map(|copy| self.regs[copy.from]));
        let mut steered = false;
        for (copy, from) in moves.iter().zip(&self.staged) {
            let to = &mut self.regs[copy.to];
            steered = steered || copy.steers && Active(self.mask).any(|at| to[at] != from[at]);
            if self.mask == u32::MAX {
                *to = *from;
            } else {
                Active(self.mask).for_each(|lane| to[lane] = from[lane]);
            }
        }
        steered
    }

    fn position(&mut self, launch: &Launch, op: Pure, result: Reg) {
        let (shape, first) = (launch.shape, self.locals.start);
        let each = |id: &dyn Fn(usize) -> usize| std::array::from_fn(|at| id(first + at) as u64);
        self.regs[result] = match op {
            Pure::LocalId(axis) if shape.size[1..] != [1, 1] || axis != 0 => {
                each(&|local| coordinates(local, shape.size)[axis as usize])
            }
            Pure::GroupId(axis) => {
                [coordinates(launch.workgroup, shape.groups)[axis as usize] as u64; LANES]
            }
            Pure::GroupCount(axis) => [shape.groups[axis as usize].into(); LANES],
            _ => each(&|local| local),
        };
    }

    fn report(&self, launch: &mut Launch, kind: FindingKind, mask: u32, what: &str) {
        let who = || launch.shape.invocation(launch.workgroup, self.first_of(mask));
        let span = launch.code.spans[self.next - 1];
        launch.log.add(kind, [span; 2], || format!("{} {what}", who()));
    }

    /// Runs to the end, to a barrier, or until it is another subgroup's turn.
    pub fn run(&mut self, launch: &mut Launch) {
        let code = launch.code;
        let mut turns = 0;
        while let Some(step) = code.steps.get(self.next) {
            self.next += 1;
            launch.steps += 1;
            match step {
                Step::Pure(operation) => {
                    operation.run(&mut self.regs, self.mask);
                    if !launch.met_subnormal {
                        let lanes = operation.subnormals(&self.regs, self.mask);
                        if lanes != 0 {
                            launch.met_subnormal = true;
                            let what = "computes with an f32 subnormal, which Apple GPUs flush";
                            self.report(launch, FindingKind::Note, lanes, what);
                        }
                    }
                }
                &Step::Position(op, result) => self.position(launch, op, result),
                &Step::Access(site) => {
                    launch.access(site, &mut self.regs, self.locals.start, self.mask);
                }
                &Step::Clear(var) => launch.clear(var, self.locals.start, self.mask),
                Step::Barrier => {
                    self.state = State::Waiting;
                    return;
                }
                Step::Fence => launch.order.fence(self.locals.clone(), self.mask),
                Step::Subgroup(collective) if collective.op == SubgroupOp::Barrier => {
                    launch.order.subgroup_barrier(self.locals.clone(), self.mask);
                }
                Step::Subgroup(collective) => {
                    collective.run(&mut self.regs, self.mask);
                    launch.order.exchange(self.locals.clone(), self.mask);
                }
                Step::Copy(moves) => drop(self.copy(moves)),
                &Step::Enter(construct) => {
                    self.frames[construct] = Frame { waiting: self.mask, ..Frame::default() };
                }
                Step::Take { construct, test, skip } => {
                    let frame = &mut self.frames[*construct];
                    self.mask = match test {
                        Test::True(reg) => those(frame.waiting, |lane| self.regs[*reg][lane] != 0),
                        Test::OneOf(reg, cases) => those(frame.waiting, |lane| {
                            cases.contains(&(self.regs[*reg][lane] as u32))
                        }),
                        Test::Rest => frame.waiting,
                    };
                    frame.waiting &= !self.mask;
                    (frame.taken, frame.version, frame.steered) =
                        (self.mask, launch.version, false);
                    if self.mask == 0 {
                        self.next = *skip;
                    }
                }
                Step::Break(construct, moves) => {
                    self.copy(moves);
                    self.frames[*construct].left |= self.mask;
                }
                Step::Continue(construct, moves) => {
                    self.frames[*construct].steered |= self.copy(moves);
                    self.frames[*construct].waiting |= self.mask;
                }
                &Step::Repeat { construct, start } => {
                    let Frame { waiting, taken, version, steered, .. } = self.frames[construct];
                    if waiting == 0 {
                        continue;
                    }
                    let stuck = waiting == taken && !steered && version == launch.version;
                    if stuck {
                        let (span, local) = (code.spans[self.next - 1], self.first_of(waiting));
                        self.stuck = Some(Stuck { version, span, local });
                    }
                    (self.next, self.mask) = (start, waiting);
                    turns += 1;
                    if stuck || turns == SLICE {
                        return;
                    }
                }
                &Step::Join { construct, skip } => {
                    self.mask = self.frames[construct].left;
                    if self.mask == 0 {
                        self.next = skip;
                    }
                }
                &Step::Call { construct, start } => {
                    let (taken, resume) = (self.mask, self.next);
                    self.frames[construct] = Frame { taken, resume, ..Frame::default() };
                    self.next = start;
                    turns += 1;
                    if turns == SLICE {
                        return;
                    }
                }
                &Step::Return(construct) => {
                    Frame { taken: self.mask, resume: self.next, .. } = self.frames[construct];
                }
                Step::Unreachable => {
                    let what = "reaches code that is marked unreachable";
                    self.report(launch, FindingKind::Internal, self.mask, what);
                }
            }
        }
        self.state = State::Done;
    }
}
