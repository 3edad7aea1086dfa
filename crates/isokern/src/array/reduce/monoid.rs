//! What a fold accumulates. Each file of `monoids/` declares, for the `Value` of `element.wgsl`:
//!
//! - `Partial`, a scalar or a vector, and `no_partial() -> Partial`;
//! - `lift(Value, position: u64) -> Partial` and `merged(Partial, Partial) -> Partial`;
//! - `finished(Partial, count: u64)`, which gives the result.

use super::Reduction;
use crate::array::Value;
use crate::array::element::stored_type;
use crate::array::expr::Function;
use crate::array::schedule::index_type;
use crate::error::ensure;
use crate::{Program, Result, Scalar, Target};

#[derive(Hash)]
enum Kind {
    Sum { mean: bool },
    Extreme { greatest: bool },
    Position { greatest: bool },
    Custom(Function),
}

#[derive(Hash)]
pub(super) struct Monoid {
    kind: Kind,
    pub operand: Scalar,
    pub result: Scalar,
    /// The type of `Partial`: a scalar, and how many of it.
    pub partial: (Scalar, usize),
    pub identity: Identity,
}

/// The bits of a user's identity. They are a uniform, so they are no part of a kernel's key.
pub(super) struct Identity(pub u64);

impl std::hash::Hash for Identity {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl Monoid {
    /// `count` is the number of elements that make each result.
    pub fn new(reduction: &Reduction, operand: Scalar, count: usize) -> Result<Self> {
        use Reduction::*;
        let needs_one = matches!(reduction, Min | Max | ArgMin | ArgMax);
        ensure!(count > 0 || !needs_one, "there is no {reduction} of no elements");
        let key = if operand.size() == 8 { Scalar::U64 } else { Scalar::U32 };
        let (greatest, mut identity) =
            (matches!(reduction, Max | ArgMax | Any), Value::from(false));
        let (kind, result, partial) = match reduction {
            Sum | Mean => {
                let mean = matches!(reduction, Mean);
                let result = if mean && !operand.is_float() { Scalar::F64 } else { operand };
                (Kind::Sum { mean }, result, (operand, if operand == Scalar::F64 { 2 } else { 1 }))
            }
            Min | Max | Any | All => (Kind::Extreme { greatest }, operand, (key, 1)),
            ArgMin | ArgMax => {
                (Kind::Position { greatest }, Scalar::U64, (key.max(index_type(count)), 2))
            }
            Fold(given, formula) => {
                identity = *given;
                let scalar = identity.scalar();
                ensure!(
                    scalar == operand,
                    "the identity is {identity:?}, but the elements are {operand}"
                );
                let operands = [("a", operand), ("b", operand)].into_iter();
                let operator = Function::new(formula.clone(), operands, Some(operand))?;
                (Kind::Custom(operator), operand, (key, 1))
            }
        };
        Ok(Self { kind, operand, result, partial, identity: Identity(identity.bits()) })
    }

    pub fn stored_result(&self) -> Scalar {
        stored_type(self.result)
    }

    /// Whether every order gives the same result.
    pub fn is_order_free(&self) -> bool {
        match self.kind {
            Kind::Sum { .. } => !self.operand.is_float(),
            Kind::Extreme { .. } | Kind::Position { .. } => true,
            Kind::Custom(_) => false,
        }
    }

    pub fn link(&self, program: Program, target: &Target) -> Program {
        macro_rules! link {
            ($program:expr, $name:literal) => {
                $program.link($name, include_str!(concat!("monoids/", $name)))
            };
        }
        let ranked =
            |program: Program, greatest| link!(program, "rank.wgsl").define("GREATEST", greatest);
        match &self.kind {
            Kind::Sum { mean } => match self.operand {
                Scalar::F32 => {
                    link!(program, "float_sum.wgsl").define("FLUSHES", target.flushes_subnormals)
                }
                Scalar::F64 => link!(program, "compensated_sum.wgsl"),
                _ => link!(program, "integer_sum.wgsl").define("Total", self.result),
            }
            .define("IS_MEAN", mean),
            Kind::Extreme { greatest } => link!(ranked(program, *greatest), "extreme.wgsl"),
            Kind::Position { greatest } => {
                link!(ranked(program, *greatest), "position.wgsl").define("Half", self.partial.0)
            }
            Kind::Custom(operator) => {
                link!(operator.link(program, "users_operator"), "custom.wgsl")
            }
        }
    }
}
