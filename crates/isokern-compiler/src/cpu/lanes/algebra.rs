//! Simplifies operations as they are built.
//!
//! This is the stride analysis: a vector that is a scalar plus a constant for each lane stays in
//! that form, so uniform work is scalar, and addresses and bounds checks can be read off later.

use smallvec::SmallVec;

use super::{Builder, Op, Pattern, Ty, Val, floats};
use crate::ir::{Pure, evaluate};

/// The most nodes in a lazy mask, each of which may be placed once for each use.
const MAX_LAZY_WEIGHT: u8 = 48;

/// A vector as a scalar (zero, if absent) plus a constant for each lane.
#[derive(Clone, PartialEq)]
pub(in crate::cpu) struct Affine {
    pub base: Option<Val>,
    pub offsets: Pattern,
}

impl Builder {
    /// A constant scalar, or a vector of it.
    pub fn int(&mut self, ty: Ty, bits: u64) -> Val {
        let bits = bits & ty.element(false).mask();
        let scalar = self.lazy(Op::Const(bits), ty.scalar(), &[]);
        self.known[scalar].zeros = bits.trailing_zeros() as u8;
        if ty.is_vector() { self.splat(scalar) } else { scalar }
    }

    pub fn splat(&mut self, scalar: Val) -> Val {
        self.lazy(Op::Splat, self.ty(scalar).vector(), &[scalar])
    }

    /// Notes that the lanes of a vector are all alike.
    pub fn alike(&mut self, vector: Val) -> Val {
        let first = self.lazy(Op::First, self.ty(vector).scalar(), &[vector]);
        self.splat(first)
    }

    /// Whether a uniform vector is at home in a vector register.
    pub fn is_resident(&self, vector: Val) -> bool {
        let first = self.uniform(vector).is_some_and(|base| self.nodes[base].op == Op::First);
        first && self.ty(vector) != Ty::Mask
    }

    /// A constant vector.
    pub fn vector(&mut self, ty: Ty, lane: impl FnMut(usize) -> u64) -> Val {
        let offsets = (0..self.lanes).map(lane).collect();
        self.ramp(ty, Affine { base: None, offsets })
    }

    /// The vector that an affine form stands for.
    pub fn ramp(&mut self, ty: Ty, Affine { base, mut offsets }: Affine) -> Val {
        offsets.iter_mut().for_each(|offset| *offset &= ty.element(false).mask());
        if offsets.iter().all(|&offset| offset == offsets[0]) {
            let scalar = self.plus(ty, base, offsets[0]);
            return self.splat(scalar);
        }
        let id = self.pattern_id(offsets);
        let lanes = self.lazy(Op::Lanes(id), ty, &[]);
        let Some(base) = base else { return lanes };
        let base = self.splat(base);
        self.lazy(Op::Pure(Pure::Add), ty, &[base, lanes])
    }

    /// The scalar `base + offset`.
    pub fn plus(&mut self, ty: Ty, base: Option<Val>, offset: u64) -> Val {
        match base {
            Some(base) if offset == 0 => base,
            Some(base) => self.with(Pure::Add, base, offset),
            None => self.int(ty.scalar(), offset),
        }
    }

    /// The affine form of a vector, with every constant in the offsets.
    pub fn affine(&self, value: Val) -> Option<Affine> {
        let ty = self.ty(value);
        if ty == Ty::Mask {
            let offsets = Pattern::from_elem(0, self.lanes);
            return self.uniform(value).map(|base| Affine { base: Some(base), offsets });
        }
        let (base, mut offsets) = match (self.nodes[value].op, self.made_by(Pure::Add, value)) {
            (Op::Lanes(id), _) => {
                return Some(Affine { base: None, offsets: self.patterns[id].clone() });
            }
            (_, Some([base, lanes])) => (self.uniform(base)?, self.pattern(lanes)?),
            _ => (self.uniform(value)?, Pattern::from_elem(0, self.lanes)),
        };
        let sum =
            self.made_by(Pure::Add, base).and_then(|[a, b]| Some((Some(a), self.constant(b)?)));
        let whole = self.constant(base).map(|bits| (None, bits));
        let (base, extra) = whole.or(sum).unwrap_or((Some(base), 0));
        let mask = ty.element(false).mask();
        offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_add(extra) & mask);
        Some(Affine { base, offsets })
    }

    /// An operation on two values of one type.
    pub fn binary(&mut self, op: Pure, a: Val, b: Val) -> Val {
        let ty = self.ty(a);
        let truth = if ty.is_vector() { Ty::Mask } else { Ty::Bool };
        self.op(op, if op.is_comparison() { truth } else { ty }, &[a, b])
    }

    /// An operation whose second argument is a constant.
    pub fn with(&mut self, op: Pure, a: Val, bits: u64) -> Val {
        let b = self.int(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Val) -> Val {
        self.op(Pure::Not, self.ty(a), &[a])
    }

    pub fn select(&mut self, condition: Val, a: Val, b: Val) -> Val {
        self.op(Pure::Select, self.ty(a), &[condition, a, b])
    }

    /// [`Op::Any`], [`Op::All`] or [`Op::Bits`] of a mask.
    pub fn summary(&mut self, op: Op, mask: Val) -> Val {
        let full = (1 << self.lanes) - 1;
        let bits = self.pattern(mask).map(|lanes| lanes.iter().rfold(0, |sum, bit| sum << 1 | bit));
        match (op, bits, self.uniform(mask)) {
            (Op::Bits, Some(bits), _) => self.int(Ty::I32, bits),
            (Op::Bits, ..) => self.pure(op, Ty::I32, &[mask]),
            (_, _, Some(scalar)) => scalar,
            (_, Some(bits), _) => self.int(Ty::Bool, u64::from(op == Op::Any || bits == full)),
            _ => self.pure(op, Ty::Bool, &[mask]),
        }
    }

    /// Any operation, with a result of type `ty`.
    pub fn op(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Val {
        let mut args: SmallVec<[Val; 3]> = args.into();
        if args.iter().all(|&arg| self.is_constant(arg)) {
            return self.fold(op, ty, &args);
        }
        if op.is_commutative() && self.is_constant(args[0]) {
            args.swap(0, 1);
        }
        if let Some(value) = self.identity(op, ty, &args) {
            return value;
        }
        if !ty.is_vector() {
            return self.scalar(op, ty, &args);
        }
        let resident = args.iter().any(|&arg| self.is_resident(arg));
        let scalars: Option<SmallVec<[Val; 3]>> = args.iter().map(|&a| self.uniform(a)).collect();
        if scalars.is_some() && (resident || !has_scalar_form(op)) {
            let vector = self.pure(Op::Pure(op), ty, &args);
            return self.alike(vector);
        }
        if let Some(affine) = self.linear(op, ty, &args) {
            return self.ramp(ty, affine);
        }
        if let Some(scalars) = scalars {
            let scalar = self.op(op, ty.scalar(), &scalars);
            return self.splat(scalar);
        }
        if let Some(affine) = self.aligned(op, ty, &args) {
            return self.ramp(ty, affine);
        }
        let weight: u32 = args.iter().map(|&arg| u32::from(self.known[arg].weight)).sum();
        let symbolic = ty == Ty::Mask && floats(op) == (false, false) && op != Pure::Select;
        if symbolic && weight < MAX_LAZY_WEIGHT.into() && args.iter().all(|&a| self.is_lazy(a)) {
            return self.lazy(Op::Pure(op), ty, &args);
        }
        self.pure(Op::Pure(op), ty, &args)
    }

    fn fold(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Val {
        let (from, to) = (self.ty(args[0]).element(floats(op).0), ty.element(floats(op).1));
        let patterns: SmallVec<[Pattern; 3]> = args.iter().flat_map(|&a| self.pattern(a)).collect();
        let lane = |lane: usize| {
            let arg = |index: usize| patterns.get(index).map_or(0, |pattern| pattern[lane]);
            evaluate(op, from, to, std::array::from_fn(arg))
        };
        if ty.is_vector() { self.vector(ty, lane) } else { self.int(ty, lane(0)) }
    }

    /// A simpler way to the same result, for scalars and vectors alike.
    fn identity(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Option<Val> {
        use Pure::*;
        let (a, ones) = (args[0], ty.element(false).mask());
        let constant = args.get(1).and_then(|&b| self.constant(b));
        Some(match (op, constant) {
            (Add | Sub | Or | Xor | Shl | UShr | SShr, Some(0)) | (Mul, Some(1)) => a,
            (Mul | And, Some(0)) => args[1],
            (And, Some(bits)) if bits == ones => a,
            (Or, Some(bits)) if bits == ones => args[1],
            (And | Or, _) if a == args[1] => a,
            (Sub, Some(bits)) => self.with(Add, a, bits.wrapping_neg()),
            (Mul, Some(bits)) if bits.is_power_of_two() => self.with(Shl, a, bits.ilog2().into()),
            (Select, _) if args[1] == args[2] => args[1],
            (Select, _) => match (self.constant(a), self.made_by(Not, a)) {
                (Some(bits), _) => args[if bits == 0 { 2 } else { 1 }],
                (_, Some([opposite])) => self.select(opposite, args[2], args[1]),
                _ if ty.scalar() == Ty::Bool => {
                    let opposite = self.not(a);
                    let (yes, no) =
                        (self.binary(And, a, args[1]), self.binary(And, opposite, args[2]));
                    self.binary(Or, yes, no)
                }
                _ => return None,
            },
            (Not, _) => {
                let Op::Pure(inner) = self.nodes[a].op else { return None };
                let inside = self.nodes[a].args.clone();
                let opposite = match inner {
                    Not => return Some(inside[0]),
                    _ if ty == Ty::Mask && !self.is_lazy(a) => return None,
                    Eq => Ne,
                    Ne => Eq,
                    ULt => ULe,
                    ULe => ULt,
                    SLt => SLe,
                    SLe => SLt,
                    Or if ty == Ty::Mask => {
                        let (left, right) = (self.not(inside[0]), self.not(inside[1]));
                        return Some(self.binary(And, left, right));
                    }
                    _ => return None,
                };
                self.binary(opposite, inside[1], inside[0])
            }
            (Eq | Ne, _) if self.ty(a).scalar() == Ty::Bool => {
                let differ = self.binary(Xor, a, args[1]);
                if op == Ne { differ } else { self.not(differ) }
            }
            _ => return None,
        })
    }

    fn scalar(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Val {
        use Pure::*;
        let (a, b) = (args[0], args[args.len() - 1]);
        let (zeros, others) = (self.known[a].zeros, self.known[b].zeros);
        let constant = self.constant(b);
        let zeros = match (op, constant) {
            (UMin | UMax | SMin | SMax, _) => {
                let less = self.binary(if matches!(op, UMin | UMax) { ULt } else { SLt }, a, b);
                let least = matches!(op, UMin | SMin);
                return if least { self.select(less, a, b) } else { self.select(less, b, a) };
            }
            (And, Some(bits)) if bits.ilog2() < zeros.into() => return self.int(ty, 0),
            (Add, Some(bits)) => match self.made_by(Add, a).map(|[x, y]| (x, self.constant(y))) {
                Some((x, Some(more))) => return self.with(Add, x, bits.wrapping_add(more)),
                _ => zeros.min(others),
            },
            (Add | Sub | Or | Xor, _) => zeros.min(others),
            (And, _) => zeros.max(others),
            (Mul, _) => zeros + others,
            (Shl, Some(count)) if count < ty.element(false).bits().into() => zeros + count as u8,
            (UShr | SShr, Some(count)) => zeros.saturating_sub(count.min(64) as u8),
            (ZeroExtend | SignExtend | Truncate, _) => zeros,
            _ => 0,
        };
        let value = self.pure(Op::Pure(op), ty, args);
        self.known[value].zeros = zeros.min(31);
        value
    }

    /// Sums and constant multiples of affine vectors.
    fn linear(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Option<Affine> {
        use Pure::*;
        let scalar = ty.scalar();
        if !matches!(op, Add | Sub | Mul | Shl | Truncate) {
            return None;
        }
        let Affine { base, mut offsets } = self.affine(args[0])?;
        if op == Truncate {
            return Some(Affine { base: base.map(|base| self.op(op, scalar, &[base])), offsets });
        }
        let other = self.affine(args[1])?;
        let base = match (op, base, other.base) {
            (Add, None, only) | (Add | Sub, only, None) => only,
            (Add | Sub, _, Some(right)) => {
                let left = self.plus(ty, base, 0);
                (op == Add || left != right).then(|| self.binary(op, left, right))
            }
            _ => {
                let factor = self.constant(args[1])?;
                base.map(|base| self.with(op, base, factor))
            }
        };
        let element = ty.element(false);
        for (offset, other) in offsets.iter_mut().zip(other.offsets) {
            *offset = evaluate(op, element, element, [*offset, other, 0]);
        }
        Some(Affine { base, offsets })
    }

    /// Bit operations on an affine vector whose lanes differ only where its base is zero.
    fn aligned(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Option<Affine> {
        use Pure::*;
        if !matches!(op, And | Or | Xor | UShr | SShr | ZeroExtend | SignExtend) {
            return None;
        }
        let from = self.ty(args[0]);
        let constant = args.get(1).map_or(Some(0), |&b| self.constant(b))?;
        let Affine { base, offsets } = self.affine(args[0]).filter(|_| from != Ty::Mask)?;
        let low = (1 << self.known[base?].zeros) - 1;
        let high = offsets[0] & !low;
        if op == And && constant <= low {
            return Some(Affine {
                base: None,
                offsets: offsets.iter().map(|o| o & constant).collect(),
            });
        }
        if offsets.iter().any(|offset| offset & !low != high) {
            return None;
        }
        let base = self.plus(from, base, high);
        let (for_base, for_lanes) = match op {
            And | Or | Xor => (constant & !low, constant & low),
            _ => (constant, constant),
        };
        let base = match op {
            ZeroExtend | SignExtend => self.op(op, ty.scalar(), &[base]),
            _ => self.with(op, base, for_base),
        };
        let (from, to) = (from.element(false), ty.element(false));
        let offsets = offsets.iter().map(|o| evaluate(op, from, to, [o & low, for_lanes, 0]));
        Some(Affine { base: Some(base), offsets: offsets.collect() })
    }
}

fn has_scalar_form(op: Pure) -> bool {
    floats(op) == (false, false) && !matches!(op, Pure::LeadingZeros | Pure::UMulHigh)
}
