//! The naga expression for each constant and pure operation.
//!
//! Integers are unsigned in naga, and an `I16` is a `u32` below 2^16: not every device has 16-bit
//! integers, and MSL would promote them to a signed `int`.

use naga::{BinaryOperator as Binary, Expression, Literal, MathFunction, UnaryOperator};

use super::emit::{Emitter, Expr, Position};
use crate::ir::Pure::*;
use crate::ir::{Pure, Type, Value};

/// Floats of these sizes are written as decimals, and others as their bits.
const PLAIN_FLOATS: std::ops::Range<f32> = 1e-6..1e9;

/// The naga scalar that carries a value.
pub(super) fn carrier(ty: Type) -> naga::Scalar {
    match ty {
        Type::Bool => naga::Scalar::BOOL,
        Type::I16 | Type::I32 => naga::Scalar::U32,
        Type::I64 => naga::Scalar::U64,
        Type::F16 => naga::Scalar::F16,
        Type::F32 => naga::Scalar::F32,
        Type::F64 => naga::Scalar::F64,
    }
}

fn signed_carrier(ty: Type) -> naga::Scalar {
    naga::Scalar { kind: naga::ScalarKind::Sint, ..carrier(ty) }
}

enum Form {
    Binary(Binary),
    Math(MathFunction),
}

/// The operations that are one naga expression, given operands of the right sign.
fn form(op: Pure) -> Option<Form> {
    Some(match op {
        Add | FAdd => Form::Binary(Binary::Add),
        Sub | FSub => Form::Binary(Binary::Subtract),
        Mul | FMul => Form::Binary(Binary::Multiply),
        UDiv | SDiv | FDiv => Form::Binary(Binary::Divide),
        URem => Form::Binary(Binary::Modulo),
        And => Form::Binary(Binary::And),
        Or => Form::Binary(Binary::InclusiveOr),
        Xor => Form::Binary(Binary::ExclusiveOr),
        Shl => Form::Binary(Binary::ShiftLeft),
        UShr | SShr => Form::Binary(Binary::ShiftRight),
        Eq | FEq => Form::Binary(Binary::Equal),
        Ne => Form::Binary(Binary::NotEqual),
        ULt | SLt | FLt => Form::Binary(Binary::Less),
        ULe | SLe | FLe => Form::Binary(Binary::LessEqual),
        UMin | SMin => Form::Math(MathFunction::Min),
        UMax | SMax => Form::Math(MathFunction::Max),
        LeadingZeros => Form::Math(MathFunction::CountLeadingZeros),
        CountOnes => Form::Math(MathFunction::CountOneBits),
        ReverseBits => Form::Math(MathFunction::ReverseBits),
        Fma => Form::Math(MathFunction::Fma),
        Sqrt => Form::Math(MathFunction::Sqrt),
        FAbs => Form::Math(MathFunction::Abs),
        Floor => Form::Math(MathFunction::Floor),
        Ceil => Form::Math(MathFunction::Ceil),
        Trunc => Form::Math(MathFunction::Trunc),
        RoundEven => Form::Math(MathFunction::Round),
        ApproxExp2 => Form::Math(MathFunction::Exp2),
        ApproxLog2 => Form::Math(MathFunction::Log2),
        ApproxSin => Form::Math(MathFunction::Sin),
        ApproxCos => Form::Math(MathFunction::Cos),
        ApproxInverseSqrt => Form::Math(MathFunction::InverseSqrt),
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Expr {
        let single = f32::from_bits(bits as u32);
        let literal = match ty {
            Type::Bool => Literal::Bool(bits != 0),
            Type::I16 | Type::I32 => Literal::U32(bits as u32),
            Type::I64 => Literal::U64(bits),
            Type::F32 if bits == 0 || PLAIN_FLOATS.contains(&single.abs()) => Literal::F32(single),
            Type::F64 if f64::from_bits(bits).is_finite() => Literal::F64(f64::from_bits(bits)),
            _ => {
                let bits = self.constant(ty.as_int(), bits);
                return self.reinterpret(bits, ty.as_int(), ty);
            }
        };
        self.expression(Expression::Literal(literal))
    }

    pub(super) fn u32(&mut self, value: u32) -> Expr {
        self.constant(Type::I32, value.into())
    }

    pub(super) fn binary(&mut self, op: Binary, left: Expr, right: Expr) -> Expr {
        self.expression(Expression::Binary { op, left, right })
    }

    pub(super) fn with_u32(&mut self, op: Binary, left: Expr, right: u32) -> Expr {
        let right = self.u32(right);
        self.binary(op, left, right)
    }

    pub(super) fn bitcast(&mut self, expr: Expr, to: naga::Scalar) -> Expr {
        let ty = self.ty(naga::TypeInner::Scalar(to));
        self.expression(Expression::Bitcast { expr, ty })
    }

    pub(super) fn convert(&mut self, expr: Expr, target: naga::Scalar) -> Expr {
        self.expression(Expression::As { expr, target })
    }

    pub(super) fn signed(&mut self, expr: Expr, ty: Type) -> Expr {
        if ty != Type::I16 {
            return self.bitcast(expr, signed_carrier(ty));
        }
        let high = self.with_u32(Binary::ShiftLeft, expr, 16);
        let high = self.signed(high, Type::I32);
        self.with_u32(Binary::ShiftRight, high, 16)
    }

    fn reinterpret(&mut self, expr: Expr, from: Type, to: Type) -> Expr {
        if from.bits() != 16 {
            return self.bitcast(expr, carrier(to));
        }
        let (size, scalar) = (naga::VectorSize::Bi, naga::Scalar::F16);
        let ty = self.ty(naga::TypeInner::Vector { size, scalar });
        if to == Type::F16 {
            let pair = self.expression(Expression::Bitcast { expr, ty });
            return self.component(pair, 0);
        }
        let pair = self.expression(Expression::Compose { ty, components: vec![expr, expr] });
        let bits = self.bitcast(pair, naga::Scalar::U32);
        self.with_u32(Binary::ShiftRight, bits, 16)
    }

    pub(super) fn pure(&mut self, op: Pure, ty: Type, args: &[Value]) -> Expr {
        let from = args.first().map_or(ty, |&arg| self.ir.ty(arg));
        let mut args = self.values(args);
        let signed_args = match op {
            SDiv | SMin | SMax | SLt | SLe => 2,
            SShr | SToFloat | SignExtend => 1,
            _ => 0,
        };
        for arg in &mut args[..signed_args] {
            *arg = self.signed(*arg, from);
        }
        let is_signed = matches!(op, SDiv | SMin | SMax | SShr | SignExtend | FloatToS);
        let mut result = match (op, form(op)) {
            (Xor, _) if ty == Type::Bool => self.binary(Binary::NotEqual, args[0], args[1]),
            (_, Some(Form::Binary(op))) => self.binary(op, args[0], args[1]),
            (_, Some(Form::Math(fun))) => self.math(fun, &args),
            (LocalIndex, _) => self.position(Position::LocalIndex),
            (GroupId(axis) | GroupCount(axis), _) => {
                let all =
                    if op == GroupId(axis) { Position::GroupId } else { Position::GroupCount };
                let all = self.position(all);
                self.component(all, axis.into())
            }
            (Not, _) if ty == Type::Bool => self.unary(UnaryOperator::LogicalNot, args[0]),
            (Not, _) => self.unary(UnaryOperator::BitwiseNot, args[0]),
            (FNeg, _) => self.unary(UnaryOperator::Negate, args[0]),
            // naga's SPIR-V for `!=` is false for NaN.
            (FNe, _) => {
                let equal = self.binary(Binary::Equal, args[0], args[1]);
                self.unary(UnaryOperator::LogicalNot, equal)
            }
            (Select, _) => {
                let (condition, accept, reject) = (args[0], args[1], args[2]);
                self.expression(Expression::Select { condition, accept, reject })
            }
            (Bitcast, _) if from == ty => args[0],
            (FloatToFloat, _) if from == Type::I16 => {
                let pair = self.math(MathFunction::Unpack2x16float, &args);
                self.component(pair, 0)
            }
            (FloatToFloat, _) if ty == Type::I16 => {
                let pair = self
                    .expression(Expression::Splat { size: naga::VectorSize::Bi, value: args[0] });
                let bits = self.math(MathFunction::Pack2x16float, &[pair]);
                self.with_u32(Binary::ShiftRight, bits, 16)
            }
            (Bitcast, _) => return self.reinterpret(args[0], from, ty),
            _ if is_signed => self.convert(args[0], signed_carrier(ty)),
            _ if op.is_conversion() => self.convert(args[0], carrier(ty)),
            _ => unreachable!("{op:?} is rewritten before emission"),
        };
        if is_signed {
            result = self.bitcast(result, carrier(ty));
        }
        if ty == Type::I16 && (is_signed || matches!(op, Add | Sub | Mul | Shl | Not | Truncate)) {
            result = self.with_u32(Binary::And, result, 0xffff);
        }
        result
    }

    fn math(&mut self, fun: MathFunction, args: &[Expr]) -> Expr {
        let [arg1, arg2] = [1, 2].map(|i| args.get(i).copied());
        self.expression(Expression::Math { fun, arg: args[0], arg1, arg2, arg3: None })
    }

    pub(super) fn unary(&mut self, op: UnaryOperator, expr: Expr) -> Expr {
        self.expression(Expression::Unary { op, expr })
    }
}
