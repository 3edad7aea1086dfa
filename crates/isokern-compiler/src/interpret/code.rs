//! A module as one flat list of steps over registers.
//!
//! A construct keeps two masks: the lanes that have yet to take one of its regions (or to repeat
//! it), and those that have left it. There is no recursion, so neither masks nor registers need a
//! stack.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::lanes::Operation;
use crate::ir::{AtomicOp, Fragment, Pure, Span, SubgroupOp, Type, Var, Variable};
use crate::{Interface, SourceMap};

/// A register, which holds a value for each lane.
pub type Reg = usize;
pub type Regs = SmallVec<[Reg; 2]>;

#[derive(Debug, Default)]
pub struct Code {
    pub interface: Interface,
    pub variables: PrimaryMap<Var, Variable>,
    /// Each variable's offset in workgroup or private memory, by index.
    pub offsets: Vec<usize>,
    pub workgroup_bytes: usize,
    pub private_bytes: usize,
    pub sources: Arc<SourceMap>,
    pub steps: Vec<Step>,
    /// The source of each step.
    pub spans: Vec<Span>,
    pub sites: Vec<Site>,
    /// The entry point's first step. It ends with the list.
    pub start: usize,
    pub registers: usize,
    pub constants: Vec<(Reg, u64)>,
    pub constructs: usize,
}

impl Code {
    pub fn invocations(&self) -> usize {
        self.interface.workgroup_size.iter().product::<u32>() as usize
    }
}

/// One register of a simultaneous copy.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: Reg,
    pub to: Reg,
    /// Whether `to` is a loop's parameter that can affect what the loop does.
    pub steers: bool,
}

/// Which of a construct's waiting lanes take a region.
#[derive(Debug)]
pub enum Test {
    True(Reg),
    OneOf(Reg, Box<[u32]>),
    Rest,
}

#[derive(Debug)]
pub enum Step {
    Pure(Operation),
    Position(Pure, Reg),
    /// An index into [`Code::sites`].
    Access(usize),
    Clear(Var),
    Barrier,
    Fence,
    Subgroup(Box<Collective>),
    Copy(Box<[Move]>),
    /// Makes the active lanes wait at a construct.
    Enter(usize),
    /// Activates the waiting lanes that pass the test, or jumps if there are none.
    Take {
        construct: usize,
        test: Test,
        skip: usize,
    },
    Break(usize, Box<[Move]>),
    Continue(usize, Box<[Move]>),
    /// Jumps back to a loop's `Take` if some lane has continued.
    Repeat {
        construct: usize,
        start: usize,
    },
    /// Activates the lanes that left the construct, or jumps past the region around it if none did.
    Join {
        construct: usize,
        skip: usize,
    },
    /// Jumps to a function, whose body is this construct.
    Call {
        construct: usize,
        start: usize,
    },
    Return(usize),
    Unreachable,
}

/// A subgroup operation, with the types of its first argument and result.
#[derive(Debug)]
pub struct Collective {
    pub op: SubgroupOp,
    pub from: Type,
    pub to: Type,
    pub args: Regs,
    pub results: Regs,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Load,
    Store,
    Update(AtomicOp),
    LoadTile { fragment: Fragment, row_major: bool },
}

/// One step of an access's path.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Field(u32),
    Index(Reg, Type),
}

/// An instruction that accesses memory.
#[derive(Debug)]
pub struct Site {
    pub action: Action,
    pub var: Var,
    pub path: Box<[Part]>,
    pub guard: Option<Reg>,
    pub offset: u64,
    pub terms: SmallVec<[(Reg, u32); 2]>,
    /// The type of a component as a value, and its bytes in memory.
    pub ty: Type,
    pub size: usize,
    pub atomic: bool,
    pub args: Regs,
    pub results: Regs,
    pub span: Span,
}
