//! Rewrites the IR's operations in those of the lane IR, which has no 16-bit types and no vector
//! division.

use super::{Gang, Vectoriser};
use crate::cpu::lanes::{Builder, Op, Ty, Val, floats};
use crate::ir::{Pure, Type};

impl Vectoriser<'_> {
    pub(super) fn arithmetic(&mut self, op: Pure, from: Type, to: Type, args: &[Gang]) -> Gang {
        use Pure::*;
        let signed =
            matches!(op, SDiv | SRem | SMin | SMax | SShr | SLt | SLe | SignExtend | SToFloat);
        let mut args = args.to_vec();
        if from == Type::I16 && signed {
            for arg in args.iter_mut().take(if op == SShr { 1 } else { 2 }) {
                let high = self.with(Shl, arg, 16);
                *arg = self.with(SShr, &high, 16);
            }
        }
        let result = match op {
            UDiv => self.divide(&args[0], &args[1]),
            URem => self.remainder(&args[0], &args[1]),
            SDiv | SRem => self.signed_division(op, &args[0], &args[1]),
            _ => {
                let wide = self.plan.avx512;
                self.each(|b, i| {
                    let args: Vec<_> = args.iter().map(|arg| arg[i]).collect();
                    Arithmetic { b, wide }.any(op, from, to, args)
                })
            }
        };
        let overflows = !matches!(op, Select | And | Or | Xor | UMin | UMax | UShr | Bitcast);
        if to == Type::I16 && overflows { self.with(And, &result, 0xffff) } else { result }
    }

    pub(super) fn divide(&mut self, a: &Gang, b: &Gang) -> Gang {
        use Pure::*;
        let divisor = self.uniform(b).and_then(|scalar| self.b.constant(scalar));
        if let Some(divisor) = divisor.filter(|divisor| divisor.is_power_of_two()) {
            return self.with(UShr, a, divisor.ilog2().into());
        }
        let scalar = |builder: &mut Builder, a, b| {
            let b = builder.with(UMax, b, 1);
            builder.binary(UDiv, a, b)
        };
        let uniform =
            |gang: &Gang| gang.iter().map(|&v| self.b.uniform(v)).collect::<Option<Gang>>();
        if let (Some(a), Some(b)) = (uniform(a), uniform(b)) {
            return self.each(|builder, i| {
                let quotient = scalar(builder, a[i], b[i]);
                builder.splat(quotient)
            });
        }
        if self.b.ty(a[0]) == Ty::V64 {
            let active = self.flow.active.clone();
            let lane = |this: &mut Self, args: &[Val]| scalar(&mut this.b, args[0], args[1]);
            return self.each_lane(&active, &[a, b], Some(Ty::V64), lane).expect("it has a result");
        }
        // (a + 1/2) / b is at least 1 / 2b from an integer, far more than two roundings in f64.
        let (a, b) = (self.unary(UToFloat, Ty::V64, a), self.unary(UToFloat, Ty::V64, b));
        let quotient = if self.uniform(&b).is_some() {
            let one = self.constant(Ty::V64, 1f64.to_bits());
            let (inverse, a) = (self.binary(FDiv, &one, &b), self.with(FAdd, &a, 0.5f64.to_bits()));
            self.binary(FMul, &a, &inverse)
        } else {
            self.binary(FDiv, &a, &b)
        };
        // The low bits of 2^52 + q are those of q.
        let whole = self.unary(Floor, Ty::V64, &quotient);
        let biased = self.with(FAdd, &whole, ((1u64 << 52) as f64).to_bits());
        self.unary(Truncate, Ty::V32, &biased)
    }

    pub(super) fn remainder(&mut self, a: &Gang, b: &Gang) -> Gang {
        let divisor = self.uniform(b).and_then(|scalar| self.b.constant(scalar));
        if let Some(divisor) = divisor.filter(|divisor| divisor.is_power_of_two()) {
            return self.with(Pure::And, a, divisor - 1);
        }
        let quotient = self.divide(a, b);
        let whole = self.binary(Pure::Mul, &quotient, b);
        self.binary(Pure::Sub, a, &whole)
    }

    fn signed_division(&mut self, op: Pure, a: &Gang, b: &Gang) -> Gang {
        let top = u64::from(self.b.ty(a[0]).bytes()) * 8 - 1;
        let (sign_a, sign_b) = (self.with(Pure::SShr, a, top), self.with(Pure::SShr, b, top));
        let negate_if = |this: &mut Self, value: &Gang, sign: &Gang| {
            let flipped = this.binary(Pure::Xor, value, sign);
            this.binary(Pure::Sub, &flipped, sign)
        };
        let (a, b) = (negate_if(self, a, &sign_a), negate_if(self, b, &sign_b));
        let (magnitude, sign) = match op {
            Pure::SDiv => (self.divide(&a, &b), self.binary(Pure::Xor, &sign_a, &sign_b)),
            _ => (self.remainder(&a, &b), sign_a),
        };
        negate_if(self, &magnitude, &sign)
    }
}

/// Operations on one vector.
struct Arithmetic<'a> {
    b: &'a mut Builder,
    /// Whether the processor has AVX-512's operations.
    wide: bool,
}

impl Arithmetic<'_> {
    fn any(&mut self, op: Pure, from: Type, to: Type, mut args: Vec<Val>) -> Val {
        use Pure::*;
        let (ty, a) = (Ty::holding(to), args[0]);
        match op {
            Bitcast => return a,
            FNeg => return self.b.with(Xor, a, to.sign_bit()),
            FAbs => return self.b.with(And, a, !to.sign_bit()),
            _ => {}
        }
        if from == Type::F16 && floats(op).0 {
            args.iter_mut().for_each(|arg| *arg = self.half_to_float(*arg));
        }
        if from == Type::F16 && op == Fma {
            args.iter_mut().for_each(|arg| *arg = self.b.op(FloatToFloat, Ty::V64, &[*arg]));
        }
        let (a, source) = (args[0], self.b.ty(args[0]));
        let result = match op {
            ZeroExtend if from == Type::Bool => {
                let (one, zero) = (self.b.int(ty, 1), self.b.int(ty, 0));
                self.b.select(a, one, zero)
            }
            ZeroExtend | SignExtend | Truncate | FloatToFloat if source == ty => a,
            FloatToFloat if to == Type::F16 => a,
            FloatToU | FloatToS if to == Type::I16 => {
                let whole = self.float_to_int(FloatToS, ty, a);
                let (least, most) = if op == FloatToU { (0, 0xffff) } else { (!0x7fff, 0x7fff) };
                let above = self.b.with(SMax, whole, least);
                self.b.with(SMin, above, most)
            }
            FloatToU | FloatToS => self.float_to_int(op, ty, a),
            Shl | UShr | SShr if ty == Ty::V64 => {
                let count = self.b.op(ZeroExtend, ty, &[args[1]]);
                self.b.binary(op, a, count)
            }
            UMulHigh | SMulHigh => {
                let extend = if op == UMulHigh { ZeroExtend } else { SignExtend };
                let [a, b] = [a, args[1]].map(|factor| self.b.op(extend, Ty::V64, &[factor]));
                let product = self.b.binary(Mul, a, b);
                let high = self.b.with(UShr, product, 32);
                self.b.op(Truncate, ty, &[high])
            }
            FMin | FMax => self.extreme(op, a, args[1]),
            Fma => self.b.op(op, source, &args),
            _ => self.b.op(op, ty, &args),
        };
        if to == Type::F16 && floats(op).1 { self.float_to_half(result) } else { result }
    }

    fn float_to_int(&mut self, op: Pure, ty: Ty, float: Val) -> Val {
        let b = &mut *self.b;
        let (whole, zero) = (b.op(op, ty, &[float]), b.int(ty, 0));
        if !self.wide {
            return whole;
        }
        // Out of range, AVX-512 gives the greatest unsigned integer or the least signed one.
        if op == Pure::FloatToU {
            let none = b.int(b.ty(float), 0);
            let positive = b.binary(Pure::FLt, none, float);
            return b.select(positive, whole, zero);
        }
        let sign = ty.element(false).sign_bit();
        let fits = b.with(Pure::FLt, float, b.ty(float).element(true).round(sign as f64));
        let (is_number, greatest) = (b.binary(Pure::FEq, float, float), b.int(ty, !sign));
        let otherwise = b.select(is_number, greatest, zero);
        b.select(fits, whole, otherwise)
    }

    fn extreme(&mut self, op: Pure, a: Val, b: Val) -> Val {
        use Pure::*;
        let (a, b) = if self.b.is_constant(a) { (b, a) } else { (a, b) };
        let element = self.b.ty(a).element(true);
        // A plain comparison is right when `b` is a number, and wins any tie between zeros.
        let losing_zero = if op == FMin { 0 } else { element.sign_bit() };
        let plain = |bits| bits != losing_zero && !element.to_f64(bits).is_nan();
        let plain = self.b.constant(b).is_some_and(plain);
        if self.wide && !plain {
            return self.b.binary(op, a, b);
        }
        let wins = if op == FMin { self.b.binary(FLt, a, b) } else { self.b.binary(FLt, b, a) };
        let picked = self.b.select(wins, a, b);
        if plain {
            return picked;
        }
        let (tie, both) =
            (self.b.binary(FEq, a, b), self.b.binary(if op == FMin { Or } else { And }, a, b));
        let (picked, is_nan) = (self.b.select(tie, both, picked), self.b.binary(FNe, b, b));
        self.b.select(is_nan, a, picked)
    }

    fn half_to_float(&mut self, half: Val) -> Val {
        use Pure::*;
        let b = &mut *self.b;
        if let Some(bits) = b.constant(half) {
            return b.int(Ty::V32, Type::F32.round(Type::F16.to_f64(bits)));
        }
        if self.wide {
            return b.pure(Op::HalfToFloat, Ty::V32, &[half]);
        }
        let magnitude = b.with(And, half, 0x7fff);
        let shifted = b.with(Shl, magnitude, 13);
        let (normal, special) = (b.with(Add, shifted, 112 << 23), b.with(Or, shifted, 255 << 23));
        // A subnormal is 2^-14 (1 + fraction), less 2^-14.
        let lifted = b.with(Add, shifted, 113 << 23);
        let subnormal = b.with(FSub, lifted, 113 << 23);
        let (tiny, finite) = (b.with(SLt, magnitude, 0x400), b.with(SLt, magnitude, 0x7c00));
        let number = b.select(tiny, subnormal, normal);
        let (unsigned, sign) = (b.select(finite, number, special), b.binary(Xor, half, magnitude));
        let sign = b.with(Shl, sign, 16);
        b.binary(Or, unsigned, sign)
    }

    fn float_to_half(&mut self, mut float: Val) -> Val {
        use Pure::*;
        let b = &mut *self.b;
        if b.ty(float) == Ty::V64 {
            // Round to odd at f32's precision, so that rounding again is like rounding once.
            let low = b.with(And, float, (1 << 29) - 1);
            let sticky = b.with(Add, low, (1 << 29) - 1);
            let odd = b.binary(Or, float, sticky);
            let short = b.with(And, odd, !0 << 29);
            float = b.op(FloatToFloat, Ty::V32, &[short]);
        }
        if self.wide {
            return b.pure(Op::FloatToHalf, Ty::V32, &[float]);
        }
        let magnitude = b.with(And, float, 0x7fff_ffff);
        // Adding a half rounds at the last place of a subnormal f16.
        let lifted = b.with(FAdd, magnitude, 0.5f32.to_bits().into());
        let subnormal = b.with(Sub, lifted, 0.5f32.to_bits().into());
        let last = b.with(UShr, magnitude, 13);
        let (odd, rebased) = (b.with(And, last, 1), b.with(Sub, magnitude, (112 << 23) - 0xfff));
        let rounded = b.binary(Add, rebased, odd);
        let normal = b.with(UShr, rounded, 13);
        let normal = b.with(SMin, normal, 0x7c00);
        let (tiny, is_number) =
            (b.with(SLt, magnitude, 113 << 23), b.with(SLt, magnitude, 0x7f80_0001));
        let (number, nan) = (b.select(tiny, subnormal, normal), b.int(Ty::V32, 0x7e00));
        let (unsigned, sign) = (b.select(is_number, number, nan), b.binary(Xor, float, magnitude));
        let sign = b.with(UShr, sign, 16);
        b.binary(Or, unsigned, sign)
    }
}
