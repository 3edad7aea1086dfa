//! Registers, operands and the text of one function.

use std::fmt::{self, Display, Write};

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::analysis::{Level, Uniformity};
use crate::ir::*;

/// Appends one instruction.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format_args!($($format)*);
        $writer.line(line)
    }};
}
pub(super) use emit;

/// What all functions of a kernel share.
pub(super) struct Kernel<'a> {
    pub module: &'a Module,
    pub arch: u32,
    pub uniformity: Uniformity,
    pub masked: EntitySet<Label>,
    /// Where each workgroup and private variable starts in its space.
    pub offsets: FxHashMap<Var, u64>,
    pub shared_bytes: u64,
    pub private_bytes: u64,
    /// The called functions that need the kernel's parameter or its private memory.
    pub stateful: SecondaryMap<Func, bool>,
}

impl<'a> Kernel<'a> {
    pub fn new(module: &'a Module, arch: u32, uniformity: Uniformity) -> Self {
        let (shared, shared_bytes) = module.pack(&Space::Workgroup);
        let (private, private_bytes) = module.pack(&Space::Private);
        let mut stateful = SecondaryMap::new();
        for (func, function) in module.functions.iter().take(module.functions.len() - 1) {
            stateful[func] = function.body.any_inst(&mut |inst| match inst.op {
                Op::Call(callee) => stateful[callee],
                ref op => op.var().is_some_and(|var| {
                    !matches!(module.variables[var].space, Space::Workgroup | Space::Constant(_))
                }),
            });
        }
        let masked = super::prepare::masked_constructs(module, &uniformity);
        let offsets = shared.into_iter().chain(private).collect();
        Self { module, arch, uniformity, masked, offsets, shared_bytes, private_bytes, stateful }
    }
}

/// A register or an immediate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Type, u32),
    /// Never an `F16` or `Bool`, which PTX cannot spell.
    Immediate(Type, u64),
    Named(Type, &'static str),
}

impl Operand {
    pub fn ty(self) -> Type {
        let (Self::Register(ty, _) | Self::Immediate(ty, _) | Self::Named(ty, _)) = self;
        ty
    }

    pub fn word(bits: u32) -> Self {
        Self::Immediate(Type::I32, bits.into())
    }
}

/// Each type's registers: their prefix, and the type that declares and moves them.
const BANKS: [(&str, &str); 7] = [
    ("p", "pred"),
    ("s", "b16"),
    ("r", "b32"),
    ("l", "b64"),
    ("h", "b16"),
    ("f", "f32"),
    ("d", "f64"),
];

/// The type with which a value is moved.
pub(super) fn moved(ty: Type) -> &'static str {
    BANKS[ty as usize].1
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(ty, number) => write!(f, "%{}{number}", BANKS[ty as usize].0),
            Self::Immediate(Type::F32, bits) => write!(f, "0f{bits:08X}"),
            Self::Immediate(Type::F64, bits) => write!(f, "0d{bits:016X}"),
            Self::Immediate(ty, bits) => write!(f, "{}", ty.signed(bits)),
            Self::Named(_, name) => f.write_str(name),
        }
    }
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut text = String::new();
    for item in items {
        let _ = write!(text, "{}{item}", if text.is_empty() { "" } else { ", " });
    }
    text
}

/// Writes one function.
pub(super) struct Writer<'a> {
    pub kernel: &'a Kernel<'a>,
    pub module: &'a Module,
    pub is_entry: bool,
    /// The registers that a break to each label sets, and those that a continue sets.
    pub targets: SecondaryMap<Label, [Vec<Operand>; 2]>,
    /// The lanes that are active here.
    pub lanes: Operand,
    /// The invocations that all get here if one does.
    pub control: Level,
    /// Each value that is another plus a constant.
    pub sums: FxHashMap<Value, (Value, i64)>,
    /// The 32-bit registers that already hold two 16-bit values.
    pub pairs: FxHashMap<[Value; 2], Operand>,
    /// Each value whose low 16 bits are half of a word: that word, and whether it is the high half.
    pub halves: FxHashMap<Value, (Operand, bool)>,
    registers: FxHashMap<Value, Operand>,
    counts: [u32; 7],
    local_labels: u32,
    text: String,
}

impl<'a> Writer<'a> {
    pub fn new(kernel: &'a Kernel<'a>, func: Func) -> Self {
        let module = kernel.module;
        Self {
            kernel,
            module,
            is_entry: module.functions.keys().next_back() == Some(func),
            targets: SecondaryMap::new(),
            lanes: Operand::word(u32::MAX),
            control: kernel.uniformity.control_inside(module.functions[func].label),
            sums: FxHashMap::default(),
            pairs: FxHashMap::default(),
            halves: FxHashMap::default(),
            registers: FxHashMap::default(),
            counts: [0; 7],
            local_labels: 0,
            text: String::new(),
        }
    }

    pub fn line(&mut self, line: fmt::Arguments) {
        let _ = writeln!(self.text, "\t{line};");
    }

    pub fn raw(&mut self, text: &str) {
        self.text += text;
    }

    /// Puts a label here.
    pub fn place(&mut self, label: impl Display) {
        let _ = writeln!(self.text, "{label}:");
    }

    pub fn new_label(&mut self) -> String {
        self.local_labels += 1;
        format!("B{}", self.local_labels)
    }

    pub fn temporary(&mut self, ty: Type) -> Operand {
        self.counts[ty as usize] += 1;
        Operand::Register(ty, self.counts[ty as usize] - 1)
    }

    /// A new register that holds the result of `opcode` on the operands.
    pub fn compute(&mut self, ty: Type, opcode: impl Display, operands: &[Operand]) -> Operand {
        let result = self.temporary(ty);
        emit!(self, "{opcode} {result}, {}", list(operands));
        result
    }

    /// A value in a register, which a constant is first moved to.
    pub fn register(&mut self, value: Value) -> Operand {
        let ty = self.module.ty(value);
        if let Some(bits) = self.module.constant(value) {
            let bits = if ty == Type::Bool {
                Operand::word(bits as u32)
            } else {
                Operand::Immediate(ty, bits)
            };
            return self.compute(ty, format_args!("mov.{}", moved(ty)), &[bits]);
        }
        if let Some(&register) = self.registers.get(&value) {
            return register;
        }
        let register = self.temporary(ty);
        self.registers.insert(value, register);
        register
    }

    pub fn operand(&mut self, value: Value) -> Operand {
        match (self.module.ty(value), self.module.constant(value)) {
            (Type::Bool | Type::F16, _) | (_, None) => self.register(value),
            (ty, Some(bits)) => Operand::Immediate(ty, bits),
        }
    }

    pub fn registers(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.register(value)).collect()
    }

    pub fn operands(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    pub fn copy(&mut self, to: Operand, from: Operand) {
        emit!(self, "mov.{} {to}, {from}", moved(to.ty()));
    }

    /// A predicate as the 0 or 1 that memory and parameters hold; anything else as it is.
    pub fn storable(&mut self, operand: Operand) -> Operand {
        match operand.ty() {
            Type::Bool => {
                self.compute(Type::I32, "selp.b32", &[Operand::word(1), Operand::word(0), operand])
            }
            _ => operand,
        }
    }

    /// Two 16-bit values in one register, the first lowest.
    pub fn pack(&mut self, pair: &[Value]) -> Operand {
        if let Some(&packed) = self.pairs.get(pair) {
            return packed;
        }
        if let [Some(&(word, false)), Some(&high)] = [0, 1].map(|at| self.halves.get(&pair[at]))
            && high == (word, true)
        {
            return word;
        }
        let (halves, packed) = (list(self.registers(pair)), self.temporary(Type::I32));
        emit!(self, "mov.b32 {packed}, {{{halves}}}");
        packed
    }

    /// Defines values, two by two, from the halves of registers.
    pub fn unpack(&mut self, values: &[Value], packed: &[Operand]) {
        for (pair, &packed) in values.chunks(2).zip(packed) {
            let halves = list(self.registers(pair));
            emit!(self, "mov.b32 {{{halves}}}, {packed}");
            self.pairs.insert([pair[0], pair[1]], packed);
        }
    }

    pub fn finish(self, signature: &str) -> String {
        let mut text =
            format!("\n{signature}\n{{\n\t.reg .b64 %launch;\n\t.reg .b32 %private, %workgroup;\n");
        for ((prefix, ty), count) in BANKS.into_iter().zip(self.counts).filter(|bank| bank.1 > 0) {
            let _ = writeln!(text, "\t.reg .{ty} %{prefix}<{count}>;");
        }
        text + &self.text + "\tret;\n}\n"
    }
}
