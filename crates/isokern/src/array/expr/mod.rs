//! Lazy element-wise expressions: a graph of nodes, which becomes the WGSL of one kernel.

mod formula;
mod generate;
mod op;
mod plan;
mod typed;

use std::fmt;
use std::sync::Arc;

pub use formula::Formula;
pub(super) use formula::Function;
pub(super) use generate::Lanes;
pub use op::Op;
pub(super) use plan::Plan;
use smallvec::SmallVec;
pub use typed::{Expr, Float, Item};

use super::Value;
use super::element::number_type;
use crate::error::ensure;
use crate::{DynBuffer, Math, Result, Scalar};

/// Walking and dropping an expression recurse this far.
const MOST_DEPTH: u32 = 1000;

/// An [`Expr`] whose type is known only at run time. Clones share their work.
#[derive(Clone)]
pub struct DynExpr {
    node: Arc<Node>,
    math: Math,
}

struct Node {
    kind: Kind,
    scalar: Scalar,
    operands: SmallVec<[Arc<Node>; 3]>,
    depth: u32,
}

enum Kind {
    Elements(DynBuffer),
    /// The elements of a buffer that is given at evaluation.
    Slot(usize),
    Broadcast(DynBuffer),
    Constant(Value),
    Apply(Op),
    Cast,
    Call(Function),
}

impl DynBuffer {
    /// An expression for each of its elements, which are read when it is evaluated.
    pub fn dyn_expr(&self) -> Result<DynExpr> {
        Ok(DynExpr::leaf(Kind::Elements(self.clone()), number_type(self)?))
    }
}

impl DynExpr {
    fn leaf(kind: Kind, scalar: Scalar) -> Self {
        let node = Node { kind, scalar, operands: SmallVec::new(), depth: 0 };
        Self { node: node.into(), math: Math::Exact }
    }

    fn branch(kind: Kind, scalar: Scalar, operands: &[&Self]) -> Result<Self> {
        let depth = operands.iter().map(|operand| operand.node.depth + 1).max().unwrap_or(0);
        ensure!(
            depth <= MOST_DEPTH,
            "a chain has {depth} operations and the limit is {MOST_DEPTH}; evaluate part of it"
        );
        let fast = operands.iter().any(|operand| operand.math == Math::Fast);
        let operands = operands.iter().map(|operand| operand.node.clone()).collect();
        let node = Node { kind, scalar, operands, depth }.into();
        Ok(Self { node, math: if fast { Math::Fast } else { Math::Exact } })
    }

    pub(super) fn slot(index: usize, scalar: Scalar) -> Self {
        Self::leaf(Kind::Slot(index), scalar)
    }

    /// The same value for every element. Another value of its type needs no new kernel.
    pub fn constant(value: impl Into<Value>) -> Self {
        let value = value.into();
        Self::leaf(Kind::Constant(value), value.scalar())
    }

    /// The one element of a buffer for every element, without a trip to the host.
    pub fn broadcast(buffer: &DynBuffer) -> Result<Self> {
        ensure!(buffer.len() == 1, "only one element can be broadcast, not {buffer:?}");
        Ok(Self::leaf(Kind::Broadcast(buffer.clone()), number_type(buffer)?))
    }

    /// An operation on operands of one type; nothing converts by itself.
    pub fn apply(op: Op, operands: &[&Self]) -> Result<Self> {
        let types: SmallVec<[_; 3]> = operands.iter().map(|operand| operand.scalar()).collect();
        Self::branch(Kind::Apply(op), op.result(&types)?, operands)
    }

    /// A WGSL expression over named inputs. `result` is its type, if that is not to be inferred.
    pub fn wgsl(
        formula: impl Into<Formula>,
        inputs: &[(&str, &Self)],
        result: Option<Scalar>,
    ) -> Result<Self> {
        let parameters = inputs.iter().map(|(name, input)| (*name, input.scalar()));
        let function = Function::new(formula.into(), parameters, result)?;
        let operands: Vec<_> = inputs.iter().map(|input| input.1).collect();
        let scalar = function.result();
        Self::branch(Kind::Call(function), scalar, &operands)
    }

    /// See [`Expr::cast`].
    pub fn cast(&self, scalar: Scalar) -> Result<Self> {
        if scalar == self.scalar() {
            Ok(self.clone())
        } else {
            Self::branch(Kind::Cast, scalar, &[self])
        }
    }

    /// See [`Expr::math`].
    pub fn math(self, math: Math) -> Self {
        Self { math, ..self }
    }

    /// The type of its values, which is [`Scalar::Bool`] for a comparison.
    pub fn scalar(&self) -> Scalar {
        self.node.scalar
    }
}

impl fmt::Debug for DynExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an expression of type {}", self.scalar())
    }
}
