//! Pure operations. An explicit rounding mode is what keeps the assembler from fusing them.

use super::writer::{Operand, Writer, emit, list, moved};
use crate::Math;
use crate::ir::Pure::*;
use crate::ir::*;

impl Writer<'_> {
    pub(super) fn pure(&mut self, op: Pure, inst: &Inst) {
        let (result, args) = (self.register(inst.results[0]), self.operands(&inst.args));
        let (to, from) = (result.ty(), args.first().map_or(Type::I32, |arg| arg.ty()));
        let (bits, from_bits) = (to.bits(), from.bits());
        if let (Add, Type::I32, Some(&Operand::Immediate(_, k))) = (op, to, args.get(1)) {
            self.sums.insert(inst.results[0], (inst.args[0], to.signed(k)));
        }
        let known = inst.args.first().and_then(|arg| self.halves.get(arg)).copied();
        let half = match (op, from, &args[..]) {
            (UShr, Type::I32, &[word, Operand::Immediate(_, 16)]) => Some((word, true)),
            (Truncate, Type::I32, &[word]) if bits == 16 => known.or(Some((word, false))),
            (Bitcast, ..) if bits == 16 => known,
            _ => None,
        };
        self.halves.extend(half.map(|half| (inst.results[0], half)));
        let opcode = match (op, &args[..]) {
            (LocalIndex | LocalId(_) | GroupId(_) | GroupCount(_), _) => {
                return self.position(op, result);
            }
            (Select, &[c, a, b]) if to == Type::Bool => {
                self.copy(result, b);
                return emit!(self, "@{c} mov.pred {result}, {a}");
            }
            (Select, &[c, a, b]) => {
                return emit!(self, "selp.{} {result}, {a}, {b}, {c}", moved(to));
            }
            (ZeroExtend, &[c]) if from == Type::Bool => {
                return emit!(self, "selp.b{bits} {result}, 1, 0, {c}");
            }
            (FloatToU | FloatToS, &[x]) => {
                let kind = if op == FloatToS { 's' } else { 'u' };
                emit!(self, "cvt.rzi.{kind}{bits}.f{from_bits} {result}, {x}");
                // With 64 bits on either side, the hardware turns NaN into the sign bit.
                if bits.max(from_bits) == 64 {
                    let is_nan =
                        self.compute(Type::Bool, format_args!("setp.nan.f{from_bits}"), &[x, x]);
                    emit!(self, "@{is_nan} mov.b{bits} {result}, 0");
                }
                return;
            }
            (And | Or | Xor | Not, _) => format!("{op:?}.{}", moved(to)).to_lowercase(),
            (UDot4, _) => "dp4a.u32.u32".into(),
            (SDot4, _) => "dp4a.s32.s32".into(),
            (ZeroExtend | Truncate, _) => format!("cvt.u{bits}.u{from_bits}"),
            (SignExtend, _) => format!("cvt.s{bits}.s{from_bits}"),
            (UToFloat, _) => format!("cvt.rn.f{bits}.u{from_bits}"),
            (SToFloat, _) => format!("cvt.rn.f{bits}.s{from_bits}"),
            (FloatToFloat, _) if bits > from_bits => format!("cvt.f{bits}.f{from_bits}"),
            (FloatToFloat, _) => format!("cvt.rn.f{bits}.f{from_bits}"),
            (Floor, _) => format!("cvt.rmi.f{bits}.f{bits}"),
            (Ceil, _) => format!("cvt.rpi.f{bits}.f{bits}"),
            (Trunc, _) => format!("cvt.rzi.f{bits}.f{bits}"),
            (RoundEven, _) => format!("cvt.rni.f{bits}.f{bits}"),
            _ => format!(
                "{}{from_bits}",
                stem(op, self.module.math == Math::Fast && to == Type::F32)
            ),
        };
        emit!(self, "{opcode} {result}, {}", list(args));
    }

    fn position(&mut self, op: Pure, result: Operand) {
        let size = self.module.interface.workgroup_size;
        let axis = |axis: u8| ['x', 'y', 'z'][axis as usize];
        match op {
            GroupId(along) => emit!(self, "mov.u32 {result}, %ctaid.{}", axis(along)),
            GroupCount(along) => emit!(self, "mov.u32 {result}, %nctaid.{}", axis(along)),
            _ => emit!(self, "mov.u32 {result}, %tid.x"),
        }
        if let LocalId(along) = op {
            let (lower, own) =
                (size[..along as usize].iter().product::<u32>(), size[along as usize]);
            let mut id = self.small_quotient(result, lower);
            if lower * own < self.module.invocations() {
                let rounds = self.small_quotient(id, own);
                id = self.compute(
                    Type::I32,
                    "mad.lo.s32",
                    &[rounds, Operand::word(own.wrapping_neg()), id],
                );
            }
            self.copy(result, id);
        }
    }

    /// Exact for numbers up to 1,024.
    fn small_quotient(&mut self, dividend: Operand, divisor: u32) -> Operand {
        let (dividend, shift) = if divisor.is_power_of_two() {
            (dividend, divisor.ilog2())
        } else {
            let reciprocal = Operand::word((1u32 << 20).div_ceil(divisor));
            (self.compute(Type::I32, "mul.lo.s32", &[dividend, reciprocal]), 20)
        };
        self.compute(Type::I32, "shr.u32", &[dividend, Operand::word(shift)])
    }
}

/// An opcode up to the width of its arguments.
fn stem(op: Pure, fast: bool) -> &'static str {
    match op {
        Add => "add.s",
        Sub => "sub.s",
        Mul => "mul.lo.s",
        UMulHigh => "mul.hi.u",
        SMulHigh => "mul.hi.s",
        UDiv => "div.u",
        SDiv => "div.s",
        URem => "rem.u",
        SRem => "rem.s",
        UMin => "min.u",
        UMax => "max.u",
        SMin => "min.s",
        SMax => "max.s",
        Shl => "shl.b",
        UShr => "shr.u",
        SShr => "shr.s",
        LeadingZeros => "clz.b",
        CountOnes => "popc.b",
        ReverseBits => "brev.b",
        FDiv if fast => "div.approx.ftz.f",
        Sqrt if fast => "sqrt.approx.ftz.f",
        FAdd => "add.rn.f",
        FSub => "sub.rn.f",
        FMul => "mul.rn.f",
        FDiv => "div.rn.f",
        Fma => "fma.rn.f",
        Sqrt => "sqrt.rn.f",
        FNeg => "neg.f",
        FAbs => "abs.f",
        FMin => "min.f",
        FMax => "max.f",
        ApproxExp2 => "ex2.approx.ftz.f",
        ApproxLog2 => "lg2.approx.ftz.f",
        ApproxSin => "sin.approx.ftz.f",
        ApproxCos => "cos.approx.ftz.f",
        ApproxInverseSqrt => "rsqrt.approx.ftz.f",
        Eq => "setp.eq.s",
        Ne => "setp.ne.s",
        ULt => "setp.lt.u",
        ULe => "setp.le.u",
        SLt => "setp.lt.s",
        SLe => "setp.le.s",
        FEq => "setp.eq.f",
        FNe => "setp.neu.f",
        FLt => "setp.lt.f",
        FLe => "setp.le.f",
        Bitcast => "mov.b",
        _ => unreachable!("{op:?} has an opcode of another form"),
    }
}
