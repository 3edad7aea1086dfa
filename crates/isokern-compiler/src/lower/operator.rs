//! Operators and conversions.

use naga::{BinaryOperator, TypeInner};

use super::*;
use crate::ir::Pure::*;

/// The operation that suits a scalar type.
pub(super) fn by_kind(scalar: Scalar, [float, signed, unsigned]: [Pure; 3]) -> Pure {
    match scalar {
        _ if scalar.is_float() => float,
        _ if scalar.is_signed() => signed,
        _ => unsigned,
    }
}

impl Lowerer<'_> {
    pub(super) fn negate(&mut self, value: Value) -> Value {
        if self.b.ty(value).is_float() {
            return self.b.unary(FNeg, value);
        }
        let zero = self.b.constant(self.b.ty(value), 0);
        self.b.binary(Sub, zero, value)
    }

    pub(super) fn fold_left(&mut self, op: Pure, values: &[Value]) -> Value {
        values[1..].iter().fold(values[0], |sum, &value| self.b.binary(op, sum, value))
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Result<Val> {
        use TypeInner::{CooperativeMatrix, Matrix, Vector};
        let (scalar, lists) = (self.scalar_of(left), [self.scalars(left)?, self.scalars(right)?]);
        // A vector is a matrix of one column on the right, and of one row on the left.
        let inner = match (op, self.type_of(left), self.type_of(right)) {
            (BinaryOperator::Multiply, Matrix { columns, .. }, Matrix { .. } | Vector { .. }) => {
                *columns as usize
            }
            (BinaryOperator::Multiply, Vector { size, .. }, Matrix { .. }) => *size as usize,
            (BinaryOperator::Multiply, CooperativeMatrix { .. }, CooperativeMatrix { .. }) => {
                return Err(self.error("cooperative matrices multiply through `coopMultiplyAdd`"));
            }
            _ => return self.each(&lists, |this, [a, b, ..]| this.operate(op, scalar, a, b)),
        };
        Ok(self.matrix_product(&lists[0], &lists[1], inner))
    }

    fn operate(&mut self, op: BinaryOperator, scalar: Scalar, a: Value, b: Value) -> Result<Value> {
        use BinaryOperator as Source;
        let kinds = match op {
            Source::Greater => return self.operate(Source::Less, scalar, b, a),
            Source::GreaterEqual => return self.operate(Source::LessEqual, scalar, b, a),
            Source::Equal if scalar == Scalar::Bool => {
                let differ = self.b.binary(Xor, a, b);
                return Ok(self.b.unary(Not, differ));
            }
            Source::NotEqual if scalar == Scalar::Bool => [Xor; 3],
            Source::Modulo if scalar.is_float() => return self.float_remainder(a, b),
            Source::Add => [FAdd, Add, Add],
            Source::Subtract => [FSub, Sub, Sub],
            Source::Multiply => [FMul, Mul, Mul],
            Source::Divide => [FDiv, SDiv, UDiv],
            Source::Modulo => [SRem, SRem, URem],
            Source::Equal => [FEq, Eq, Eq],
            Source::NotEqual => [FNe, Ne, Ne],
            Source::Less => [FLt, SLt, ULt],
            Source::LessEqual => [FLe, SLe, ULe],
            Source::And | Source::LogicalAnd => [And; 3],
            Source::InclusiveOr | Source::LogicalOr => [Or; 3],
            Source::ExclusiveOr => [Xor; 3],
            Source::ShiftLeft => [Shl; 3],
            Source::ShiftRight => [SShr, SShr, UShr],
        };
        Ok(match by_kind(scalar, kinds) {
            op @ (Shl | SShr | UShr) => self.shift(op, a, b),
            op @ (SDiv | SRem | UDiv | URem) => self.divide(op, a, b),
            op => self.b.binary(op, a, b),
        })
    }

    /// The count is taken modulo the width.
    pub(super) fn shift(&mut self, op: Pure, value: Value, count: Value) -> Value {
        let count = self.b.resize(count, Type::I32, false);
        let count = self.b.with_constant(And, count, (self.b.ty(value).bits() - 1).into());
        self.b.binary(op, value, count)
    }

    /// Dividing by one instead gives what WGSL asks for in both undefined cases.
    fn divide(&mut self, op: Pure, dividend: Value, divisor: Value) -> Value {
        let b = &mut self.b;
        let (ty, one) = (b.ty(divisor), b.constant(b.ty(divisor), 1));
        let safe = if matches!(op, UDiv | URem) {
            b.binary(UMax, divisor, one)
        } else {
            let least = b.with_constant(Eq, dividend, ty.sign_bit());
            let minus_one = b.with_constant(Eq, divisor, ty.mask());
            let overflows = b.binary(And, least, minus_one);
            let by_zero = b.with_constant(Eq, divisor, 0);
            let undefined = b.binary(Or, by_zero, overflows);
            b.select(undefined, one, divisor)
        };
        b.binary(op, dividend, safe)
    }

    fn float_remainder(&mut self, x: Value, y: Value) -> Result<Value> {
        if self.b.ty(x) != Type::F64 {
            return self.through_f32("remainder", &[x, y]);
        }
        let quotient = self.b.binary(FDiv, x, y);
        let whole = self.b.unary(Trunc, quotient);
        let multiple = self.b.binary(FMul, y, whole);
        Ok(self.b.binary(FSub, x, multiple))
    }

    pub(super) fn convert(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        let (b, source, ty) = (&mut self.b, Type::of(from), Type::of(to));
        match (from.is_float(), to.is_float()) {
            _ if source == ty => value,
            _ if to == Scalar::Bool => b.with_constant(by_kind(from, [FNe, Ne, Ne]), value, 0),
            (_, true) if from == Scalar::Bool => {
                let (one, zero) = (b.float(ty, 1.0), b.float(ty, 0.0));
                b.select(value, one, zero)
            }
            (_, true) => b.convert(by_kind(from, [FloatToFloat, SToFloat, UToFloat]), value, ty),
            (false, false) => b.resize(value, ty, from.is_signed()),
            (true, false) => {
                // WGSL saturates at the last integer that the float type can represent too.
                let signed = to.is_signed();
                let mut result = b.convert(if signed { FloatToS } else { FloatToU }, value, ty);
                let (digits, largest) = match source {
                    Type::F16 => (11, 65504),
                    Type::F32 => (24, u64::MAX),
                    _ => (53, u64::MAX),
                };
                let bits = ty.bits() - u32::from(signed);
                let most = u64::MAX >> (64 - bits) & u64::MAX << bits.saturating_sub(digits);
                if bits > digits {
                    result = b.with_constant(
                        if signed { SMin } else { UMin },
                        result,
                        most.min(largest),
                    );
                }
                if signed && largest < most {
                    result = b.with_constant(SMax, result, largest.wrapping_neg());
                }
                result
            }
        }
    }

    /// Reads the bits of some scalars, the first lowest, as scalars of another type.
    pub(super) fn bitcast(&mut self, values: &[Value], to: Type) -> Val {
        let (from, b) = (self.b.ty(values[0]), &mut self.b);
        let ints: Values = values.iter().map(|&v| b.convert(Bitcast, v, from.as_int())).collect();
        let mut parts = Values::new();
        if from.bits() <= to.bits() {
            for group in ints.chunks((to.bits() / from.bits()) as usize) {
                let wide: Values = group.iter().map(|&v| b.resize(v, to.as_int(), false)).collect();
                parts.push(passes::lanes::join(b, &wide, from.bits()));
            }
        } else {
            for (value, at) in ints
                .iter()
                .flat_map(|&v| (0..from.bits()).step_by(to.bits() as usize).map(move |at| (v, at)))
            {
                let shifted = b.with_constant(UShr, value, at.into());
                parts.push(b.resize(shifted, to.as_int(), false));
            }
        }
        parts.into_iter().map(|part| b.convert(Bitcast, part, to)).collect()
    }
}
