//! Pure operations, in the forms that Cranelift turns into the fewest instructions.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self as clif, InstBuilder, Value};
use smallvec::smallvec;

use super::{Parts, Translator, part_types};
use crate::cpu::lanes::{Ty, Val, floats};
use crate::ir::Pure;

fn vector_type(ty: Ty, float: bool) -> clif::Type {
    match (ty, float) {
        (Ty::V32, true) => F32X4,
        (Ty::V64, true) => F64X2,
        _ => part_types(ty)[0],
    }
}

impl Translator<'_> {
    fn typed(&mut self, value: Val, float: bool) -> Parts {
        let ty = vector_type(self.function.ty(value), float);
        self.parts(value).into_iter().map(|part| self.cast(ty, part)).collect()
    }

    /// Each lane of a vector, as an integer.
    pub(super) fn lanes(&mut self, value: Val) -> Vec<Value> {
        let parts = self.integers(value);
        let each = 4 / parts.len();
        (0..4)
            .map(|lane| self.cursor.ins().extractlane(parts[lane / each], (lane % each) as u8))
            .collect()
    }

    /// Four lanes, as vectors of type `part`.
    pub(super) fn assemble(
        &mut self,
        part: clif::Type,
        mut lane: impl FnMut(&mut Self, usize) -> Value,
    ) -> Parts {
        let count = part.lane_count() as usize;
        let vector = |first: usize| {
            let scalar = lane(self, first);
            let start = self.cursor.ins().scalar_to_vector(part, scalar);
            (1..count).fold(start, |vector, index| {
                let scalar = lane(self, first + index);
                self.cursor.ins().insertlane(vector, scalar, index as u8)
            })
        };
        (0..4).step_by(count).map(vector).collect()
    }

    pub(super) fn pure(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Parts {
        use Pure::*;
        let from = self.function.ty(args[0]);
        match op {
            Select if ty.is_vector() => return self.select(ty, args),
            Shl | UShr | SShr if ty.is_vector() => {
                let Some(count) = self.function.uniform(args[1]) else {
                    return self.by_lane(op, ty, args);
                };
                let (parts, count) = (self.integers(args[0]), self.one(count));
                return parts.into_iter().map(|part| self.simple(op, ty, &[part, count])).collect();
            }
            LeadingZeros => return self.by_lane(op, ty, args),
            CountOnes if ty.is_vector() => return smallvec![self.count_ones(args[0])],
            _ if op.is_conversion() && ty.is_vector() => return self.convert(op, ty, args),
            _ => {}
        }
        let args: Vec<_> = args.iter().map(|&arg| self.typed(arg, floats(op).0)).collect();
        let part = |part: usize| {
            self.simple(op, ty, &args.iter().map(|arg| arg[part]).collect::<Vec<_>>())
        };
        let parts: Parts = (0..args[0].len()).map(part).collect();
        if from == Ty::V64 && ty == Ty::Mask { self.low_halves(&parts) } else { parts }
    }

    fn low_halves(&mut self, parts: &Parts) -> Parts {
        smallvec![self.shuffle([parts[0], parts[1]], [0, 2, 4, 6])]
    }

    fn select(&mut self, ty: Ty, args: &[Val]) -> Parts {
        // x86 has one instruction for the lesser or greater of two floats, if Cranelift sees it.
        let compared = self.function.made_by(Pure::FLt, args[0]);
        if let Some([a, b]) =
            compared.filter(|&[a, b]| [[a, b], [b, a]].contains(&[args[1], args[2]]))
        {
            let [a, b, yes, no] = [a, b, args[1], args[2]].map(|value| self.typed(value, true));
            let part = |part: usize| {
                let less = self.cursor.ins().fcmp(FloatCC::LessThan, a[part], b[part]);
                let less = self.cast(vector_type(ty, true), less);
                self.cursor.ins().bitselect(less, yes[part], no[part])
            };
            return (0..a.len()).map(part).collect();
        }
        let (mask, yes, no) = (self.one(args[0]), self.integers(args[1]), self.integers(args[2]));
        let part = |part: usize| {
            let lane = 2 * part as u64;
            let mask = match ty {
                Ty::V64 => self.shuffle([mask; 2], [lane, lane, lane + 1, lane + 1]),
                _ => mask,
            };
            let (mask, ins) = (self.cast(part_types(ty)[0], mask), self.cursor.ins());
            match (self.function.constant(args[1]), self.function.constant(args[2])) {
                (_, Some(0)) => ins.band(yes[part], mask),
                (Some(0), _) => ins.band_not(no[part], mask),
                _ if self.processor.has("sse4.1") => ins.blendv(mask, yes[part], no[part]),
                _ => ins.bitselect(mask, yes[part], no[part]),
            }
        };
        (0..yes.len()).map(part).collect()
    }

    fn count_ones(&mut self, value: Val) -> Value {
        let value = self.one(value);
        let bytes = self.cast(I8X16, value);
        let counts = self.cursor.ins().popcnt(bytes);
        let (counts, ones) = (self.cast(I32X4, counts), self.vector(I32X4, &[1; 16]));
        let sums = self.cursor.ins().imul(counts, ones);
        self.cursor.ins().ushr_imm_u(sums, 24)
    }

    fn convert(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Parts {
        use Pure::*;
        let parts = self.typed(args[0], floats(op).0);
        let (a, double) = (parts[0], ty == Ty::V64);
        match (op, parts.len() == 2) {
            (Truncate, _) => self.low_halves(&parts),
            (ZeroExtend | SignExtend | UToFloat | SToFloat, false) if double => {
                let high = self.shuffle([a; 2], [2, 3, 2, 3]);
                let half = |half| {
                    let ins = self.cursor.ins();
                    let signed = matches!(op, SignExtend | SToFloat);
                    let wide = if signed { ins.swiden_low(half) } else { ins.uwiden_low(half) };
                    if floats(op).1 { self.simple(op, ty, &[wide]) } else { wide }
                };
                [a, high].into_iter().map(half).collect()
            }
            (FloatToFloat, false) => {
                let high = self.shuffle([a; 2], [2, 3, 2, 3]);
                let high = self.cast(F32X4, high);
                [a, high].into_iter().map(|half| self.cursor.ins().fvpromote_low(half)).collect()
            }
            (FloatToFloat, true) => {
                let halves = [a, parts[1]].map(|half| self.cursor.ins().fvdemote(half));
                smallvec![self.shuffle(halves, [0, 1, 4, 5])]
            }
            (_, false) if !double => smallvec![self.simple(op, ty, &[a])],
            _ => self.by_lane(op, ty, args),
        }
    }

    /// An operation that some processor has only for scalars.
    fn by_lane(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Parts {
        let args: Vec<_> = args.iter().map(|&arg| self.lanes(arg)).collect();
        self.assemble(if ty == Ty::V64 { I64X2 } else { I32X4 }, |this, lane| {
            let mut scalars: Vec<_> = args.iter().map(|arg| arg[lane]).collect();
            if floats(op).0 {
                scalars[0] =
                    this.cast(if this.type_of(scalars[0]) == I64 { F64 } else { F32 }, scalars[0]);
            }
            let result = this.simple(op, ty.scalar(), &scalars);
            this.cast(if ty == Ty::V64 { I64 } else { I32 }, result)
        })
    }

    /// An operation that is one of Cranelift's, with a result that is (part of) a `ty`.
    fn simple(&mut self, op: Pure, ty: Ty, args: &[Value]) -> Value {
        use Pure::*;
        let (a, b, c) = (args[0], args[1.min(args.len() - 1)], args[args.len() - 1]);
        let int = part_types(ty)[0];
        let float = match ty {
            Ty::I32 => F32,
            Ty::I64 => F64,
            _ => vector_type(ty, true),
        };
        let ins = self.cursor.ins();
        match op {
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            UDiv => ins.udiv(a, b),
            UMin => ins.umin(a, b),
            UMax => ins.umax(a, b),
            SMin => ins.smin(a, b),
            SMax => ins.smax(a, b),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Not if ty == Ty::Bool => ins.bxor_imm_u(a, 1),
            Not => ins.bnot(a),
            Shl => ins.ishl(a, b),
            UShr => ins.ushr(a, b),
            SShr => ins.sshr(a, b),
            LeadingZeros => ins.clz(a),
            CountOnes => ins.popcnt(a),
            FAdd => ins.fadd(a, b),
            FSub => ins.fsub(a, b),
            FMul => ins.fmul(a, b),
            FDiv => ins.fdiv(a, b),
            Fma => ins.fma(a, b, c),
            Sqrt => ins.sqrt(a),
            Floor => ins.floor(a),
            Ceil => ins.ceil(a),
            Trunc => ins.trunc(a),
            RoundEven => ins.nearest(a),
            Eq => ins.icmp(IntCC::Equal, a, b),
            Ne => ins.icmp(IntCC::NotEqual, a, b),
            ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            FEq => ins.fcmp(FloatCC::Equal, a, b),
            FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            FLt => ins.fcmp(FloatCC::LessThan, a, b),
            FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Select => ins.select(a, b, c),
            ZeroExtend => ins.uextend(int, a),
            SignExtend => ins.sextend(int, a),
            Truncate => ins.ireduce(int, a),
            UToFloat => ins.fcvt_from_uint(float, a),
            SToFloat => ins.fcvt_from_sint(float, a),
            FloatToU => ins.fcvt_to_uint_sat(int, a),
            FloatToS => ins.fcvt_to_sint_sat(int, a),
            _ => unreachable!("{op:?} is rewritten beforehand"),
        }
    }
}
