//! Reductions. A whole sum of floats up to 32 bits is exact. Everything else is a fold, in an order
//! that depends on the shape and the types alone.

mod accumulator;
mod exact;
mod fold;
mod monoid;
mod typed;

use std::fmt;

pub use accumulator::ExactSum;
use monoid::Monoid;
pub use typed::Along;

use super::expr::Plan;
use super::{DynExpr, Formula, Number, Value};
use crate::error::ensure;
use crate::{Device, DynBuffer, Result, Scalar};

/// A way to make one value of many. Each is the method of [`Expr`](super::Expr) with that name.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the methods have the documentation")]
pub enum Reduction {
    Sum,
    Mean,
    Min,
    Max,
    /// It gives a `u64`.
    ArgMin,
    /// It gives a `u64`.
    ArgMax,
    Any,
    All,
    /// The identity, and the operator as an expression of `a` and `b`.
    Fold(Value, Formula),
}

/// Which elements are reduced together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All of them, to one value.
    Whole,
    /// Those along one axis of a row-major matrix, as in NumPy.
    Axis {
        /// The rows and the columns.
        shape: [usize; 2],
        /// 0 gives a value for each column, and 1 for each row.
        axis: usize,
    },
}

impl fmt::Display for Reduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fold(..) => f.write_str("fold"),
            plain => f.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

impl Reduction {
    /// The expression in the type that this accumulates.
    fn operand(&self, expr: &DynExpr) -> Result<DynExpr> {
        use Scalar::*;
        expr.cast(match (self, expr.scalar()) {
            (Self::Any | Self::All, _) => Bool,
            // Their sum could wrap.
            (Self::Mean, I64 | U64) => F64,
            (Self::Sum | Self::Mean, scalar) => sum_type(scalar),
            (_, scalar) => scalar,
        })
    }

    fn is_exact_sum(&self, operand: Scalar) -> bool {
        matches!(self, Self::Sum | Self::Mean) && operand == Scalar::F32
    }

    fn finish_exact(&self, sum: &ExactSum) -> f32 {
        if matches!(self, Self::Mean) { sum.mean() } else { sum.value() }
    }
}

fn sum_type(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::F64 => Scalar::F64,
        float if float.is_float() => Scalar::F32,
        signed if signed.is_signed() => Scalar::I64,
        _ => Scalar::U64,
    }
}

impl DynExpr {
    /// Reduces all the elements, and waits for the result.
    pub fn reduce(&self, reduction: &Reduction) -> Result<Value> {
        to_host(self, &[], reduction)
    }

    /// Queues a reduction whose results stay on the device. It holds a `bool` as a `u8`.
    pub fn reduce_on_device(&self, reduction: &Reduction, scope: Scope) -> Result<DynBuffer> {
        let operand = reduction.operand(self)?;
        let plan = Plan::new(&operand, &[])?;
        let (device, len) = plan.extent()?;
        let (shape, axis) = match scope {
            Scope::Axis { shape, axis } => (shape, axis),
            Scope::Whole if reduction.is_exact_sum(plan.scalar()) => {
                return exact::on_device(&plan, reduction);
            }
            Scope::Whole => ([1, len], 1),
        };
        ensure!(axis < 2, "a matrix has the axes 0 and 1, not {axis}");
        let [rows, columns] = shape;
        ensure!(
            rows.checked_mul(columns) == Some(len),
            "{len} elements are not a {rows} x {columns} matrix"
        );
        let monoid = Monoid::new(reduction, plan.scalar(), shape[axis])?;
        let mut results = device.zeros_dyn(monoid.stored_result(), shape[1 - axis])?;
        fold::fold(&plan, &monoid, shape, axis, &mut results)?;
        Ok(results)
    }

    /// See [`Expr::exact_sum`](super::Expr::exact_sum).
    pub fn exact_sum(&self) -> Result<ExactSum> {
        let (operand, scalar) = (Reduction::Sum.operand(self)?, self.scalar());
        ensure!(
            operand.scalar() == Scalar::F32,
            "an exact sum takes f32, f16 or bf16, not {scalar}"
        );
        exact::to_host(&Plan::new(&operand, &[])?)
    }

    /// The products of two expressions of one type, in the type of their sum. Its sum is their
    /// [dot product](super::Expr::dot).
    pub fn wide_product(&self, other: &Self) -> Result<Self> {
        let (left, right) = (self.scalar(), other.scalar());
        ensure!(left == right, "`dot` has operands of {left} and {right}; cast one");
        Self::apply(super::Op::Mul, &[&self.cast(sum_type(left))?, &other.cast(sum_type(left))?])
    }
}

pub(super) fn to_host(expr: &DynExpr, slots: &[DynBuffer], reduction: &Reduction) -> Result<Value> {
    let operand = reduction.operand(expr)?;
    let plan = Plan::new(&operand, slots)?;
    let (device, len) = plan.extent()?;
    if reduction.is_exact_sum(plan.scalar()) {
        return Ok(reduction.finish_exact(&exact::to_host(&plan)?).into());
    }
    if matches!(reduction, Reduction::Mean) && !plan.scalar().is_float() {
        // The host divides, since the device may have no f64.
        return Ok((to_host(expr, slots, &Reduction::Sum)?.to_f64() / len as f64).into());
    }
    let monoid = Monoid::new(reduction, plan.scalar(), len)?;
    let stored = monoid.stored_result();
    let work =
        |result: &DynBuffer| fold::fold(&plan, &monoid, [1, len], 1, &mut result.cast_to(stored)?);
    let bits = match stored.size() {
        1 => read_one::<u8>(device, work),
        2 => read_one::<u16>(device, work),
        4 => read_one::<u32>(device, work),
        _ => read_one::<u64>(device, work),
    };
    Ok(Value::from_bits(monoid.result, bits?))
}

fn read_one<T: Number + Into<u64>>(
    device: &Device,
    work: impl FnOnce(&DynBuffer) -> Result<()>,
) -> Result<u64> {
    let mut result = [T::zeroed()];
    device.read_back(&mut result, |buffer| work(buffer))?;
    Ok(result[0].into())
}
