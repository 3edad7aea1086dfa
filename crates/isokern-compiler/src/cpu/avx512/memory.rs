//! Loads, stores and atomics. A lane outside the mask touches nothing, so it cannot fault.

use regalloc2::Operand;

use super::encode::{Inst, K, Rm, ZMM, evex, legacy};
use super::scalar::RAX;
use super::select::{Selector, defined, direct, halves, used};
use crate::cpu::lanes::{Atomic, Mem, Ty, Val};
use crate::cpu::plan::{BUFFERS, LANE_ARRAYS};

const LOCK: u8 = 0xf0;

impl Selector<'_> {
    /// The address of half of an access with a scalar index.
    fn address(&mut self, mem: Mem, args: &[Val], half: usize) -> Rm<Operand> {
        let index =
            (self.function.constant(args[1]) != Some(0)).then(|| used(self.register(args[1])));
        let (scale, offset) = (mem.bytes.ilog2() as u8, mem.offset + 64 * half as i32);
        Rm::Memory { base: self.base(args[0]), index, scale, offset }
    }

    fn lanes_of(&mut self, mask: Option<&Val>, half: usize) -> Option<Operand> {
        mask.filter(|&&mask| self.function.constant(mask) != Some(1))
            .map(|&mask| used(self.eight(mask, half)))
    }

    /// Half of a gather or scatter, with `data` as its first operand.
    fn indexed(&mut self, code: u16, data: Operand, mem: Mem, args: &[Val], half: usize) -> Inst {
        let opcode = evex(0x66, code + u16::from(self.function.ty(args[1]) == Ty::V64));
        let (base, index) =
            (self.base(args[0]), Operand::reg_use_at_end(self.eight(args[1], half)));
        // The instruction clears its mask, so it gets a copy.
        let mask = direct(self.eight(args[args.len() - 1], half));
        let mask = used(self.compute(K, Inst::copy(K, false).rm(mask)));
        Inst::new(opcode.w(mem.bytes == 8))
            .reg(data)
            .rm(Rm::Memory {
                base,
                index: Some(index),
                scale: mem.bytes.ilog2() as u8,
                offset: mem.offset,
            })
            .mask(Some(mask), false)
    }

    fn gather(&mut self, value: Val, mem: Mem, args: &[Val]) {
        let in_pieces = mem.bytes == 4 && self.function.ty(args[1]) == Ty::V64;
        let mut piece = |half| {
            let result = if in_pieces { self.temporary(ZMM) } else { self.result(value, half) };
            let zero = used(self.zero());
            let inst = self.indexed(0x3890, zero, mem, args, half).over(result);
            self.push(inst);
            result
        };
        let low = piece(0);
        let high = (in_pieces || mem.bytes == 8).then(|| piece(1));
        if let Some(high) = high.filter(|_| in_pieces) {
            let result = self.result(value, 0);
            self.concatenate(result, [low, high]);
        }
    }

    pub fn load(&mut self, value: Val, mem: Mem, args: &[Val]) {
        if self.function.ty(args[1]).is_vector() {
            return self.gather(value, mem, args);
        }
        let ty = self.function.ty(value);
        let opcode = match (ty, mem.bytes) {
            (Ty::Mask, _) => Inst::copy(K, false).opcode,
            (Ty::V32, 1) => evex(0x66, 0x3831),
            (Ty::V32, 2) => evex(0x66, 0x3833),
            (Ty::V32 | Ty::V64, _) => evex(0xf3, 0x0f6f),
            (_, 1) => legacy(0, 0x0fb6),
            (_, 2) => legacy(0, 0x0fb7),
            _ => legacy(0, 0x8b),
        };
        for half in halves(ty) {
            let inst = Inst::new(opcode.w(mem.bytes == 8)).reg(defined(self.result(value, half)));
            let inst =
                inst.rm(self.address(mem, args, half)).mask(self.lanes_of(args.get(2), half), true);
            self.push(inst);
        }
    }

    pub fn rows(&mut self, value: Val, mem: Mem, args: &[Val]) {
        let first = Inst::new(evex(0xf3, 0x0f6f).xmm()).rm(self.address(mem, args, 0));
        let mut rows = self.compute(ZMM, first);
        for place in 1..4 {
            let result = if place == 3 { self.result(value, 0) } else { self.temporary(ZMM) };
            let insert = Inst::new(evex(0x66, 0x3a38)).reg(defined(result)).vvvv(used(rows));
            let insert = insert.rm(self.address(mem, &[args[0], args[1 + place]], 0));
            self.push(insert.byte(place as u8));
            rows = result;
        }
    }

    pub fn broadcast(&mut self, value: Val, mem: Mem, args: &[Val]) {
        let opcode = evex(0x66, 0x3858 + u16::from(mem.bytes == 8)).w(mem.bytes == 8);
        let inst =
            Inst::new(opcode).reg(defined(self.result(value, 0))).rm(self.address(mem, args, 0));
        self.push(inst);
    }

    pub fn store(&mut self, mem: Mem, args: &[Val]) {
        let is_spill = self.is_scratch(args[0])
            && self.function.constant(args[1]) == Some(0)
            && args.len() == 3
            && mem.bytes >= 4
            && (LANE_ARRAYS..BUFFERS).contains(&(mem.offset as usize));
        let (ty, index) = (self.function.ty(args[2]), self.function.ty(args[1]));
        let opcode = match (ty, mem.bytes) {
            (Ty::Mask, _) => Inst::copy(K, true).opcode,
            (Ty::V32, 1) => evex(0xf3, 0x3831),
            (Ty::V32, 2) => evex(0xf3, 0x3833),
            (Ty::V32 | Ty::V64, _) => evex(0xf3, 0x0f7f),
            (_, 1) => legacy(0, 0x88),
            (_, 2) => legacy(0x66, 0x89),
            _ => legacy(0, 0x89),
        };
        for half in halves(if index == Ty::V64 { index } else { ty }) {
            let data = used(self.eight(args[2], half));
            let inst = if is_spill && index == Ty::I64 && matches!(ty, Ty::V32 | Ty::V64) {
                // Scalars will be read back at once, and a store forwards only its low 32 bytes.
                let low = Inst::new(opcode.ymm()).reg(data).rm(self.address(mem, args, half));
                self.push(low);
                let high = self.address(Mem { offset: mem.offset + 32, ..mem }, args, half);
                Inst::new(evex(0x66, 0x3a3b)).reg(data).rm(high).byte(1)
            } else if index.is_vector() {
                self.indexed(0x38a0, data, mem, args, half)
            } else {
                let inst =
                    Inst::new(opcode.w(mem.bytes == 8)).reg(data).rm(self.address(mem, args, half));
                inst.mask(self.lanes_of(args.get(3), half), false)
            };
            self.push(inst);
        }
    }

    pub fn atomic(&mut self, value: Val, op: Atomic, mem: Mem, args: &[Val]) {
        let code = match op {
            Atomic::Add => 0x0fc1,
            Atomic::Exchange => 0x87,
            Atomic::CompareExchange => 0x0fb1,
        };
        let (result, operand) = (self.result(value, 0), self.register(args[args.len() - 1]));
        let inst = Inst::new(legacy(LOCK, code).w(mem.bytes == 8)).reg(used(operand));
        let inst = match (op, inst.rm(self.address(mem, args, 0))) {
            (Atomic::CompareExchange, inst) => inst
                .also(Operand::reg_fixed_use(self.register(args[2]), RAX))
                .also(Operand::reg_fixed_def(result, RAX)),
            (_, inst) => inst.over(result),
        };
        self.push(inst);
    }

    /// Any locked instruction is a full fence, and cheaper than `mfence`. This one adds zero.
    pub fn fence(&mut self) {
        let (base, offset) = (super::encode::scratch(), crate::cpu::plan::DISCARD as i32);
        self.push(
            Inst::new(legacy(LOCK, 0x83))
                .rm(Rm::Memory { base, index: None, scale: 0, offset })
                .byte(0),
        );
    }
}
