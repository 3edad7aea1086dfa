//! The intermediate representation: typed SSA over scalars, with structured control flow.
//!
//! - A [`Value`] is one scalar for one invocation. It is visible after its definition, in its own
//!   [`Region`] and those nested there; it leaves a region only through an [`Exit`]. Constants
//!   belong to no region.
//! - Memory is a [`Variable`] and a typed path. There are no pointer values and no recursion, and
//!   two variables overlap only if neither is written.
//! - Bounds checks are ordinary instructions whose result is an access's `guard`.
//! - Invocations that entered a [`Construct`] together and leave it through its own label are
//!   together again after it. That defines the active set of a convergent instruction.

mod build;
mod eval;
mod facts;
mod fold;
mod op;
mod print;
mod reshape;
mod verify;

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
pub use naga::Span;
use smallvec::SmallVec;

pub use build::{Builder, Counter};
pub use eval::{atomic_update, evaluate};
pub use facts::Facts;
pub use op::{AtomicOp, Fragment, Pure, Reduction, SubgroupOp, Type};
pub use verify::verify;

use crate::{Interface, Layout, Math, Scalar, SourceMap};

/// The lanes of a subgroup, on every device. A lane is the local index modulo this.
pub const SUBGROUP_SIZE: u32 = 32;

/// The alignment of the value block and of every variable that a back end allocates.
pub const VARIABLE_ALIGN: u32 = 32;

/// An SSA value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// The name of a [`Construct`] or of a function's body, as the target of an [`Exit`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(u32);
entity_impl!(Label, "L");

/// A [`Variable`] of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var, "m");

/// A [`Function`] of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Func(u32);
entity_impl!(Func, "f");

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A value's type and, for a constant, its bits, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueData {
    /// The type.
    pub ty: Type,
    /// The bits of a constant.
    pub constant: Option<u64>,
}

/// Where a variable lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Space {
    /// The launch's buffer of this slot.
    Buffer {
        /// The buffer's position in the launch.
        slot: u32,
        /// If not, nothing changes it during the launch.
        writable: bool,
        /// `@coherent` or `@volatile`: plain accesses must reach memory that all workgroups see.
        coherent: bool,
    },
    /// The launch's value block, from this byte offset. Read-only.
    Values(u32),
    /// A table of these bytes. Read-only.
    Constant(Arc<[u8]>),
    /// One copy for each workgroup, with any contents until it is written or cleared.
    Workgroup,
    /// One copy for each invocation, with any contents until it is written or cleared. WGSL's
    /// function variables are private too, which works as there is no recursion.
    Private,
}

impl Space {
    /// Whether the contents stay the same for a whole launch.
    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Buffer { writable: false, .. } | Self::Values(_) | Self::Constant(_))
    }
}

/// A root of addresses.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The name in WGSL, for messages only.
    pub name: String,
    /// Where it lives.
    pub space: Space,
    /// Its type.
    pub layout: Arc<Layout>,
    /// Its declaration.
    pub span: Span,
}

/// One step from a type to a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A member of a struct.
    Field(u32),
    /// An element of an array, column of a matrix or component of a vector. The index is an
    /// unsigned `I32` or `I64`.
    Index(Value),
}

/// A scalar, atomic or vector in memory. A vector is accessed whole, one value a component.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The root.
    pub var: Var,
    /// The way from the root.
    pub path: SmallVec<[Step; 2]>,
    /// A `Bool`. Where it is false nothing is touched and results are zero; where it is true or
    /// absent, every index of an active invocation is in bounds.
    pub guard: Option<Value>,
}

/// An [`Access`] in bytes: `offset` plus each index times its stride.
#[derive(Clone, Debug)]
pub struct Linear {
    /// The part that is constant.
    pub offset: u64,
    /// The indices that are not constant, each with its stride.
    pub terms: SmallVec<[(Value, u32); 2]>,
    /// The type of each component.
    pub scalar: Scalar,
    /// The number of components. The address is aligned to their size, rounded up to a power of two.
    pub count: u32,
    /// Whether the type is `atomic`, which makes loads and stores relaxed atomic ones.
    pub atomic: bool,
}

/// What an instruction does. Operands other than those of an [`Access`] are in [`Inst::args`].
#[derive(Clone, Debug)]
pub enum Op {
    /// Computes one result from the arguments alone. It never traps.
    Pure(Pure),
    /// Reads one result a component. Narrow storage arrives as its bits, zero-extended.
    Load(Access),
    /// Writes one argument a component. Narrow storage takes the low bits.
    Store(Access),
    /// A relaxed read-modify-write, whose result is the old value.
    Atomic(Access, AtomicOp),
    /// Zeroes a private variable, or, with a barrier after it and run by every invocation, a
    /// workgroup variable.
    Clear(Var),
    /// Waits for the workgroup, and orders its accesses to workgroup memory and storage.
    Barrier,
    /// Orders this invocation's accesses to storage for the whole device.
    Fence,
    /// Involves the active lanes of the subgroup.
    Subgroup(SubgroupOp),
    /// Loads a 16 x 16 `f16` [`Fragment`] that is wholly in bounds from workgroup memory, with a
    /// whole subgroup. The access is to its first element, and the argument is the number of
    /// elements between rows (columns, if not row-major). Both are multiples of 16 bytes.
    /// Only a target whose matrix units take such fragments gets this instruction.
    LoadTile {
        /// The first element.
        access: Access,
        /// Which elements each lane gets.
        fragment: Fragment,
        /// Whether a row's elements are adjacent.
        row_major: bool,
    },
    /// Runs a function, which has no barrier or subgroup operation.
    Call(Func),
    /// Nested control flow; the results are what an [`Exit::Break`] to its label carries.
    Construct(Box<Construct>),
}

/// How a [`Construct`] chooses a region.
#[derive(Clone, Debug)]
pub enum Kind {
    /// Runs its one region.
    Block,
    /// Runs the first region if its `Bool` argument is true, otherwise the second.
    If,
    /// Runs the region whose list has its `I32` argument, otherwise one more region at the end.
    Switch(Vec<Vec<u32>>),
    /// Runs its one region with these parameters set to the arguments, and again at each
    /// [`Exit::Continue`].
    Loop(Values),
}

/// A block, branch or loop.
#[derive(Clone, Debug)]
pub struct Construct {
    /// What exits call it.
    pub label: Label,
    /// How it chooses a region.
    pub kind: Kind,
    /// Its regions.
    pub regions: Vec<Region>,
}

/// An instruction.
#[derive(Clone, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// Its operands.
    pub args: Values,
    /// The values that it defines.
    pub results: Values,
    /// The user's source that it came from.
    pub span: Span,
}

/// How a region ends. The label is that of any construct around it, or of the function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// Leaves the construct, or returns from the function, with these results.
    Break(Label, Values),
    /// Repeats the loop with these parameters.
    Continue(Label, Values),
    /// No invocation gets here: the last instruction is a construct that nothing breaks to.
    #[default]
    Unreachable,
}

/// Instructions that run in order, and their exit.
#[derive(Clone, Debug, Default)]
pub struct Region {
    /// The instructions.
    pub insts: Vec<Inst>,
    /// What follows them.
    pub exit: Exit,
}

/// A function of scalars. It may use any variable of the module.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name in WGSL, for messages only.
    pub name: String,
    /// The parameters.
    pub params: Values,
    /// The types of the results.
    pub results: Vec<Type>,
    /// Breaking to this label returns.
    pub label: Label,
    /// The body.
    pub body: Region,
}

/// One kernel.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// What it expects of a launch.
    pub interface: Interface,
    /// The arithmetic mode.
    pub math: Math,
    /// Whether constant folding must leave f32 subnormals to the device.
    pub flushes_subnormals: bool,
    /// Whether a runtime array may have 2^31 elements or more.
    pub wide_lengths: bool,
    /// Whether faster code is worth a longer compilation.
    pub thorough: bool,
    /// The variables. Passes leave those that fall out of use; see [`Module::used_variables`].
    pub variables: PrimaryMap<Var, Variable>,
    /// Each function follows those that it calls; the last is the entry point.
    pub functions: PrimaryMap<Func, Function>,
    /// The values of all functions. Only constants are shared between functions.
    pub values: PrimaryMap<Value, ValueData>,
    /// Every label's index is below this.
    pub label_count: u32,
    /// Turns spans into files and lines.
    pub sources: Arc<SourceMap>,
}

impl Module {
    /// The entry point, which has no parameters or results.
    pub fn entry(&self) -> &Function {
        self.functions.values().next_back().expect("a module has an entry point")
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The bits of a value that is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        self.values[value].constant
    }

    /// The invocations in a workgroup.
    pub fn invocations(&self) -> u32 {
        self.interface.workgroup_size.iter().product()
    }

    /// Calls `visit` on every instruction, outer ones first.
    pub fn for_each_inst<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        self.functions.values().for_each(|function| function.body.for_each_inst(visit));
    }

    /// Whether `test` holds for any instruction.
    pub fn any_inst(&self, mut test: impl FnMut(&Inst) -> bool) -> bool {
        self.functions.values().any(|function| function.body.any_inst(&mut test))
    }

    /// The variables that some instruction touches, in order.
    pub fn used_variables(&self) -> Vec<Var> {
        let mut used = std::collections::BTreeSet::new();
        self.for_each_inst(&mut |inst| used.extend(inst.op.var()));
        used.into_iter().collect()
    }

    /// Packs the used variables of one space: each one's offset, and the size of them all.
    pub fn pack(&self, space: &Space) -> (Vec<(Var, u64)>, u64) {
        let mut end = 0;
        let placed = (self.used_variables().into_iter())
            .filter(|&var| self.variables[var].space == *space)
            .map(|var| {
                let offset = end;
                let size = u64::from(self.variables[var].layout.size());
                end += size.next_multiple_of(VARIABLE_ALIGN.into());
                (var, offset)
            })
            .collect();
        (placed, end)
    }

    /// The type at the end of a path.
    pub fn layout_at(&self, var: Var, path: &[Step]) -> &Layout {
        path.iter().fold(&*self.variables[var].layout, |layout, step| match *step {
            Step::Field(index) => &layout.fields()[index as usize].layout,
            Step::Index(_) => layout.elements().expect("a path follows its variable's type").0,
        })
    }

    /// Whether a constant index of an access is past the end of a type of fixed size.
    pub fn is_out_of_range(&self, access: &Access) -> bool {
        access.path.iter().enumerate().any(|(position, step)| {
            let Step::Index(index) = *step else { return false };
            let len = || self.layout_at(access.var, &access.path[..position]).elements()?.2;
            self.constant(index).is_some_and(|index| len().is_some_and(|len| index >= len.into()))
        })
    }

    /// An access in bytes from the start of its variable.
    pub fn linear(&self, access: &Access) -> Linear {
        let mut layout = &*self.variables[access.var].layout;
        let (mut offset, mut terms) = (0u64, SmallVec::new());
        for step in &access.path {
            match *step {
                Step::Field(index) => {
                    let field = &layout.fields()[index as usize];
                    offset = offset.wrapping_add(field.offset.into());
                    layout = &field.layout;
                }
                Step::Index(index) => {
                    let (element, stride, _) =
                        layout.elements().expect("a path follows its variable's type");
                    match self.constant(index) {
                        Some(index) => {
                            offset = offset.wrapping_add(index.wrapping_mul(stride.into()));
                        }
                        None => terms.push((index, stride)),
                    }
                    layout = element;
                }
            }
        }
        let scalar = layout.scalar().expect("an access ends at a scalar or vector");
        let atomic = matches!(layout, Layout::Atomic(_));
        Linear { offset, terms, scalar, count: layout.scalar_count(), atomic }
    }
}

impl Access {
    /// A whole variable, with no guard.
    pub fn root(var: Var) -> Self {
        Self { var, path: SmallVec::new(), guard: None }
    }

    /// This access, one step further.
    pub fn then(&self, step: Step) -> Self {
        let mut next = self.clone();
        next.path.push(step);
        next
    }

    /// The indices, then the guard.
    pub fn operands(&self) -> impl Iterator<Item = Value> + '_ {
        let indices = self.path.iter().filter_map(|step| match step {
            Step::Index(index) => Some(*index),
            Step::Field(_) => None,
        });
        indices.chain(self.guard)
    }

    /// Replaces each index and the guard.
    pub fn map_operands(&mut self, map: &mut impl FnMut(Value) -> Value) {
        for step in &mut self.path {
            if let Step::Index(index) = step {
                *index = map(*index);
            }
        }
        self.guard = self.guard.map(map);
    }
}

impl Op {
    /// The access of an instruction that has one.
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Load(access)
            | Self::Store(access)
            | Self::Atomic(access, _)
            | Self::LoadTile { access, .. } => Some(access),
            _ => None,
        }
    }

    /// The access of an instruction that has one, to change.
    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Self::Load(access)
            | Self::Store(access)
            | Self::Atomic(access, _)
            | Self::LoadTile { access, .. } => Some(access),
            _ => None,
        }
    }

    /// The variable that this instruction itself touches.
    pub fn var(&self) -> Option<Var> {
        match self {
            Self::Clear(var) => Some(*var),
            _ => self.access().map(|access| access.var),
        }
    }

    /// Whether it involves other invocations, and so must never move or merge.
    pub fn is_convergent(&self) -> bool {
        matches!(self, Self::Barrier | Self::Subgroup(_) | Self::LoadTile { .. })
    }
}

impl Inst {
    /// Every value that the instruction reads, leaving out what its regions read.
    pub fn operands(&self) -> impl Iterator<Item = Value> + '_ {
        self.args.iter().copied().chain(self.op.access().into_iter().flat_map(Access::operands))
    }

    /// Replaces each of those values.
    pub fn map_operands(&mut self, map: &mut impl FnMut(Value) -> Value) {
        self.args.iter_mut().for_each(|arg| *arg = map(*arg));
        if let Some(access) = self.op.access_mut() {
            access.map_operands(map);
        }
    }

    /// The regions of a construct; nothing for any other instruction.
    pub fn regions(&self) -> &[Region] {
        match &self.op {
            Op::Construct(construct) => &construct.regions,
            _ => &[],
        }
    }
}

impl Construct {
    /// The parameters of a loop; nothing for any other construct.
    pub fn params(&self) -> &[Value] {
        match &self.kind {
            Kind::Loop(params) => params,
            _ => &[],
        }
    }
}

impl Exit {
    /// 1 for a continue and otherwise 0, to index what is kept for both.
    pub fn side(&self) -> usize {
        matches!(self, Self::Continue(..)).into()
    }

    /// The construct that it leaves or repeats.
    pub fn label(&self) -> Option<Label> {
        match self {
            Self::Break(label, _) | Self::Continue(label, _) => Some(*label),
            Self::Unreachable => None,
        }
    }

    /// The values that it carries.
    pub fn args(&self) -> &[Value] {
        match self {
            Self::Break(_, args) | Self::Continue(_, args) => args,
            Self::Unreachable => &[],
        }
    }
}

impl Region {
    /// Calls `visit` on every instruction here and in nested regions, outer ones first.
    pub fn for_each_inst<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        for inst in &self.insts {
            visit(inst);
            inst.regions().iter().for_each(|region| region.for_each_inst(visit));
        }
    }

    /// The same, for changing them.
    pub fn for_each_inst_mut(&mut self, visit: &mut impl FnMut(&mut Inst)) {
        for inst in &mut self.insts {
            visit(inst);
            if let Op::Construct(construct) = &mut inst.op {
                construct.regions.iter_mut().for_each(|region| region.for_each_inst_mut(visit));
            }
        }
    }

    /// Calls `visit` on the exit of every nested region, then on this one's.
    pub fn for_each_exit<'a>(&'a self, visit: &mut impl FnMut(&'a Exit)) {
        self.insts.iter().flat_map(Inst::regions).for_each(|region| region.for_each_exit(visit));
        visit(&self.exit);
    }

    /// Whether `test` holds for an instruction here or in a nested region.
    pub fn any_inst(&self, test: &mut impl FnMut(&Inst) -> bool) -> bool {
        (self.insts.iter())
            .any(|inst| test(inst) || inst.regions().iter().any(|region| region.any_inst(test)))
    }
}
