//! PTX for NVIDIA GPUs, from `sm_75` on.
//!
//! A kernel runs as a one-dimensional block of one thread for each invocation. Its one parameter
//! is the value block, then each buffer's address, then the count of workgroups along x in eight
//! bytes. A block may do several workgroups that are neighbours along x. From `sm_90` it first
//! waits for the kernel before it, so it may be launched before that one has ended.

mod arithmetic;
mod control;
mod memory;
mod neighbours;
mod prepare;
mod subgroup;
mod writer;

use std::fmt::Write;

use crate::analysis::Uniformity;
use crate::ir::*;
use crate::{Error, ErrorKind, Result, Scalar, Target};
use control::block;
use writer::{Kernel, Operand, Writer, emit};

/// The oldest compute capability that we write code for.
pub const OLDEST_ARCH: u32 = 75;
/// Workgroup memory past this must be asked for at launch.
const MOST_STATIC_SHARED: u64 = 48 << 10;

/// A block of this size can be launched however many registers its threads take.
const THREADS_THAT_ALWAYS_FIT: u32 = 256;

/// A kernel as PTX.
#[derive(Clone, Debug)]
pub struct Ptx {
    /// The module.
    pub text: String,
    /// The kernel's name in it.
    pub entry: String,
    /// The shared memory to ask for at launch.
    pub dynamic_shared_bytes: u32,
    /// Divide the count of workgroups along x by this, rounding up, for the count of blocks.
    pub groups_per_block: u32,
}

/// Where the kernel's parameter has the count of workgroups.
fn count_offset(module: &Module) -> u32 {
    module.interface.value_bytes + 8 * module.interface.buffer_count
}

/// What kernels may use on a GPU of this compute capability: 90 for `sm_90`.
pub fn target(arch: u32) -> Target {
    let mut target = Target::complete(format!("sm_{arch}"));
    for shape in &mut target.matrices {
        shape.accelerated = shape.input == Scalar::F16;
    }
    let kibibytes = match arch {
        ..80 => 64,
        80 | 87 => 163,
        90..120 => 227,
        _ => 99,
    };
    Target { hardware_maths: true, max_workgroup_bytes: kibibytes << 10, ..target }
}

/// Optimises a module and writes it for a GPU of this compute capability.
pub fn emit(mut module: Module, arch: u32) -> Result<Ptx> {
    // Newer GPUs run the PTX of the last generation whose instructions we use.
    let Some(arch) = [90, 80, OLDEST_ARCH].into_iter().find(|&known| known <= arch) else {
        let message =
            format!("sm_{arch} is too old: PTX is written for sm_{OLDEST_ARCH} and later");
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    let groups_per_block = prepare::prepare(&mut module, arch);
    let kernel = Kernel::new(&module, arch, Uniformity::of(&module));
    let version = if arch >= 90 { "7.8" } else { "7.7" };
    let mut text = format!(".version {version}\n.target sm_{arch}\n.address_size 64\n\n");
    for var in module.used_variables() {
        if let Space::Constant(bytes) = &module.variables[var].space {
            let _ = writeln!(
                text,
                ".global .align {VARIABLE_ALIGN} .b8 {var}[{}] = {{{}}};",
                bytes.len(),
                writer::list(bytes.iter())
            );
        }
    }
    let dynamic = kernel.shared_bytes > MOST_STATIC_SHARED;
    if dynamic {
        let _ = writeln!(text, ".extern .shared .align {VARIABLE_ALIGN} .b8 workgroup[];");
    } else if kernel.shared_bytes > 0 {
        let _ = writeln!(
            text,
            ".shared .align {VARIABLE_ALIGN} .b8 workgroup[{}];",
            kernel.shared_bytes
        );
    }
    // Profilers show the name. The prefix keeps it apart from every name of ours and of PTX.
    let letters = module.interface.entry.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_');
    let entry = format!("wgsl_{}", letters.take(64).collect::<String>());
    for (func, function) in &module.functions {
        let writer = Writer::new(&kernel, func);
        text += &if writer.is_entry {
            writer.entry(function, &entry)
        } else {
            writer.function(func, function)
        };
    }
    Ok(Ptx {
        text,
        entry,
        groups_per_block,
        dynamic_shared_bytes: if dynamic { kernel.shared_bytes as u32 } else { 0 },
    })
}

impl Writer<'_> {
    fn entry(mut self, function: &Function, name: &str) -> String {
        let Kernel { module, arch, private_bytes, .. } = *self.kernel;
        if private_bytes > 0 {
            emit!(self, ".local .align 16 .b8 private[{private_bytes}]");
            emit!(self, "mov.u32 %private, private");
        }
        if self.kernel.stateful.values().any(|&stateful| stateful) {
            emit!(self, "cvta.param.u64 %launch, launch");
        }
        if arch >= 90 {
            self.wait_for_previous_kernel();
        }
        self.body(function);
        let bytes = count_offset(module) + 8;
        let param = format!(".param .align {VARIABLE_ALIGN} .b8 launch[{bytes}]");
        // Told the block's size, the driver's linker spends as many registers as one block can have.
        // That suits a kernel that works on tiles, and starves any other of threads.
        let threads = module.invocations();
        let told = threads > THREADS_THAT_ALWAYS_FIT || self.kernel.shared_bytes > 0;
        let size = if told { format!("\n.reqntid {threads}") } else { String::new() };
        self.finish(&format!(".visible .entry {name}({param}){size}"))
    }

    /// Read-only loads are outside PTX's memory model, and the driver does move them above a bare
    /// wait. It cannot move one above a loop. This one would repeat only for an empty grid.
    fn wait_for_previous_kernel(&mut self) {
        let (count, again) = (self.temporary(Type::I32), self.new_label());
        emit!(self, "ld.param.u32 {count}, [launch+{}]", count_offset(self.module));
        let never = self.compute(Type::Bool, "setp.eq.u32", &[count, Operand::word(0)]);
        self.place(&again);
        emit!(self, "griddepcontrol.wait");
        emit!(self, "@{never} bra {again}");
    }

    fn function(mut self, func: Func, function: &Function) -> String {
        let results: Vec<_> = function.results.iter().map(|&ty| self.temporary(ty)).collect();
        let params = function.params.iter().map(|&param| self.register(param)).collect();
        let params = self.with_state(func, params);
        self.receive("in", &params);
        self.targets[function.label][0] = results.clone();
        self.body(function);
        self.pass("out", &results);
        self.finish(&format!(".func ({}) {func}({})", block("out", &results), block("in", &params)))
    }

    fn body(&mut self, function: &Function) {
        // From `sm_90` this reads a special register, which is too slow to do at each access.
        if self.kernel.shared_bytes > 0 {
            emit!(self, "mov.u32 %workgroup, workgroup");
        }
        self.start_lanes();
        self.region(&function.body, Some(function.label));
        self.place(function.label);
    }
}
