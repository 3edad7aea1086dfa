//! Instructions whose result is a scalar. A 32-bit one leaves the upper half of its register zero.

use regalloc2::{Operand, PReg};

use super::Condition;
use super::encode::{GPR, Inst, Rm, evex, legacy, scratch, vex};
use super::select::{Selector, defined, direct, used};
use crate::cpu::lanes::{Node, Op, Ty, Val};
use crate::ir::Pure;

const BELOW: Condition = 2;
const EQUAL: Condition = 4;
const NOT_EQUAL: Condition = 5;

pub(super) const RAX: PReg = PReg::new(0, GPR);
const RDX: PReg = PReg::new(2, GPR);

impl Selector<'_> {
    fn immediate(&self, value: Val) -> Option<i32> {
        let bits = self.function.constant(value)?;
        if self.function.ty(value) == Ty::I64 {
            (bits as i64).try_into().ok()
        } else {
            Some(bits as i32)
        }
    }

    /// The base of an address.
    pub fn base(&mut self, pointer: Val) -> Operand {
        if self.is_scratch(pointer) { scratch() } else { used(self.register(pointer)) }
    }

    /// One of the eight classic operations, by its number, with `a` as the first operand.
    fn classic(&mut self, number: u8, a: Val, b: Val) -> Inst {
        let (wide, left) = (self.function.ty(a) == Ty::I64, self.register(a));
        match self.immediate(b) {
            Some(value) => {
                Inst::new(legacy(0, 0x81).w(wide)).digit(number).rm(direct(left)).dword(value)
            }
            None => Inst::new(legacy(0, u16::from(number) << 3 | 3).w(wide))
                .reg(used(left))
                .rm(self.source(b, 0)),
        }
    }

    /// Sets the flags. Returns the condition under which a `Bool` is true.
    pub fn test(&mut self, value: Val) -> Condition {
        if self.is_local(value)
            && let Some(condition) = self.compare(&self.function.nodes[value])
        {
            return condition;
        }
        let register = self.register(value);
        self.push(Inst::new(legacy(0, 0x85)).reg(used(register)).rm(direct(register)));
        NOT_EQUAL
    }

    fn compare(&mut self, node: &Node) -> Option<Condition> {
        use Pure::*;
        // The condition for the operands in order, and the other way round.
        let (forward, backward) = match node.op {
            Op::Pure(Not) if node.ty == Ty::Bool => return Some(self.test(node.args[0]) ^ 1),
            Op::Pure(Eq) => (EQUAL, EQUAL),
            Op::Pure(Ne) => (NOT_EQUAL, NOT_EQUAL),
            Op::Pure(ULt) => (BELOW, 7),
            Op::Pure(ULe) => (6, 3),
            Op::Pure(SLt) => (12, 15),
            Op::Pure(SLe) => (14, 13),
            Op::Any | Op::All | Op::First if node.ty == Ty::Bool => {
                let mask = node.args[0];
                let either = self.function.made_by(Or, mask).filter(|_| self.owns(mask));
                let [a, b] = either.unwrap_or([mask; 2]).map(|mask| self.register(mask));
                self.push(Inst::new(vex(0, 0, 0x0f98)).reg(used(a)).rm(direct(b)));
                return Some(if node.op == Op::All { BELOW } else { NOT_EQUAL });
            }
            _ => return None,
        };
        let swap = self.function.is_constant(node.args[0]);
        let inst = self.classic(7, node.args[usize::from(swap)], node.args[usize::from(!swap)]);
        self.push(inst);
        Some(if swap { backward } else { forward })
    }

    pub fn scalar(&mut self, value: Val, node: &Node) {
        let (result, a) = (self.result(value, 0), node.args[0]);
        let to = |opcode| Inst::new(opcode).reg(defined(result));
        let inst = match node.op {
            _ if let Some(condition) = self.compare(node) => {
                let flag = self.temporary(GPR);
                self.push(
                    Inst::new(legacy(0, 0x0f90 | u16::from(condition)))
                        .rm(Rm::Register(defined(flag))),
                );
                to(legacy(0, 0x0fb6)).rm(direct(flag))
            }
            Op::First => Inst::new(evex(0x66, 0x0f7e).w(node.ty == Ty::I64).xmm())
                .reg(used(self.register(a)))
                .rm(Rm::Register(defined(result))),
            Op::Bits => to(vex(0, 0, 0x0f93)).rm(direct(self.register(a))),
            Op::TrailingZeros => {
                to(legacy(0xf3, 0x0fbc).w(self.function.ty(a) == Ty::I64)).rm(self.source(a, 0))
            }
            Op::Pure(op) => self.integer(value, op, &node.args),
            op => unreachable!("{op:?} has no scalar result"),
        };
        self.push(inst);
    }

    fn integer(&mut self, value: Val, op: Pure, args: &[Val]) -> Inst {
        use Pure::*;
        let (result, wide) = (self.result(value, 0), self.function.ty(value) == Ty::I64);
        let (a, b) = (args[0], args[args.len() - 1]);
        let to = |prefix, code| Inst::new(legacy(prefix, code).w(wide)).reg(defined(result));
        let on = |this: &mut Self, code, digit| {
            Inst::new(legacy(0, code).w(wide))
                .digit(digit)
                .rm(direct(this.register(a)))
                .over(result)
        };
        match (op, self.immediate(b)) {
            (Add, offset) => {
                let (base, index) =
                    (self.base(a), offset.is_none().then(|| used(self.register(b))));
                to(0, 0x8d).rm(Rm::Memory { base, index, scale: 0, offset: offset.unwrap_or(0) })
            }
            (Or, _) => self.classic(1, a, b).over(result),
            (And, _) => self.classic(4, a, b).over(result),
            (Sub, _) => self.classic(5, a, b).over(result),
            (Xor, _) => self.classic(6, a, b).over(result),
            (Not, _) => on(self, 0xf7, 2),
            (Mul, Some(factor)) => to(0, 0x69).rm(self.source(a, 0)).dword(factor),
            (Mul, None) => Inst::new(legacy(0, 0x0faf).w(wide))
                .reg(used(self.register(a)))
                .rm(self.source(b, 0))
                .over(result),
            (Shl | UShr | SShr, count) => {
                let (digit, prefix) = match op {
                    Shl => (4, 0x66),
                    UShr => (5, 0xf2),
                    _ => (7, 0xf3),
                };
                match count {
                    Some(count) => on(self, 0xc1, digit).byte(count as u8),
                    None => Inst::new(vex(0, prefix, 0x38f7).w(wide))
                        .reg(defined(result))
                        .rm(self.source(a, 0))
                        .vvvv(used(self.register(b))),
                }
            }
            (UDiv, _) => Inst::new(legacy(0, 0xf7).w(wide))
                .digit(6)
                .rm(direct(self.register(b)))
                .also(Operand::reg_fixed_use(self.register(a), RAX))
                .also(Operand::reg_fixed_use(self.number(0), RDX))
                .also(Operand::reg_fixed_def(result, RAX))
                .also(Operand::reg_fixed_def(self.temporary(GPR), RDX)),
            (CountOnes, _) => to(0xf3, 0x0fb8).rm(self.source(a, 0)),
            (SignExtend, _) => to(0, 0x63).rm(self.source(a, 0)),
            (ZeroExtend | Truncate, _) => {
                Inst::new(legacy(0, 0x8b)).reg(defined(result)).rm(self.source(a, 0))
            }
            (Select, _) => {
                let (no, yes) = (self.register(b), self.source(args[1], 0));
                let opcode = legacy(0, 0x0f40 | u16::from(self.test(a))).w(wide);
                Inst::new(opcode).reg(used(no)).rm(yes).over(result)
            }
            _ => unreachable!("{op:?} has no scalar form"),
        }
    }
}
