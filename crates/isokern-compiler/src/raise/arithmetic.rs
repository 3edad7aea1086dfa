//! Rewrites the operations that Metal or Vulkan would not compute as `evaluate` does.
//!
//! Vulkan and Direct3D drivers may fuse, reassociate and assume that there are no NaNs, and wgpu
//! has no switch for it. So there a float is *hidden* from them: its bits are XORed with a word of
//! the value block that is always zero, which no algebra can see through.

use smallvec::smallvec;

use super::{Dialect, memory};
use crate::ir::Pure::*;
use crate::ir::{Builder, Module, Op, Pure, Type, Value, Var};
use crate::{Math, passes};

pub(super) fn rewrite(module: &mut Module, dialect: Dialect, launch_words: Option<Var>) {
    let widen_fma = matches!(dialect, Dialect::Portable(device) if device.widen_fma);
    passes::rewrite(module, |b, inst| {
        let Op::Pure(op) = inst.op else { return None };
        let ty = b.ty(inst.results[0]);
        let value = Rewriter { b, launch_words, widen_fma }.replace(op, ty, &inst.args)?;
        Some(smallvec![value])
    });
}

struct Rewriter<'a> {
    b: &'a mut Builder,
    /// Present where floats must be hidden.
    launch_words: Option<Var>,
    widen_fma: bool,
}

impl Rewriter<'_> {
    fn replace(&mut self, op: Pure, ty: Type, args: &[Value]) -> Option<Value> {
        let exact = self.b.module.math == Math::Exact;
        Some(match op {
            LocalId(axis) => self.local_id(axis as usize),
            // Vulkan leaves the remainder of negative numbers undefined.
            SRem => {
                let quotient = self.b.binary(SDiv, args[0], args[1]);
                let product = self.b.binary(Mul, quotient, args[1]);
                self.b.binary(Sub, args[0], product)
            }
            UMulHigh | SMulHigh => {
                let [x, y] = [0, 1].map(|i| self.b.resize(args[i], Type::I64, op == SMulHigh));
                let product = self.b.binary(Mul, x, y);
                let high = self.b.with_constant(UShr, product, 32);
                self.b.convert(Truncate, high, ty)
            }
            FMin | FMax => self.min_max(op == FMin, args[0], args[1]),
            FloatToU | FloatToS => self.saturate(op, args[0], ty),
            _ if self.launch_words.is_none() => return None,
            Fma => self.fma(args[0], args[1], args[2]),
            FDiv | Sqrt if exact && ty == Type::F32 && !self.widen_fma => self.refined(op, args),
            FAdd | FSub | FEq | FNe | FLt | FLe => self.strict(op, args[0], args[1]),
            FMul | FDiv if exact => self.strict(op, args[0], args[1]),
            Sqrt | FloatToFloat | UToFloat | SToFloat if exact => {
                let value = self.b.pure(op, ty, args);
                self.hide(value)
            }
            // Some drivers subtract from +0, or flush a subnormal.
            FNeg => self.on_bits(Xor, args[0], ty.sign_bit()),
            FAbs => self.on_bits(And, args[0], !ty.sign_bit()),
            _ => return None,
        })
    }

    /// Workgroups are launched in one dimension, which also fixes how they divide into subgroups.
    fn local_id(&mut self, axis: usize) -> Value {
        let size = self.b.module.interface.workgroup_size;
        let index = self.b.position(LocalIndex);
        let row = self.b.with_constant(UDiv, index, size[..axis].iter().product::<u32>().into());
        self.b.with_constant(URem, row, size[axis].into())
    }

    fn bits(&mut self, value: Value) -> Value {
        self.b.convert(Bitcast, value, self.b.ty(value).as_int())
    }

    fn on_bits(&mut self, op: Pure, value: Value, operand: u64) -> Value {
        let bits = self.bits(value);
        let bits = self.b.with_constant(op, bits, operand);
        self.b.convert(Bitcast, bits, self.b.ty(value))
    }

    /// Compares the bits of infinity with those of a value's magnitude.
    fn infinity_is(&mut self, comparison: Pure, value: Value) -> Value {
        let (ty, bits) = (self.b.ty(value), self.bits(value));
        let size = self.b.with_constant(And, bits, !ty.sign_bit());
        let infinity = self.b.constant(ty.as_int(), ty.round(f64::INFINITY));
        self.b.binary(comparison, infinity, size)
    }

    fn is_nan(&mut self, value: Value) -> Value {
        match self.launch_words {
            Some(_) => self.infinity_is(ULt, value),
            None => self.b.binary(FNe, value, value),
        }
    }

    /// The same float or `Bool`, about which the driver's compiler knows nothing.
    fn hide(&mut self, value: Value) -> Value {
        let Some(words) = self.launch_words else { return value };
        let (ty, zero) = (self.b.ty(value), memory::launch_word(self.b, words, 0));
        let zero = match ty {
            Type::Bool => self.b.with_constant(Ne, zero, 0),
            _ => self.b.resize(zero, ty.as_int(), true),
        };
        let bits = self.bits(value);
        let bits = self.b.binary(Xor, bits, zero);
        self.b.convert(Bitcast, bits, ty)
    }

    /// Hides the constants that invite algebra which is wrong for NaN, infinity or -0.
    fn hide_if_special(&mut self, value: Value) -> Value {
        let number = self.b.module.constant(value).map(|bits| self.b.ty(value).to_f64(bits));
        if number.is_some_and(|number| !number.is_normal()) { self.hide(value) } else { value }
    }

    /// An operation or comparison that is computed as written.
    fn strict(&mut self, op: Pure, x: Value, y: Value) -> Value {
        let y = if x == y || op == FDiv { self.hide(y) } else { self.hide_if_special(y) };
        let x = self.hide_if_special(x);
        let value = self.b.binary(op, x, y);
        self.hide(value)
    }

    fn fma(&mut self, x: Value, y: Value, z: Value) -> Value {
        let ty = self.b.ty(x);
        let args = [x, y, z].map(|arg| self.hide_if_special(arg));
        if !self.widen_fma || ty == Type::F64 {
            let value = self.b.pure(Fma, ty, &args);
            return self.hide(value);
        }
        // The wide product is exact. Rounding the sum to odd lets the narrowing round it once.
        let wide = if ty == Type::F16 { Type::F32 } else { Type::F64 };
        let [x, y, z] = args.map(|arg| self.b.convert(FloatToFloat, arg, wide));
        let product = self.strict(FMul, x, y);
        let sum = self.strict(FAdd, product, z);
        let z_taken = self.strict(FSub, sum, product);
        let product_taken = self.strict(FSub, sum, z_taken);
        let lost = [(product, product_taken), (z, z_taken)].map(|(a, b)| self.strict(FSub, a, b));
        let lost = self.strict(FAdd, lost[0], lost[1]);

        let (sum_bits, lost_bits) = (self.bits(sum), self.bits(lost));
        let signs = self.b.binary(Xor, sum_bits, lost_bits);
        let overshot = self.b.with_constant(UShr, signs, (wide.bits() - 1).into());
        let truncated = self.b.binary(Sub, sum_bits, overshot);
        let odd = self.b.with_constant(Or, truncated, 1);
        let lost_size = self.b.with_constant(And, lost_bits, !wide.sign_bit());
        let (was_exact, special) =
            (self.b.with_constant(Eq, lost_size, 0), self.infinity_is(ULe, sum));
        let keep = self.b.binary(Or, was_exact, special);
        let bits = self.b.select(keep, sum_bits, odd);
        let rounded = self.b.convert(Bitcast, bits, wide);
        let narrow = self.b.convert(FloatToFloat, rounded, ty);
        self.hide(narrow)
    }

    /// Drivers may miss a quotient or root by two ulps, even an exact one. One Newton step fixes it.
    fn refined(&mut self, op: Pure, args: &[Value]) -> Value {
        let x = args[0];
        let (guess, factor, scale) = match op {
            FDiv => (self.strict(FDiv, x, args[1]), args[1], 1.0),
            _ => {
                let root = self.b.unary(Sqrt, x);
                let root = self.hide(root);
                (root, root, 0.5)
            }
        };
        let negated = self.b.unary(FNeg, guess);
        let residue = self.fma(negated, factor, x);
        let scale = self.b.float(Type::F32, scale);
        let slope = self.b.binary(FDiv, scale, factor);
        let better = self.fma(residue, slope, guess);
        let zero = self.b.float(Type::F32, 0.0);
        let (was_exact, special) = (self.strict(FEq, residue, zero), self.infinity_is(ULe, better));
        let keep = self.b.binary(Or, was_exact, special);
        self.b.select(keep, guess, better)
    }

    fn min_max(&mut self, least: bool, x: Value, y: Value) -> Value {
        let ty = self.b.ty(x);
        if let Some(k) = self.b.module.constant(y).map(|bits| ty.to_f64(bits))
            && (k.abs() >= f32::MIN_POSITIVE.into() || k == 0.0)
        {
            // One comparison will do. A tie goes to `x` if that can be the better zero.
            let op = if k.is_sign_positive() == least { FLe } else { FLt };
            let wins = if least { self.strict(op, x, y) } else { self.strict(op, y, x) };
            return self.b.select(wins, x, y);
        }
        // Bits order as the numbers do, zeros and subnormals included, but backwards given a sign.
        let (x_bits, y_bits) = (self.bits(x), self.bits(y));
        let either = self.b.binary(Or, x_bits, y_bits);
        let backwards = self.b.with_constant(SLt, either, 0);
        let (low, high) = if least { (x_bits, y_bits) } else { (y_bits, x_bits) };
        let forwards = self.b.binary(ULt, low, high);
        let wins = self.b.binary(Xor, forwards, backwards);
        let (x_is_nan, y_is_nan) = (self.is_nan(x), self.is_nan(y));
        let best = self.b.select(wins, x, y);
        let best = self.b.select(x_is_nan, y, best);
        self.b.select(y_is_nan, x, best)
    }

    /// naga clamps to the floats within the integer's range, and leaves NaN open.
    fn saturate(&mut self, op: Pure, x: Value, to: Type) -> Value {
        let from = self.b.ty(x).max(Type::F32);
        let x = self.b.convert(FloatToFloat, x, from);
        let most = if op == FloatToS { to.mask() >> 1 } else { to.mask() };
        let mut value = self.b.pure(op, to.max(Type::I32), &[x]);
        if to == Type::I16 {
            if op == FloatToS {
                value = self.b.with_constant(SMax, value, !most);
            }
            value = self.b.convert(Truncate, value, to);
        }
        let limit = self.b.float(from, most as f64 + 1.0);
        let (too_big, is_nan) = (self.b.binary(FLe, limit, x), self.is_nan(x));
        let (most, zero) = (self.b.constant(to, most), self.b.constant(to, 0));
        let value = self.b.select(too_big, most, value);
        self.b.select(is_nan, zero, value)
    }
}
