//! The numeric built-in functions that work component by component.

use std::f64::consts::{LN_2, LOG2_E, PI};

use naga::MathFunction as F;

use super::operator::by_kind;
use super::*;
use crate::Math;
use crate::ir::Pure::*;

/// The functions that the maths library computes, by their names there.
const LIBRARY: [(F, &str); 20] = [
    (F::Exp, "exp"),
    (F::Exp2, "exp2"),
    (F::Log, "log"),
    (F::Log2, "log2"),
    (F::Pow, "pow"),
    (F::Sin, "sin"),
    (F::Cos, "cos"),
    (F::Tan, "tan"),
    (F::Asin, "asin"),
    (F::Acos, "acos"),
    (F::Atan, "atan"),
    (F::Atan2, "atan2"),
    (F::Sinh, "sinh"),
    (F::Cosh, "cosh"),
    (F::Tanh, "tanh"),
    (F::Asinh, "asinh"),
    (F::Acosh, "acosh"),
    (F::Atanh, "atanh"),
    (F::InverseSqrt, "inverse_sqrt"),
    (F::Ldexp, "ldexp"),
];

impl Lowerer<'_> {
    pub(super) fn builtin(&mut self, function: F, arguments: &[Handle<Expression>]) -> Result<Val> {
        let lists = arguments.iter().map(|&a| self.scalars(a)).collect::<Result<Vec<_>>>()?;
        let (scalar, x) = (self.scalar_of(arguments[0]), lists[0].clone());
        if let Some(value) = self.geometry(function, self.type_of(arguments[0]), &lists) {
            return Ok(value);
        }
        if let Some(value) = self.packing(function, &lists) {
            return Ok(value);
        }
        // These two give a struct: all of the first member, then all of the second.
        let both =
            || [false, true].into_iter().flat_map(|second| x.iter().map(move |&x| (second, x)));
        match function {
            F::Modf => Ok(both().map(|(whole, x)| self.modf(x, whole)).collect()),
            F::Frexp => {
                let name = |exponent| if exponent { "frexp_exponent" } else { "frexp_fraction" };
                both().map(|(exponent, x)| self.through_f32(name(exponent), &[x])).collect()
            }
            _ => {
                self.each(&lists, |this, args| this.component(function, scalar, args, lists.len()))
            }
        }
    }

    fn modf(&mut self, x: Value, whole_part: bool) -> Value {
        let b = &mut self.b;
        let whole = b.unary(Trunc, x);
        if whole_part {
            return whole;
        }
        // An infinity has no fraction, though subtracting would give NaN.
        let (is_whole, zero) = (b.binary(FEq, x, whole), b.float(b.ty(x), 0.0));
        let fraction = b.binary(FSub, x, whole);
        b.select(is_whole, zero, fraction)
    }

    fn component(
        &mut self,
        function: F,
        scalar: Scalar,
        args: [Value; 4],
        count: usize,
    ) -> Result<Value> {
        let [x, y, z, _] = args;
        let (b, ty) = (&mut self.b, Type::of(scalar));
        let (min, max) = (by_kind(scalar, [FMin, SMin, UMin]), by_kind(scalar, [FMax, SMax, UMax]));
        Ok(match function {
            F::Abs if ty.is_float() => b.unary(FAbs, x),
            F::Abs if scalar.is_signed() => {
                let negated = self.negate(x);
                self.b.binary(SMax, x, negated)
            }
            F::Abs => x,
            F::Min => b.binary(min, x, y),
            F::Max => b.binary(max, x, y),
            F::Clamp => {
                let raised = b.binary(max, x, y);
                b.binary(min, raised, z)
            }
            F::Saturate => self.clamp_float(x, 0.0, 1.0),
            F::Sign if ty.is_float() => {
                let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|k| b.float(ty, k));
                let cases = [(FEq, x, zero, zero), (FLt, zero, x, one), (FLt, x, zero, minus_one)];
                cases.into_iter().fold(x, |otherwise, (op, left, right, then)| {
                    let holds = b.binary(op, left, right);
                    b.select(holds, then, otherwise)
                })
            }
            F::Sign => {
                let raised = b.with_constant(SMax, x, ty.mask());
                b.with_constant(SMin, raised, 1)
            }
            F::Radians => self.with_float(FMul, x, PI / 180.0),
            F::Degrees => self.with_float(FMul, x, 180.0 / PI),
            F::Ceil => b.unary(Ceil, x),
            F::Floor => b.unary(Floor, x),
            F::Round => b.unary(RoundEven, x),
            F::Trunc => b.unary(Trunc, x),
            F::Sqrt => b.unary(Sqrt, x),
            F::Fma => b.pure(Fma, ty, &[x, y, z]),
            F::Fract => {
                let floor = b.unary(Floor, x);
                b.binary(FSub, x, floor)
            }
            F::Mix => {
                let rest = self.float_with(FSub, 1.0, z);
                self.dot(&[x, y], &[rest, z])
            }
            F::Step => {
                let reached = b.binary(FLe, x, y);
                self.convert(reached, Scalar::Bool, scalar)
            }
            F::SmoothStep => {
                let (along, width) = (b.binary(FSub, z, x), b.binary(FSub, y, x));
                let t = b.binary(FDiv, along, width);
                let t = self.clamp_float(t, 0.0, 1.0);
                let twice = self.with_float(FMul, t, 2.0);
                let rest = self.float_with(FSub, 3.0, twice);
                self.fold_left(FMul, &[t, t, rest])
            }
            F::QuantizeToF16 => {
                let half = b.convert(FloatToFloat, x, Type::F16);
                b.convert(FloatToFloat, half, ty)
            }
            F::InverseSqrt if ty == Type::F64 => {
                let root = b.unary(Sqrt, x);
                self.float_with(FDiv, 1.0, root)
            }
            _ => match LIBRARY.iter().find(|entry| entry.0 == function) {
                Some((_, name)) => self.through_f32(name, &args[..count])?,
                None => self.bit_function(function, scalar.is_signed(), args)?,
            },
        })
    }

    pub(super) fn with_float(&mut self, op: Pure, x: Value, constant: f64) -> Value {
        let constant = self.b.float(self.b.ty(x), constant);
        self.b.binary(op, x, constant)
    }

    pub(super) fn float_with(&mut self, op: Pure, constant: f64, x: Value) -> Value {
        let constant = self.b.float(self.b.ty(x), constant);
        self.b.binary(op, constant, x)
    }

    pub(super) fn clamp_float(&mut self, x: Value, low: f64, high: f64) -> Value {
        let raised = self.with_float(FMax, x, low);
        self.with_float(FMin, raised, high)
    }

    /// A function of the maths library, which takes `f16` by way of `f32`.
    pub(super) fn through_f32(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        let ty = self.b.ty(args[0]);
        self.require(ty != Type::F64, format_args!("`{name}` of an `f64`"))?;
        let widen = |&arg: &Value| match self.b.ty(arg).is_float() {
            true => self.b.convert(FloatToFloat, arg, Type::F32),
            false => self.b.resize(arg, Type::I32, true),
        };
        let args: Values = args.iter().map(widen).collect();
        let fast = self.b.module.math == Math::Fast && self.target.hardware_maths;
        let result = match fast.then(|| self.approximate(name, &args)).flatten() {
            Some(result) => result,
            None => self.maths(&format!("{name}_f32"), &args)?,
        };
        let is_float = self.b.ty(result).is_float();
        Ok(if is_float { self.b.convert(FloatToFloat, result, ty) } else { result })
    }

    /// Each stays within the accuracy that WGSL asks for.
    fn approximate(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let x = args[0];
        Some(match name {
            "exp2" => self.b.unary(ApproxExp2, x),
            "log2" => self.b.unary(ApproxLog2, x),
            "sin" => self.b.unary(ApproxSin, x),
            "cos" => self.b.unary(ApproxCos, x),
            "inverse_sqrt" => self.b.unary(ApproxInverseSqrt, x),
            "exp" => {
                let scaled = self.with_float(FMul, x, LOG2_E);
                self.b.unary(ApproxExp2, scaled)
            }
            "log" | "pow" => {
                let log = self.b.unary(ApproxLog2, x);
                let Some(&y) = args.get(1) else { return Some(self.with_float(FMul, log, LN_2)) };
                let scaled = self.b.binary(FMul, log, y);
                self.b.unary(ApproxExp2, scaled)
            }
            "tanh" => {
                let scaled = self.with_float(FMul, x, 2.0 * LOG2_E);
                let power = self.b.unary(ApproxExp2, scaled);
                let sum = self.with_float(FAdd, power, 1.0);
                let shortfall = self.float_with(FDiv, 2.0, sum);
                self.float_with(FSub, 1.0, shortfall)
            }
            _ => return None,
        })
    }
}
