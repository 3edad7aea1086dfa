//! Raises the IR to naga's, from which naga writes MSL and wgpu writes SPIR-V or HLSL.
//!
//! Whatever those languages lack or leave open is first rewritten in the IR: arithmetic in
//! `arithmetic.rs`, and memory, which becomes flat arrays, in `units.rs` and `memory.rs`. What is
//! left maps one to one.

mod arithmetic;
mod control;
mod emit;
mod instructions;
mod loops;
mod matrix;
mod memory;
mod msl;
mod operations;
mod units;

pub use msl::{Apple, Msl, PRAGMAS, SIZES_INDEX, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::ir::{Module, Op, Pure, SubgroupOp, Type};
use crate::{Error, Result, passes};

/// The naga bind group of buffers, whose bindings are their slots.
pub const BUFFER_GROUP: u32 = 0;

/// The naga bind group whose binding 0 is the value block, as a uniform.
pub const VALUE_GROUP: u32 = 1;

/// What a device behind wgpu does natively.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Portable {
    /// `f16`.
    pub half: bool,
    /// `atomicAdd` on `f32` in storage.
    pub float_atomics: bool,
    /// `fma` rounds twice, and the device has `f64` to compute it with instead.
    pub widen_fma: bool,
    /// Its own subgroups may have a multiple of 32 lanes.
    pub wide_subgroups: bool,
}

#[derive(Clone, Copy)]
enum Dialect {
    Metal(Apple),
    Portable(Portable),
}

impl Dialect {
    fn is_metal(self) -> bool {
        matches!(self, Self::Metal(_))
    }

    fn has_wide_subgroups(self) -> bool {
        matches!(self, Self::Portable(Portable { wide_subgroups: true, .. }))
    }
}

/// The size of the value block that [`portable`] kernels read.
///
/// After the launch's own `value_bytes` come a zero word, then a word for each slot: the bytes
/// from the start of that binding to its first element, as wgpu binds only at coarse offsets.
pub fn portable_value_bytes(value_bytes: u32, buffer_count: u32) -> u32 {
    value_bytes + (4 + 4 * buffer_count).next_multiple_of(16)
}

/// Optimises a kernel and raises it for wgpu. Its one entry point has a one-dimensional workgroup.
pub fn portable(module: Module, device: Portable) -> naga::Module {
    raise(module, Dialect::Portable(device))
}

fn raise(mut module: Module, dialect: Dialect) -> naga::Module {
    passes::optimize(&mut module);
    let matrix_units = matrix::fits(&module, dialect);
    passes::expand(&mut module, |inst, b| match inst.op {
        Op::Pure(Pure::UMulHigh | Pure::SMulHigh) => b.ty(inst.args[0]) == Type::I64,
        Op::Pure(op) => matches!(op, Pure::UDot4 | Pure::SDot4),
        Op::Subgroup(SubgroupOp::Reduce(_)) => dialect.has_wide_subgroups(),
        Op::Subgroup(SubgroupOp::MatrixMulAdd(_)) => !matrix_units,
        Op::Subgroup(SubgroupOp::Match) | Op::Clear(_) => true,
        _ => false,
    });
    passes::fold_ballots(&mut module);
    control::unite_switch_arms(&mut module);
    let launch_words = memory::declare_launch_words(&mut module, dialect);
    arithmetic::rewrite(&mut module, dialect, launch_words);
    memory::flatten(&mut module, dialect, launch_words);
    passes::remove_dead_code(&mut module);
    control::simplify_exits(&mut module);
    if matches!(dialect, Dialect::Portable(Portable { half: false, .. })) {
        carry_halves_as_bits(&mut module);
    }
    emit::emit(&module, dialect)
}

/// A kernel that cannot name `f16` still converts to and from it, in `pack2x16float` and its like.
fn carry_halves_as_bits(module: &mut Module) {
    let results = module.functions.values_mut().flat_map(|function| &mut function.results);
    let types = module.values.values_mut().map(|value| &mut value.ty).chain(results);
    types.filter(|ty| **ty == Type::F16).for_each(|ty| *ty = Type::I16);
}

fn validate(module: &naga::Module, capabilities: Capabilities) -> Result<ModuleInfo> {
    // Uniformity was checked on the source, and naga takes every local variable to be divergent.
    let flags = ValidationFlags::all() - ValidationFlags::CONTROL_FLOW_UNIFORMITY;
    (Validator::new(flags, capabilities).validate(module))
        .map_err(|error| Error::internal(format!("naga refuses the raised kernel: {error:?}")))
}
