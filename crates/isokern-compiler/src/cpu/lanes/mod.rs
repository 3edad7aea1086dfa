//! The lane IR: one function of scalars and machine-sized vectors, as blocks in SSA form.
//!
//! A vector has [`Function::lanes`] lanes whatever their width, and only operations tell floats
//! from integers. No edge is critical: only a [`End::Jump`] leads to a block with several ways in.

mod algebra;
mod build;
mod finish;
mod pressure;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

pub(super) use algebra::Affine;
pub(super) use build::Builder;

use crate::ir::{Pure, Type};

/// An SSA value, and the node that defines it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Val(u32);
entity_impl!(Val, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Block(u32);
entity_impl!(Block, "b");

/// One of [`Function::patterns`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PatternId(u32);
entity_impl!(PatternId, "p");

/// A number for each lane of a vector.
pub(super) type Pattern = SmallVec<[u64; 16]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ty {
    Bool,
    I32,
    I64,
    Mask,
    V32,
    V64,
}

impl Ty {
    /// The vector that holds values of an IR type. Those of 16 bits are zero-extended.
    pub fn holding(ty: Type) -> Self {
        match ty.bits() {
            1 => Self::Mask,
            64 => Self::V64,
            _ => Self::V32,
        }
    }

    pub fn is_vector(self) -> bool {
        self == self.vector()
    }

    pub fn vector(self) -> Self {
        match self {
            Self::Bool | Self::Mask => Self::Mask,
            Self::I32 | Self::V32 => Self::V32,
            Self::I64 | Self::V64 => Self::V64,
        }
    }

    pub fn scalar(self) -> Self {
        match self.vector() {
            Self::Mask => Self::Bool,
            Self::V32 => Self::I32,
            _ => Self::I64,
        }
    }

    /// The IR type of one lane.
    pub fn element(self, float: bool) -> Type {
        match (self.scalar(), float) {
            (Self::Bool, _) => Type::Bool,
            (Self::I32, false) => Type::I32,
            (Self::I32, true) => Type::F32,
            (_, false) => Type::I64,
            (_, true) => Type::F64,
        }
    }

    /// The bytes of one lane in memory.
    pub fn bytes(self) -> u8 {
        if self.scalar() == Self::I64 { 8 } else { 4 }
    }
}

/// The memory at `pointer + index * scale + offset`, where those are a node's first two arguments.
///
/// An `I64` index names the first of adjacent elements. A vector index, which is signed, names
/// each lane's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Mem {
    /// The size of an element, which is also the scale. Narrow elements are zero-extended.
    pub bytes: u8,
    pub offset: i32,
}

/// The atomic operations that every processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Atomic {
    Add,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    /// A parameter of a block.
    Param,
    /// A scalar constant.
    Const(u64),
    /// A vector constant whose lanes differ.
    Lanes(PatternId),
    /// A scalar in every lane.
    Splat,
    /// The one value of a vector whose lanes are all alike.
    First,
    /// As in the IR, but a shift's count has the type of the value. Scalars take only the integer
    /// operations; `UDiv` takes only scalars, and a divisor that is not zero. With AVX-512, a
    /// float that is out of range converts to an integer as in that instruction set.
    Pure(Pure),
    TrailingZeros,
    HalfToFloat,
    FloatToHalf,
    /// An `I32` with a bit for each lane of a mask.
    Bits,
    Any,
    All,
    /// For each lane, that lane of two `V32` laid end to end.
    Permute(PatternId),
    /// The same, with the lanes named by a third argument, modulo their number.
    Lookup,
    /// A scalar load from memory that is always there, and stays the same.
    Fixed(Mem),
    /// A load. A third argument masks it: lanes left out touch nothing, and give zero.
    Load(Mem),
    /// Loads four elements at each of the `I64` indices after the pointer, end to end.
    Rows(Mem),
    /// Loads one element into every lane.
    Broadcast(Mem),
    /// Stores the third argument. A fourth masks it.
    Store(Mem),
    Atomic(Atomic, Mem),
    Fence,
    /// A value from before a barrier or call, out of the frame that is the argument.
    Reload(Val),
}

impl Op {
    pub fn has_effect(self) -> bool {
        matches!(self, Self::Store(_) | Self::Atomic(..) | Self::Fence)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub op: Op,
    pub ty: Ty,
    pub args: SmallVec<[Val; 4]>,
}

/// How a block ends.
#[derive(Clone, Debug, Default)]
pub(super) enum End {
    #[default]
    Return,
    Jump(Block, Vec<Val>),
    /// To the first block if the `Bool` is true.
    Branch(Val, [Block; 2]),
}

impl End {
    pub fn operands(&self) -> &[Val] {
        match self {
            Self::Return => &[],
            Self::Jump(_, args) => args,
            Self::Branch(condition, _) => std::slice::from_ref(condition),
        }
    }

    pub fn successors(&self) -> &[Block] {
        match self {
            Self::Return => &[],
            Self::Jump(target, _) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
        }
    }
}

#[derive(Default)]
pub(super) struct BlockData {
    pub params: Vec<Val>,
    pub nodes: Vec<Val>,
    pub end: End,
    /// Whether it rarely runs.
    pub cold: bool,
    /// The loops around it.
    pub loop_depth: u32,
}

/// A function of one argument, the address of the scratch memory. Constants are in no block.
#[derive(Default)]
pub(super) struct Function {
    pub lanes: usize,
    pub nodes: PrimaryMap<Val, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub patterns: PrimaryMap<PatternId, Pattern>,
    /// The blocks, with the entry first, and each definition before its uses.
    pub order: Vec<Block>,
}

impl Function {
    pub fn ty(&self, value: Val) -> Ty {
        self.nodes[value].ty
    }

    /// The bits of a constant scalar, or of every lane of a constant vector if they are alike.
    pub fn constant(&self, value: Val) -> Option<u64> {
        match self.nodes[value].op {
            Op::Const(bits) => Some(bits),
            Op::Splat => self.constant(self.nodes[value].args[0]),
            _ => None,
        }
    }

    /// The lanes of a constant.
    pub fn pattern(&self, value: Val) -> Option<Pattern> {
        match self.nodes[value].op {
            Op::Lanes(id) => Some(self.patterns[id].clone()),
            _ => self.constant(value).map(|bits| Pattern::from_elem(bits, self.lanes)),
        }
    }

    pub fn is_constant(&self, value: Val) -> bool {
        matches!(self.nodes[value].op, Op::Lanes(_)) || self.constant(value).is_some()
    }

    /// The scalar that is in every lane.
    pub fn uniform(&self, value: Val) -> Option<Val> {
        let node = &self.nodes[value];
        (node.op == Op::Splat).then(|| node.args[0])
    }

    /// The arguments of a value that `op` made.
    pub fn made_by<const N: usize>(&self, op: Pure, value: Val) -> Option<[Val; N]> {
        let node = &self.nodes[value];
        (node.op == Op::Pure(op)).then(|| std::array::from_fn(|index| node.args[index]))
    }
}

/// Whether an operation's arguments, and its result, are floats.
pub(super) fn floats(op: Pure) -> (bool, bool) {
    use Pure::*;
    match op {
        FAdd | FSub | FMul | FDiv | Fma | Sqrt | FNeg | FAbs | FMin | FMax | Floor | Ceil
        | Trunc | RoundEven | FloatToFloat => (true, true),
        FEq | FNe | FLt | FLe | FloatToU | FloatToS => (true, false),
        UToFloat | SToFloat => (false, true),
        _ => (false, false),
    }
}
