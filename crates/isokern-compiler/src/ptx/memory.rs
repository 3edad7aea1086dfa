//! Addresses, loads, stores and atomics.

use super::writer::{Operand, Writer, emit, list, moved};
use crate::ir::*;

/// The widest access.
const MOST_BYTES: u32 = 16;
/// Offsets up to this fit in an instruction.
const FARTHEST_OFFSET: i64 = 1 << 22;

/// A register or symbol plus a constant, in one state space.
pub(super) struct Address {
    /// With its dot, or empty for a generic address.
    space: &'static str,
    pub base: Operand,
    pub offset: i64,
}

impl Address {
    fn at(&self, bytes: u32) -> String {
        format!("[{}+{}]", self.base, self.offset + i64::from(bytes))
    }
}

impl Writer<'_> {
    fn parameter(&self, offset: u32) -> Address {
        let (space, name) = if self.is_entry { (".param", "launch") } else { ("", "%launch") };
        Address { space, base: Operand::Named(Type::I64, name), offset: offset.into() }
    }

    fn start_of(&mut self, var: Var) -> Address {
        let packed = |space, name| Address {
            space,
            base: Operand::Named(Type::I32, name),
            offset: self.kernel.offsets[&var] as i64,
        };
        let (opcode, source) = match self.module.variables[var].space {
            Space::Values(offset) => return self.parameter(offset),
            Space::Workgroup => return packed(".shared", "%workgroup"),
            Space::Private => return packed(".local", "%private"),
            Space::Constant(_) => ("mov".into(), var.to_string()),
            Space::Buffer { slot, .. } => {
                let holder = self.parameter(self.module.interface.value_bytes + 8 * slot);
                (format!("ld{}", holder.space), holder.at(0))
            }
        };
        let base = self.temporary(Type::I64);
        emit!(self, "{opcode}.u64 {base}, {source}");
        Address { space: ".global", base, offset: 0 }
    }

    pub(super) fn address(&mut self, var: Var, linear: &Linear) -> Address {
        let mut address = self.start_of(var);
        let ty = address.base.ty();
        let add = |this: &mut Self, address: &mut Address, bytes: Operand| {
            if let Operand::Named(..) = address.base {
                address.base =
                    this.compute(ty, format_args!("mov.u{}", ty.bits()), &[address.base]);
            }
            address.base =
                this.compute(ty, format_args!("add.s{}", ty.bits()), &[address.base, bytes]);
        };
        match linear.offset as i64 {
            near @ 0..FARTHEST_OFFSET => address.offset += near,
            _ => add(self, &mut address, Operand::Immediate(ty, linear.offset)),
        }
        for &(index, stride) in &linear.terms {
            // An index in bounds is below 2^31, so what a constant was added to is known not to have
            // wrapped: as a signed number if the constant is positive, and otherwise as unsigned.
            let small = !self.module.wide_lengths || ty == Type::I32;
            let near =
                |sum: &(Value, i64)| small && (sum.1 * i64::from(stride)).abs() < FARTHEST_OFFSET;
            let (index, added) = self.sums.get(&index).copied().filter(near).unwrap_or((index, 0));
            address.offset += added * i64::from(stride);
            let mut index = self.register(index);
            if index.ty().bits() > ty.bits() {
                index = self.compute(ty, "cvt.u32.u64", &[index]);
            }
            // The assembler makes more of a product and a sum than of `mad.wide`.
            let opcode = match (ty, index.ty()) {
                (Type::I32, _) => "mul.lo.s32",
                (_, Type::I64) => "mul.lo.s64",
                _ if small && added >= 0 => "mul.wide.s32",
                _ => "mul.wide.u32",
            };
            let bytes = self.compute(ty, opcode, &[index, Operand::word(stride)]);
            add(self, &mut address, bytes);
        }
        address
    }

    /// The predicate of a guarded access, which first zeroes the registers that it would set.
    fn guard(&mut self, access: &Access, results: &[Operand]) -> String {
        let Some(guard) = access.guard else { return String::new() };
        results.iter().for_each(|&result| self.copy(result, Operand::Immediate(result.ty(), 0)));
        format!("@{} ", self.register(guard))
    }

    /// Moves registers to or from memory, as many at once as their alignment allows.
    pub(super) fn transfer(
        &mut self,
        access: &Access,
        linear: &Linear,
        registers: &[Operand],
        loads: bool,
    ) {
        let space = &self.module.variables[access.var].space;
        let address = self.address(access.var, linear);
        let (order, cache) = match space {
            Space::Workgroup if linear.atomic => (".relaxed.cta", ""),
            Space::Buffer { coherent, .. } if *coherent || linear.atomic => (".relaxed.gpu", ""),
            Space::Buffer { writable: false, .. } | Space::Constant(_) => ("", ".nc"),
            _ => ("", ""),
        };
        let (size, kind) = match linear.scalar.widened() == linear.scalar {
            true if registers[0].ty().bits() == 32 => (4, "b32"),
            true => (registers[0].ty().bits() / 8, moved(registers[0].ty())),
            false => (linear.scalar.size(), if linear.scalar.size() == 1 { "u8" } else { "u16" }),
        };
        let guard = self.guard(access, if loads { registers } else { &[] });
        let width = (1 << registers.len().ilog2()).min((MOST_BYTES / size) as usize);
        for (index, part) in (0..).zip(registers.chunks(width)) {
            let (vector, values) = match part.len() {
                1 => (String::new(), list(part)),
                count => (format!(".v{count}"), format!("{{{}}}", list(part))),
            };
            let (form, at) = (
                format!("{order}{}{cache}{vector}.{kind}", address.space),
                address.at(index * width as u32 * size),
            );
            match loads {
                true => emit!(self, "{guard}ld{form} {values}, {at}"),
                false => emit!(self, "{guard}st{form} {at}, {values}"),
            }
        }
    }

    /// Whether these values move two to a register.
    fn in_pairs(&self, values: &[Value]) -> bool {
        self.module.ty(values[0]).bits() == 16 && values.len().is_multiple_of(2)
    }

    pub(super) fn load(&mut self, access: &Access, results: &[Value]) {
        let (paired, flags) = (self.in_pairs(results), self.module.ty(results[0]) == Type::Bool);
        let registers = match paired || flags {
            true => {
                results.chunks(1 + usize::from(paired)).map(|_| self.temporary(Type::I32)).collect()
            }
            false => self.registers(results),
        };
        self.transfer(access, &self.module.linear(access), &registers, true);
        if paired {
            self.unpack(results, &registers);
        }
        for (&result, word) in results.iter().zip(registers).filter(|_| flags) {
            let result = self.register(result);
            emit!(self, "setp.ne.u32 {result}, {word}, 0");
        }
    }

    pub(super) fn store(&mut self, access: &Access, values: &[Value]) {
        let registers: Vec<_> = match self.in_pairs(values) {
            true => values.chunks(2).map(|pair| self.pack(pair)).collect(),
            false => self.registers(values).into_iter().map(|value| self.storable(value)).collect(),
        };
        self.transfer(access, &self.module.linear(access), &registers, false);
    }

    pub(super) fn atomic(&mut self, access: &Access, op: AtomicOp, inst: &Inst) {
        let address = self.address(access.var, &self.module.linear(access));
        let (result, args) = (self.register(inst.results[0]), list(self.registers(&inst.args)));
        let stem = match op {
            AtomicOp::Combine(reduction) => reduction_stem(reduction),
            AtomicOp::Exchange => "exch.b",
            AtomicOp::CompareExchange => "cas.b",
        };
        let (guard, space, bits) =
            (self.guard(access, &[result]), address.space, result.ty().bits());
        emit!(self, "{guard}atom{space}.{stem}{bits} {result}, {}, {args}", address.at(0));
    }

    /// Variables are padded to their alignment, so whole 16-byte stores stay inside.
    pub(super) fn clear(&mut self, var: Var) {
        const MOST_UNROLLED: u32 = 16;
        let Address { space, base, offset } = self.start_of(var);
        let (size, shared) = (self.module.variables[var].layout.size(), space == ".shared");
        let step = MOST_BYTES * if shared { self.module.invocations() } else { 1 };
        let thread = if shared { Operand::Named(Type::I32, "%tid.x") } else { Operand::word(0) };
        let [thread, base, zero] =
            [thread, base, Operand::word(0)].map(|x| self.compute(Type::I32, "mov.u32", &[x]));
        let own = self.compute(Type::I32, "mul.lo.s32", &[thread, Operand::word(MOST_BYTES)]);
        let (rounds, again) = (size.div_ceil(step), self.new_label());
        self.place(&again);
        let at = self.compute(Type::I32, "add.s32", &[own, base]);
        let mut inside = own;
        for done in (0..if rounds > MOST_UNROLLED { 1 } else { rounds }).map(|round| round * step) {
            inside = self.compute(Type::Bool, "setp.lt.u32", &[own, Operand::word(size - done)]);
            let guard = if size - done >= step && rounds <= MOST_UNROLLED {
                String::new()
            } else {
                format!("@{inside} ")
            };
            emit!(
                self,
                "{guard}st{space}.v4.b32 [{at}+{}], {{{}}}",
                offset + i64::from(done),
                list([zero; 4])
            );
        }
        if rounds > MOST_UNROLLED {
            emit!(self, "add.s32 {own}, {own}, {step}");
            emit!(self, "@{inside} bra {again}");
        }
    }
}

/// The operation of an atomic or a warp reduction, up to its width.
pub(super) fn reduction_stem(reduction: Reduction) -> &'static str {
    match reduction {
        Reduction::Add => "add.u",
        Reduction::UMin => "min.u",
        Reduction::UMax => "max.u",
        Reduction::SMin => "min.s",
        Reduction::SMax => "max.s",
        Reduction::And => "and.b",
        Reduction::Or => "or.b",
        Reduction::Xor => "xor.b",
        Reduction::FAdd => "add.f",
    }
}
