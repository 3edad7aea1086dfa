//! Instructions whose result is a vector or a mask.

use regalloc2::VReg;

use super::encode::{GPR, Inst, K, Opcode, Rm, ZMM, evex, legacy, vex};
use super::select::{Selector, defined, direct, halves, used};
use crate::cpu::lanes::{Node, Op, Ty, Val, floats};
use crate::ir::{Pure, Type, evaluate};

/// An operation on floats that has a form for each width.
fn float(code: u16, wide: bool) -> Opcode {
    evex(if wide { 0x66 } else { 0 }, code).w(wide)
}

/// The instruction for an operation on one or two vectors of the result's type.
fn plain(op: Pure, wide: bool) -> Inst {
    use Pure::*;
    let int = |code| Inst::new(evex(0x66, code).w(wide));
    let round = |mode: u8| int(0x3a08 + u16::from(wide)).byte(8 | mode);
    match op {
        Add => int(if wide { 0x0fd4 } else { 0x0ffe }),
        Sub => int(if wide { 0x0ffb } else { 0x0ffa }),
        Mul => int(0x3840),
        SMin => int(0x3839),
        UMin => int(0x383b),
        SMax => int(0x383d),
        UMax => int(0x383f),
        And => int(0x0fdb),
        Or => int(0x0feb),
        Xor => int(0x0fef),
        UShr => int(0x3845),
        SShr => int(0x3846),
        Shl => int(0x3847),
        LeadingZeros => int(0x3844),
        CountOnes => int(0x3855),
        FAdd => Inst::new(float(0x0f58, wide)),
        FMul => Inst::new(float(0x0f59, wide)),
        FSub => Inst::new(float(0x0f5c, wide)),
        FDiv => Inst::new(float(0x0f5e, wide)),
        Sqrt => Inst::new(float(0x0f51, wide)),
        // vrange, which ignores a quiet NaN and orders the zeros.
        FMin => int(0x3a50).byte(4),
        FMax => int(0x3a50).byte(5),
        RoundEven => round(0),
        Floor => round(1),
        Ceil => round(2),
        Trunc => round(3),
        _ => unreachable!("{op:?} is rewritten beforehand"),
    }
}

/// The instruction for a conversion. Between widths, it takes or gives half a register.
fn conversion(op: Pure, from_wide: bool, to_wide: bool) -> Opcode {
    use Pure::*;
    let (prefix, code) = match (op, from_wide, to_wide) {
        (SignExtend, ..) => (0x66, 0x3825),
        (ZeroExtend, ..) => (0x66, 0x3835),
        (SToFloat, _, false) => (0, 0x0f5b),
        (SToFloat, _, true) => (0xf3, 0x0fe6),
        (UToFloat, _, false) => (0xf2, 0x0f7a),
        (UToFloat, _, true) => (0xf3, 0x0f7a),
        (FloatToS, false, false) => (0xf3, 0x0f5b),
        (FloatToS, true, false) => (0x66, 0x0fe6),
        (FloatToS, _, true) => (0x66, 0x0f7a),
        (FloatToU, _, false) => (0, 0x0f78),
        (FloatToU, _, true) => (0x66, 0x0f78),
        (_, false, _) => (0, 0x0f5a),
        (_, true, _) => (0x66, 0x0f5a),
    };
    evex(prefix, code).w(from_wide)
}

impl Selector<'_> {
    /// Adds an instruction that writes its `r/m` field, a new register, from `source`.
    fn narrow(&mut self, inst: Inst, source: VReg) -> VReg {
        let register = self.temporary(ZMM);
        self.push(inst.reg(used(source)).rm(Rm::Register(defined(register))));
        register
    }

    /// Eight lanes of a value, as a whole register or the low half of one.
    pub fn eight(&mut self, value: Val, half: usize) -> VReg {
        match (self.function.ty(value), half) {
            (Ty::V64, _) | (_, 0) => self.part(value, half),
            (Ty::Mask, _) => {
                let inst = Inst::new(vex(0, 0x66, 0x3a30).w(true)).rm(direct(self.register(value)));
                self.compute(K, inst.byte(8))
            }
            _ => {
                let whole = self.register(value);
                self.narrow(Inst::new(evex(0x66, 0x3a3b).w(true)).byte(1), whole)
            }
        }
    }

    /// Joins the low halves of two registers.
    pub fn concatenate(&mut self, result: VReg, [low, high]: [VReg; 2]) {
        let inst = Inst::new(evex(0x66, 0x3a3a).w(true)).byte(1);
        self.push(inst.reg(defined(result)).vvvv(used(low)).rm(direct(high)));
    }

    fn permute(&mut self, result: VReg, [a, b]: [VReg; 2], lanes: &[u64]) {
        let offset = self.pool(lanes, 4);
        let lanes =
            self.compute(ZMM, Inst::new(evex(0, 0x0f28)).rm(Rm::Pool { offset, broadcast: false }));
        self.look_up(result, [a, b], lanes);
    }

    fn look_up(&mut self, result: VReg, [a, b]: [VReg; 2], lanes: VReg) {
        self.push(match a == b {
            true => {
                Inst::new(evex(0x66, 0x3836)).reg(defined(result)).vvvv(used(lanes)).rm(direct(a))
            }
            false => Inst::new(evex(0x66, 0x3876))
                .reg(used(lanes))
                .vvvv(used(a))
                .rm(direct(b))
                .over(result),
        });
    }

    pub fn vector(&mut self, value: Val, node: &Node) {
        let (args, wide, result) = (&node.args, node.ty == Ty::V64, self.result(value, 0));
        let from_wide = self.function.ty(args[0]) == Ty::V64;
        let unary = |opcode, source| Inst::new(opcode).reg(defined(result)).rm(direct(source));
        match node.op {
            Op::Splat => {
                let scalar = self.register(args[0]);
                self.push(unary(evex(0x66, 0x387c).w(wide), scalar));
            }
            Op::Permute(id) => {
                let sources = [args[0], args[1]].map(|arg| self.register(arg));
                self.permute(result, sources, &self.function.patterns[id]);
            }
            Op::Lookup => {
                let [a, b, lanes] = [0, 1, 2].map(|at| self.register(args[at]));
                self.look_up(result, [a, b], lanes);
            }
            Op::HalfToFloat => {
                let source = self.register(args[0]);
                let packed = self.narrow(Inst::new(evex(0xf3, 0x3833)), source);
                self.push(unary(evex(0x66, 0x3813), packed));
            }
            Op::FloatToHalf => {
                let source = self.register(args[0]);
                let packed = self.narrow(Inst::new(evex(0x66, 0x3a1d)).byte(0), source);
                self.push(unary(evex(0x66, 0x3833), packed));
            }
            Op::Pure(Pure::Truncate) => {
                let shifted = self.function.made_by(Pure::UShr, args[0]);
                let high = shifted.filter(|&[_, count]| self.function.constant(count) == Some(32));
                let sources =
                    [0, 1].map(|half| self.part(high.map_or(args[0], |[whole, _]| whole), half));
                let lanes: Vec<_> = (high.is_some().into()..32).step_by(2).collect();
                self.permute(result, sources, &lanes);
            }
            Op::Pure(op) if op.is_conversion() && from_wide && !wide => {
                let parts = [0, 1].map(|half| {
                    let inst =
                        Inst::new(conversion(op, true, false)).rm(self.source(args[0], half));
                    self.compute(ZMM, inst)
                });
                self.concatenate(result, parts);
            }
            Op::Pure(op) => {
                for half in halves(node.ty) {
                    let inst = self.half(op, value, half, args);
                    self.push(inst);
                }
            }
            op => unreachable!("{op:?} has no vector result"),
        }
    }

    /// `inst` on two values, where only the second may be in memory.
    fn binary(&mut self, inst: Inst, [a, b]: [Val; 2], half: usize) -> Inst {
        inst.vvvv(used(self.part(a, half))).rm(self.source(b, half))
    }

    /// The instruction for half of a pure operation.
    fn half(&mut self, op: Pure, value: Val, half: usize, args: &[Val]) -> Inst {
        use Pure::*;
        let (function, result) = (self.function, self.result(value, half));
        let (a, b, wide) = (args[0], args[args.len() - 1], function.ty(value) == Ty::V64);
        let int = |code| Inst::new(evex(0x66, code).w(wide));
        let inst = match (op, function.constant(b)) {
            (Fma, _) => return self.fused(result, half, args),
            (Or | Xor | Add, _) if let Some((rotated, count)) = self.rotation(a, b) => {
                return int(0x0f72)
                    .digit(1)
                    .vvvv(defined(result))
                    .rm(self.source(rotated, half))
                    .byte(count);
            }
            (And | Or | Xor, _) if let Some(inst) = self.ternary(op, result, half, [a, b]) => {
                return inst;
            }
            (Shl | UShr | SShr, Some(count)) => {
                let code = 0x0f72 + u16::from(wide && op != SShr);
                let digit = match op {
                    Shl => 6,
                    UShr => 2,
                    _ => 4,
                };
                return int(code)
                    .digit(digit)
                    .vvvv(defined(result))
                    .rm(self.source(a, half))
                    .byte(count as u8);
            }
            (Select, _) => self.choose(half, args),
            (Not, _) => {
                let source = self.part(a, half);
                let ones = Rm::Pool { offset: self.pool(&[u64::MAX], 8), broadcast: true };
                plain(Xor, wide).vvvv(used(source)).rm(ones)
            }
            (Mul, _) if wide && let Some(code) = self.short_product(a, b) => {
                self.binary(int(code), [a, b], half)
            }
            (FMin | FMax, _) => {
                let [a, b] = [a, b].map(|arg| self.quiet(arg, half));
                plain(op, wide).vvvv(used(a)).rm(direct(b))
            }
            _ if op.is_conversion() => Inst::new(conversion(op, function.ty(a) == Ty::V64, wide))
                .rm(direct(self.eight(a, half))),
            _ if args.len() == 1 => plain(op, wide).rm(self.source(a, half)),
            _ => self.binary(plain(op, wide), [a, b], half),
        };
        inst.reg(defined(result))
    }

    /// A bitwise operation together with one that only it uses, as a truth table of three inputs.
    fn ternary(
        &mut self,
        outer: Pure,
        result: VReg,
        half: usize,
        [a, b]: [Val; 2],
    ) -> Option<Inst> {
        use Pure::*;
        let function = self.function;
        let (inner, [x, y], z) = [[a, b], [b, a]].into_iter().find_map(|[nested, z]| {
            let made = |op| Some((op, function.made_by::<2>(op, nested)?, z));
            let found = [And, Or, Xor].into_iter().find_map(made)?;
            (self.owns(nested) && self.rotation(found.1[0], found.1[1]).is_none()).then_some(found)
        })?;
        // The first input is overwritten, and the last may be in memory.
        let mut inputs = [x, y, z];
        inputs.sort_by_key(|&input| (function.is_constant(input), !self.owns(input)));
        let column = |value| [0xf0, 0xcc, 0xaa][inputs.iter().take_while(|&&v| v != value).count()];
        let apply = |op, a, b| evaluate(op, Type::I32, Type::I32, [a, b, 0]);
        let table = apply(outer, apply(inner, column(x), column(y)), column(z));
        let inst = Inst::new(evex(0x66, 0x3a25).w(function.ty(a) == Ty::V64)).byte(table as u8);
        let inst = inst.reg(used(self.part(inputs[0], half)));
        Some(self.binary(inst, [inputs[1], inputs[2]], half).over(result))
    }

    /// What two shifts rotate, and how far to the left.
    fn rotation(&self, a: Val, b: Val) -> Option<(Val, u8)> {
        let shift = |op, value| {
            let [shifted, count] = self.function.made_by(op, value)?;
            Some((shifted, self.function.constant(count)?))
        };
        [[a, b], [b, a]].into_iter().find_map(|[a, b]| {
            let ((value, left), (same, right)) = (shift(Pure::Shl, a)?, shift(Pure::UShr, b)?);
            let bits = u64::from(self.function.ty(a).bytes()) * 8;
            (value == same && left.wrapping_add(right) == bits).then_some((value, left as u8))
        })
    }

    /// The faster multiplication that suits two 64-bit factors which have only 32 bits.
    fn short_product(&self, a: Val, b: Val) -> Option<u16> {
        let short = |op, value| {
            let constant = self.function.constant(value);
            let most = if op == Pure::ZeroExtend { u32::MAX } else { u32::MAX / 2 };
            self.function.made_by::<1>(op, value).is_some()
                || constant.is_some_and(|bits| bits <= most.into())
        };
        let forms = [(Pure::ZeroExtend, 0x0ff4), (Pure::SignExtend, 0x3828)];
        forms.into_iter().find(|&(op, _)| short(op, a) && short(op, b)).map(|(_, code)| code)
    }

    /// Half of a float, with any signalling NaN made quiet.
    fn quiet(&mut self, value: Val, half: usize) -> VReg {
        let (node, register) = (&self.function.nodes[value], self.part(value, half));
        let element = node.ty.element(true);
        let number =
            self.function.constant(value).is_some_and(|bits| !element.to_f64(bits).is_nan());
        if number || matches!(node.op, Op::Pure(op) if floats(op).1) {
            return register;
        }
        let zero =
            Rm::Pool { offset: self.pool(&[element.sign_bit()], node.ty.bytes()), broadcast: true };
        self.compute(ZMM, plain(Pure::FAdd, node.ty == Ty::V64).vvvv(used(register)).rm(zero))
    }

    fn choose(&mut self, half: usize, args: &[Val]) -> Inst {
        let (function, [mask, yes, no]) = (self.function, [args[0], args[1], args[2]]);
        let wide = function.ty(yes) == Ty::V64;
        let compared = function.made_by(Pure::FLt, mask);
        if compared == Some([yes, no]) || compared == Some([no, yes]) {
            let code = if compared == Some([yes, no]) { 0x0f5d } else { 0x0f5f };
            return self.binary(Inst::new(float(code, wide)), [yes, no], half);
        }
        let mask = Some(used(self.eight(mask, half)));
        if function.constant(no) == Some(0) {
            let source = direct(self.part(yes, half));
            return Inst::new(evex(0x66, 0x0f6f).w(wide)).rm(source).mask(mask, true);
        }
        self.binary(Inst::new(evex(0x66, 0x3864).w(wide)), [no, yes], half).mask(mask, false)
    }

    /// A fused multiply-add, in the form that overwrites an operand that nothing else needs.
    fn fused(&mut self, result: VReg, half: usize, args: &[Val]) -> Inst {
        let (function, ty) = (self.function, self.function.ty(args[0]));
        let mut negations = 0;
        let [mut a, mut b, c] = [(0, 4), (1, 4), (2, 2)].map(|(at, bit)| {
            let is_sign = |&[_, bits]: &[Val; 2]| {
                function.constant(bits) == Some(ty.element(true).sign_bit())
            };
            let negated = function.made_by(Pure::Xor, args[at]).filter(is_sign);
            negations ^= negated.map_or(0, |_| bit);
            negated.map_or(args[at], |[value, _]| value)
        });
        if function.is_constant(a) || !self.owns(a) && self.owns(b) {
            (a, b) = (b, a);
        }
        let (code, [first, second, third]) = match (self.owns(a), function.is_constant(b)) {
            (false, _) => (0x38b8, [c, a, b]),
            (true, _) if function.nodes[c].op == Op::Param => (0x38b8, [c, a, b]),
            (true, true) => (0x3898, [a, c, b]),
            (true, false) => (0x38a8, [a, b, c]),
        };
        let inst = Inst::new(evex(0x66, code | negations).w(ty == Ty::V64))
            .reg(used(self.part(first, half)));
        self.binary(inst, [second, third], half).over(result)
    }

    pub fn mask(&mut self, value: Val, node: &Node) {
        use Pure::*;
        let (function, result) = (self.function, self.result(value, 0));
        let (a, b) = (node.args[0], node.args[node.args.len() - 1]);
        let logic = |this: &mut Self, code, a, b| {
            Inst::new(vex(1, 0, code)).vvvv(used(this.register(a))).rm(direct(this.register(b)))
        };
        let either_way = [[a, b], [b, a]].into_iter();
        let compared = |&[_, other]: &[Val; 2]| {
            let node = &function.nodes[other];
            let comparison = matches!(node.op, Op::Pure(op) if op.is_comparison());
            comparison && self.owns(other) && function.ty(node.args[0]) == Ty::V32
        };
        let negated = |[a, b]: [Val; 2]| Some((function.made_by::<1>(Not, a)?[0], b));
        let inst = match node.op {
            Op::Splat => {
                let all = Inst::new(legacy(0, 0x69)).rm(self.source(a, 0)).dword(-1);
                Inst::new(vex(0, 0, 0x0f92)).rm(direct(self.compute(GPR, all)))
            }
            Op::Pure(And) if let Some([mask, other]) = either_way.clone().find(compared) => {
                let mask = used(self.register(mask));
                self.comparison(&function.nodes[other], 0).mask(Some(mask), false)
            }
            Op::Pure(And) if let Some((a, b)) = either_way.clone().find_map(negated) => {
                logic(self, 0x0f42, a, b)
            }
            Op::Pure(And) => logic(self, 0x0f41, a, b),
            Op::Pure(Or) => logic(self, 0x0f45, a, b),
            Op::Pure(Xor) => logic(self, 0x0f47, a, b),
            Op::Pure(Not) => Inst::new(vex(0, 0, 0x0f44)).rm(direct(self.register(a))),
            _ if function.ty(a) == Ty::V32 => self.comparison(node, 0),
            _ => {
                let [low, high] = [0, 1].map(|half| {
                    let inst = self.comparison(node, half);
                    self.compute(K, inst)
                });
                Inst::new(vex(1, 0x66, 0x0f4b)).vvvv(used(high)).rm(direct(low))
            }
        };
        self.push(inst.reg(defined(result)));
    }

    fn comparison(&mut self, node: &Node, half: usize) -> Inst {
        use Pure::*;
        let (a, b) = (node.args[0], node.args[1]);
        let wide = self.function.ty(a) == Ty::V64;
        let (signed, unsigned) = (evex(0x66, 0x3a1f).w(wide), evex(0x66, 0x3a1e).w(wide));
        // The predicate for the operands in order, and the other way round.
        let (opcode, forward, backward) = match node.op {
            Op::Pure(Eq) => (signed, 0, 0),
            Op::Pure(Ne) => (signed, 4, 4),
            Op::Pure(SLt) => (signed, 1, 6),
            Op::Pure(SLe) => (signed, 2, 5),
            Op::Pure(ULt) => (unsigned, 1, 6),
            Op::Pure(ULe) => (unsigned, 2, 5),
            Op::Pure(FEq) => (float(0x0fc2, wide), 0, 0),
            Op::Pure(FNe) => (float(0x0fc2, wide), 4, 4),
            Op::Pure(FLt) => (float(0x0fc2, wide), 0x11, 0x1e),
            Op::Pure(FLe) => (float(0x0fc2, wide), 0x12, 0x1d),
            op => unreachable!("{op:?} gives no mask"),
        };
        let swap = self.function.is_constant(a);
        let inst = Inst::new(opcode).byte(if swap { backward } else { forward });
        self.binary(inst, if swap { [b, a] } else { [a, b] }, half)
    }
}
