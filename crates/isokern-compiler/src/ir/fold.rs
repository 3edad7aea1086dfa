//! The algebra of the builder. Every rule keeps results the same to the bit, NaNs aside.

use smallvec::smallvec;

use super::Pure::*;
use super::build::Key;
use super::*;

/// How far into `a && b && ...` a branch's condition is taken apart.
const DEEPEST_ASSUMPTION: u32 = 6;

/// The integer comparison that holds of swapped arguments exactly when this one fails.
fn opposite(op: Pure) -> Option<Pure> {
    let pairs = [(Eq, Ne), (ULt, ULe), (SLt, SLe)];
    pairs.into_iter().find_map(|(a, b)| (op == a).then_some(b).or((op == b).then_some(a)))
}

fn is_subnormal(ty: Type, bits: u64) -> bool {
    ty == Type::F32 && f32::from_bits(bits as u32).is_subnormal()
}

impl Builder {
    pub(super) fn fold_constants(&mut self, op: Pure, ty: Type, args: &[Value]) -> Option<Value> {
        let from = self.ty(*args.first()?);
        if op == Select {
            return self.module.constant(args[0]).map(|holds| args[2 - holds as usize]);
        }
        let mut bits = [0; 3];
        for (bits, &arg) in bits.iter_mut().zip(args) {
            *bits = self.module.constant(arg)?;
        }
        let result = evaluate(op, from, ty, bits);
        let subnormal = is_subnormal(ty, result) || bits.iter().any(|&b| is_subnormal(from, b));
        let device_decides =
            op.is_approximation() || (self.module.flushes_subnormals && subnormal && op != Bitcast);
        (!device_decides).then(|| self.constant(ty, result))
    }

    pub(super) fn fold_table_load(&mut self, access: &Access, types: &[Type]) -> Option<Values> {
        let Space::Constant(bytes) = &self.module.variables[access.var].space else { return None };
        let Linear { offset, terms, scalar, count, .. } = self.module.linear(access);
        let (bytes, size) = (bytes.clone(), scalar.size() as usize);
        let bytes = bytes.get(offset as usize..)?.get(..size * count as usize)?;
        let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        (terms.is_empty() && access.guard.is_none())
            .then(|| bytes.chunks(size).map(|bytes| self.constant(types[0], bits(bytes))).collect())
    }

    pub(super) fn infer(&self, op: Pure, ty: Type, args: &[Value]) -> Facts {
        let below = |count: u32| Facts::up_to(u64::from(count) - 1);
        match op {
            LocalIndex => below(self.module.invocations()),
            LocalId(axis) => below(self.module.interface.workgroup_size[axis as usize]),
            _ => {
                let facts = |i: usize| args.get(i).map(|&arg| self.facts(arg)).unwrap_or_default();
                Facts::of(op, ty, [facts(0), facts(1), facts(2)])
            }
        }
    }

    /// Records that a condition has this truth from here to the end of the current region.
    pub fn assume(&mut self, condition: Value, truth: bool) {
        self.assume_within(condition, truth, DEEPEST_ASSUMPTION);
    }

    fn assume_within(&mut self, condition: Value, truth: bool, depth: u32) {
        self.learn(condition, Facts::exactly(truth.into()));
        let Some((op, [a, b, spare])) = self.formula(condition).filter(|_| depth > 0) else {
            return;
        };
        match (op, truth) {
            (Not, _) => self.assume_within(a, !truth, depth - 1),
            (And, true) | (Or, false) => {
                self.assume_within(a, truth, depth - 1);
                self.assume_within(b, truth, depth - 1);
            }
            _ => {}
        }
        let Some(other) = opposite(op) else { return };
        let swapped = if op.is_commutative() { [a, b, spare] } else { [b, a, spare] };
        let untrue = self.bool(!truth);
        self.offer(Key::Pure((other, swapped), Type::Bool), smallvec![untrue]);
        let (op, low, high) = if truth { (op, a, b) } else { (other, b, a) };
        let (ty, of_low, of_high) = (self.ty(low), self.facts(low), self.facts(high));
        let gap = u64::from(matches!(op, ULt | SLt));
        let at_least = |min: u64, max: u64| Facts { min: min.saturating_add(gap), max, zeros: 0 };
        match op {
            Eq => {
                self.learn(low, of_high);
                self.learn(high, of_low);
            }
            Ne if self.module.constant(b) == Some(0) => {
                self.learn(a, Facts { min: 1, ..Facts::any(ty) });
            }
            ULt | ULe => {
                self.learn(low, Facts::up_to(of_high.max.saturating_sub(gap)));
                self.learn(high, at_least(of_low.min, ty.mask()));
            }
            SLt | SLe if of_low.is_non_negative(ty) => {
                self.learn(low, Facts::up_to(of_high.max.min(ty.mask() >> 1).saturating_sub(gap)));
                self.learn(high, at_least(of_low.min, ty.mask() >> 1));
            }
            _ => {}
        }
    }

    /// A simpler way to compute an operation, whose constant argument, if any, comes second.
    pub(super) fn rearrange(&mut self, op: Pure, ty: Type, args: [Value; 3]) -> Option<Value> {
        let [a, b, c] = args;
        match op.arity() {
            0 => {
                let flat = self.module.interface.workgroup_size[1..] == [1, 1];
                (op == LocalId(0) && flat).then(|| self.position(LocalIndex))
            }
            1 => self.rearrange_unary(op, ty, a),
            2 if self.ty(a).is_float() => self.rearrange_float(op, a, b),
            2 => self.rearrange_int(op, a, b),
            _ if op == Select => self.rearrange_select(a, b, c),
            _ => None,
        }
    }

    fn rearrange_unary(&mut self, op: Pure, ty: Type, a: Value) -> Option<Value> {
        if op == SignExtend && self.facts(a).is_non_negative(self.ty(a)) {
            return Some(self.convert(ZeroExtend, a, ty));
        }
        let (inner, [x, y, _]) = self.formula(a)?;
        match (op, inner) {
            (Not, Not) | (FNeg, FNeg) | (Bitcast, Bitcast) => Some(x),
            (Truncate, ZeroExtend | SignExtend) if self.ty(x) == ty => Some(x),
            (Not, _) => opposite(inner).map(|other| self.binary(other, y, x)),
            _ => None,
        }
    }

    fn rearrange_float(&mut self, op: Pure, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let product = |value| self.formula(value).filter(|formula| formula.0 == FMul);
        if self.module.math == crate::Math::Fast && matches!(op, FAdd | FSub) {
            let signed = |this: &mut Self, v| if op == FSub { this.unary(FNeg, v) } else { v };
            let fused = match (product(a), product(b)) {
                (_, Some((_, [x, y, _]))) => Some([signed(self, x), y, a]),
                (Some((_, [x, y, _])), _) => Some([x, y, signed(self, b)]),
                _ => None,
            };
            return fused.map(|args| self.pure(Fma, ty, &args));
        }
        let k = ty.to_f64(self.module.constant(b)?);
        let is_power_of_two = k.is_normal() && k.to_bits() << 12 == 0;
        let inverse = ty.round(k.recip());
        let exact = is_power_of_two && ty.to_f64(inverse) * k == 1.0;
        let usable = self.module.math == crate::Math::Fast && ty.to_f64(inverse).is_normal();
        match op {
            FMul if k == 1.0 && !self.module.flushes_subnormals => Some(a),
            FDiv if (exact || usable) && !is_subnormal(ty, inverse) => {
                Some(self.with_constant(FMul, a, inverse))
            }
            _ => None,
        }
    }

    fn rearrange_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let truth = |value| self.module.constant(value).filter(|_| self.ty(value) == Type::Bool);
        match (self.formula(condition), truth(a), truth(b)) {
            _ if a == b => Some(a),
            (Some((Not, [inner, ..])), ..) => Some(self.select(inner, b, a)),
            (_, Some(1), _) => Some(self.binary(Or, condition, b)),
            (_, _, Some(0)) => Some(self.binary(And, condition, a)),
            (_, Some(_), _) | (_, _, Some(_)) => {
                let (op, other) = if truth(a).is_some() { (And, b) } else { (Or, a) };
                let unless = self.unary(Not, condition);
                Some(self.binary(op, unless, other))
            }
            _ => None,
        }
    }

    fn rearrange_int(&mut self, op: Pure, a: Value, b: Value) -> Option<Value> {
        let (ty, of_a, of_b) = (self.ty(a), self.facts(a), self.facts(b));
        let signless =
            [(SDiv, UDiv), (SRem, URem), (SLt, ULt), (SLe, ULe), (SMin, UMin), (SMax, UMax)];
        if of_a.is_non_negative(ty) {
            let found = signless.iter().find(|pair| pair.0 == op && of_b.is_non_negative(ty));
            if let Some(unsigned) = found.map(|pair| pair.1).or((op == SShr).then_some(UShr)) {
                return Some(self.binary(unsigned, a, b));
            }
        }
        match op {
            And | Or | UMin | UMax | SMin | SMax if a == b => return Some(a),
            Sub | Xor if a == b => return Some(self.constant(ty, 0)),
            _ if a == b && op.is_comparison() => {
                return Some(self.bool(matches!(op, Eq | ULe | SLe)));
            }
            UMin | UMax if of_a.max <= of_b.min => return Some(if op == UMin { a } else { b }),
            UMin | UMax if of_b.max <= of_a.min => return Some(if op == UMin { b } else { a }),
            URem if of_a.max < of_b.min => return Some(a),
            _ => {}
        }
        for (product, sum) in [(a, b), (b, a)] {
            if let (Add, Some((dot @ (UDot4 | SDot4), [x, y, start]))) = (op, self.formula(product))
                && self.module.constant(start) == Some(0)
            {
                return Some(self.pure(dot, ty, &[x, y, sum]));
            }
        }
        let offset = |value| {
            let (op, [base, k, _]) = self.formula(value)?;
            Some((base, self.module.constant(k).filter(|_| op == Add)?))
        };
        let Some(k) = self.module.constant(b) else {
            // Constants move outwards in a sum, where they can become an address's offset.
            let ((base, k), other) = match op {
                Add => offset(a).map(|found| (found, b)).or(offset(b).map(|found| (found, a)))?,
                _ => return None,
            };
            let sum = self.binary(Add, base, other);
            return Some(self.with_constant(Add, sum, k));
        };
        if let Some((Select, [condition, x, y])) = self.formula(a)
            && op.is_comparison()
            && [x, y].iter().all(|&arm| self.module.constant(arm).is_some())
        {
            let [x, y] = [x, y].map(|arm| self.binary(op, arm, b));
            return Some(self.select(condition, x, y));
        }
        let log = u64::from(k.trailing_zeros());
        let inner = self.formula(a).and_then(|(inner, [x, j, _])| {
            Some((inner, x, self.module.constant(j).filter(|_| inner.arity() == 2)?))
        });
        Some(match (op, inner) {
            (Add | Sub | Or | Xor | Shl | UShr | SShr, _) if k == 0 => a,
            (SDiv, _) if k == 1 => a,
            (And, _) if of_a.possible_bits() & !k == 0 => a,
            (Or, _) if k == ty.mask() => b,
            (Xor, _) if k == ty.mask() => self.unary(Not, a),
            (Sub, _) => self.with_constant(Add, a, k.wrapping_neg()),
            (Mul, _) if k.is_power_of_two() => self.with_constant(Shl, a, log),
            (UDiv, _) if k.is_power_of_two() => self.with_constant(UShr, a, log),
            (URem, _) if k.is_power_of_two() => self.with_constant(And, a, k - 1),
            (Add | Mul | And | Or | Xor, Some((inner, x, j))) if inner == op => {
                self.with_constant(op, x, evaluate(op, ty, ty, [j, k, 0]))
            }
            (Shl | UShr, Some((inner, x, j))) if inner == op && j + k < ty.bits().into() => {
                self.with_constant(op, x, j + k)
            }
            (Mul | Shl, Some((Add, x, j))) => {
                let scaled = self.binary(op, x, b);
                self.with_constant(Add, scaled, evaluate(op, ty, ty, [j, k, 0]))
            }
            _ => return None,
        })
    }
}
