//! x86-64 instructions, and their bytes once registers are chosen.

use regalloc2::{Allocation, Operand, PReg, RegClass, VReg};
use smallvec::SmallVec;

/// General, vector and mask registers.
pub(super) const GPR: RegClass = RegClass::Int;
pub(super) const ZMM: RegClass = RegClass::Float;
pub(super) const K: RegClass = RegClass::Vector;

/// rdi holds the address of the scratch memory throughout.
pub(super) const SCRATCH: u8 = 7;

/// The bytes of regalloc2's unit of spill space.
pub(super) const SLOT_BYTES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Scheme {
    Legacy,
    /// With the `L` field.
    Vex(u8),
    Evex(u8),
}

/// What the manual's opcode column says.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    scheme: Scheme,
    prefix: u8,
    /// The last byte, after 0x0f, 0x38 or 0x3a where the map needs them.
    code: u16,
    wide: bool,
}

pub(super) const fn legacy(prefix: u8, code: u16) -> Opcode {
    Opcode { scheme: Scheme::Legacy, prefix, code, wide: false }
}

pub(super) const fn vex(length: u8, prefix: u8, code: u16) -> Opcode {
    Opcode { scheme: Scheme::Vex(length), prefix, code, wide: false }
}

/// An operation on 512 bits.
pub(super) const fn evex(prefix: u8, code: u16) -> Opcode {
    Opcode { scheme: Scheme::Evex(2), prefix, code, wide: false }
}

impl Opcode {
    pub const fn w(self, wide: bool) -> Self {
        Self { wide, ..self }
    }

    pub const fn ymm(self) -> Self {
        Self { scheme: Scheme::Evex(1), ..self }
    }

    pub const fn xmm(self) -> Self {
        Self { scheme: Scheme::Evex(0), ..self }
    }
}

/// A register field.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// The register of the operand at this position.
    Operand(u8),
    Number(u8),
}

/// The `r/m` field, in terms of `F` for registers.
#[derive(Clone, Copy)]
pub(super) enum Rm<F> {
    Register(F),
    /// `scale` is a logarithm.
    Memory {
        base: F,
        index: Option<F>,
        scale: u8,
        offset: i32,
    },
    /// The constant at this offset of the pool: a whole operand, or one element for every lane.
    Pool {
        offset: u32,
        broadcast: bool,
    },
}

#[derive(Clone)]
pub(super) struct Inst {
    pub opcode: Opcode,
    pub operands: SmallVec<[Operand; 4]>,
    pub reg: Field,
    pub vvvv: Field,
    pub rm: Rm<Field>,
    /// The mask, and whether lanes outside it become zero.
    pub mask: (Field, bool),
    /// A value and its size.
    pub immediate: (i32, u8),
}

impl Inst {
    pub fn new(opcode: Opcode) -> Self {
        let (none, operands) = (Field::Number(0), SmallVec::new());
        let (rm, mask) = (Rm::Register(none), (none, false));
        Self { opcode, operands, reg: none, vvvv: none, rm, mask, immediate: (0, 0) }
    }

    fn field(&mut self, operand: Operand) -> Field {
        self.operands.push(operand);
        Field::Operand(self.operands.len() as u8 - 1)
    }

    /// An operand that no field names.
    pub fn also(mut self, operand: Operand) -> Self {
        self.field(operand);
        self
    }

    /// Writes `result` over the first operand.
    pub fn over(self, result: VReg) -> Self {
        self.also(Operand::reg_reuse_def(result, 0))
    }

    pub fn reg(mut self, operand: Operand) -> Self {
        self.reg = self.field(operand);
        self
    }

    /// The part of the opcode that lies in the `reg` field.
    pub fn digit(self, digit: u8) -> Self {
        Self { reg: Field::Number(digit), ..self }
    }

    pub fn vvvv(mut self, operand: Operand) -> Self {
        self.vvvv = self.field(operand);
        self
    }

    pub fn rm(mut self, rm: Rm<Operand>) -> Self {
        let mut field = |operand: Operand| match operand.as_fixed_nonallocatable() {
            Some(register) => Field::Number(register.hw_enc() as u8),
            None => self.field(operand),
        };
        self.rm = match rm {
            Rm::Register(operand) => Rm::Register(field(operand)),
            Rm::Memory { base, index, scale, offset } => {
                Rm::Memory { base: field(base), index: index.map(field), scale, offset }
            }
            Rm::Pool { offset, broadcast } => Rm::Pool { offset, broadcast },
        };
        self
    }

    pub fn mask(mut self, mask: Option<Operand>, zeroing: bool) -> Self {
        if let Some(mask) = mask {
            self.mask = (self.field(mask), zeroing);
        }
        self
    }

    pub fn byte(self, value: u8) -> Self {
        Self { immediate: (value.into(), 1), ..self }
    }

    pub fn dword(self, value: i32) -> Self {
        Self { immediate: (value, 4), ..self }
    }

    /// A copy between two registers, or a register and a spill slot.
    pub fn copy(class: RegClass, stores: bool) -> Self {
        let opcode = match class {
            GPR => legacy(0, if stores { 0x89 } else { 0x8b }).w(true),
            ZMM => evex(0, if stores { 0x0f29 } else { 0x0f28 }),
            K => vex(0, 0, if stores { 0x0f91 } else { 0x0f90 }),
        };
        Self { reg: Field::Operand(0), rm: Rm::Register(Field::Operand(1)), ..Self::new(opcode) }
    }
}

pub(super) fn scratch() -> Operand {
    Operand::fixed_nonallocatable(PReg::new(SCRATCH.into(), GPR))
}

#[derive(Default)]
pub(super) struct Encoder {
    pub bytes: Vec<u8>,
    /// Where the scratch memory holds the spill slots.
    pub spills: usize,
    /// Where a distance to the start of the pool must be added, from the end of those four bytes.
    pub pool_uses: Vec<usize>,
}

impl Encoder {
    pub fn encode(&mut self, inst: &Inst, allocations: &[Allocation]) {
        let number = |field| match field {
            Field::Number(number) => number,
            Field::Operand(at) => allocations[usize::from(at)].index() as u8 & 31,
        };
        let rm = match inst.rm {
            Rm::Register(Field::Operand(at)) if allocations[usize::from(at)].is_stack() => {
                let offset = self.spills + allocations[usize::from(at)].index() * SLOT_BYTES;
                Rm::Memory { base: SCRATCH, index: None, scale: 0, offset: offset as i32 }
            }
            Rm::Register(field) => Rm::Register(number(field)),
            Rm::Memory { base, index, scale, offset } => {
                Rm::Memory { base: number(base), index: index.map(number), scale, offset }
            }
            Rm::Pool { offset, broadcast } => Rm::Pool { offset, broadcast },
        };
        let reg = number(inst.reg);
        self.prefixes(inst, [reg, number(inst.vvvv), number(inst.mask.0)], rm);
        self.bytes.push(inst.opcode.code as u8);
        let (value, size) = inst.immediate;
        let mut modrm = |mode: u8, rm: u8| self.bytes.push(mode << 6 | (reg & 7) << 3 | rm & 7);
        match rm {
            Rm::Register(rm) => modrm(3, rm),
            Rm::Pool { offset, .. } => {
                modrm(0, 5);
                self.pool_uses.push(self.bytes.len());
                self.bytes.extend((offset as i32 - i32::from(size)).to_le_bytes());
            }
            Rm::Memory { base, index, scale, offset } => {
                // A one-byte offset under EVEX counts units that depend on the instruction.
                let short = i8::try_from(offset).is_ok()
                    && (offset == 0 || !matches!(inst.opcode.scheme, Scheme::Evex(_)));
                let indexed = index.is_some() || base & 7 == 4;
                modrm(if short { 1 } else { 2 }, if indexed { 4 } else { base });
                if indexed {
                    self.bytes.push(scale << 6 | (index.unwrap_or(4) & 7) << 3 | base & 7);
                }
                self.bytes.extend(&offset.to_le_bytes()[..if short { 1 } else { 4 }]);
            }
        }
        self.bytes.extend(&value.to_le_bytes()[..size.into()]);
    }

    fn prefixes(&mut self, inst: &Inst, [reg, vvvv, mask]: [u8; 3], rm: Rm<u8>) {
        let Opcode { scheme, prefix, code, wide } = inst.opcode;
        let bit = |number: u8, bit: u8| number >> bit & 1;
        let (x, b, high) = match rm {
            Rm::Register(rm) => (bit(rm, 4), bit(rm, 3), bit(vvvv, 4)),
            Rm::Memory { base, index, .. } => {
                let index = index.unwrap_or(0);
                (bit(index, 3), bit(base, 3), bit(index | vvvv, 4))
            }
            Rm::Pool { .. } => (0, 0, bit(vvvv, 4)),
        };
        let (rxb, w) = (bit(reg, 3) << 2 | x << 1 | b, u8::from(wide));
        let position =
            |list: [u8; 3], byte| list.iter().position(|&b| b == byte).map_or(0, |at| at + 1);
        let map = position([0x0f, 0x38, 0x3a], (code >> 8) as u8) as u8;
        let rest = w << 7 | (!vvvv & 15) << 3 | position([0x66, 0xf3, 0xf2], prefix) as u8;
        match scheme {
            Scheme::Legacy => {
                self.bytes.extend((prefix != 0).then_some(prefix));
                // Always, since it also makes every register's low byte reachable.
                self.bytes.push(0x40 | w << 3 | rxb);
                self.bytes.extend((map != 0).then_some(0x0f));
            }
            Scheme::Vex(length) => self.bytes.extend([0xc4, !rxb << 5 | map, rest | length << 2]),
            Scheme::Evex(length) => {
                let broadcast = u8::from(matches!(rm, Rm::Pool { broadcast: true, .. }));
                let last =
                    u8::from(inst.mask.1) << 7 | length << 5 | broadcast << 4 | (high ^ 1) << 3;
                self.bytes.extend([
                    0x62,
                    !rxb << 5 | (bit(reg, 4) ^ 1) << 4 | map,
                    rest | 4,
                    last | mask,
                ]);
            }
        }
    }
}
