//! Generated code as text, with no device.

use isokern_compiler::{Variant, ir, passes, with_large_stack};

use crate::{Error, Program, Result, Scalar, Target};

/// A language that [`emit`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    /// isokern's own IR, optimised.
    Ir,
    /// PTX for NVIDIA GPUs.
    Ptx {
        /// The compute capability: 90 for `sm_90`.
        arch: u32,
    },
    /// The Metal Shading Language.
    Msl,
    /// Cranelift's IR, from which the CPU's code is made.
    Clif,
}

/// The code that a device would compile `program` to.
pub fn emit(program: &Program, language: Emit) -> Result<String> {
    let text = || {
        let lower = |target: Target| lower(program, &target, &Variant::default());
        match language {
            Emit::Ir => {
                let mut module = lower(Target::complete("the IR"))?;
                passes::optimize(&mut module);
                Ok(module.to_string())
            }
            Emit::Ptx { arch } => Ok(ptx::emit(lower(cuda_target(arch))?, arch)?.text),
            _ => Err(Error::Unsupported(format!("this build cannot emit {language:?}"))),
        }
    };
    with_large_stack(|| Ok(text()))?
}

/// The names of a program's `override` declarations.
pub fn override_names(program: &Program) -> Result<Vec<String>> {
    Ok(with_large_stack(|| Ok(isokern_compiler::parse(program)?.overrides()))?)
}

/// What kernels may use on an NVIDIA GPU of this compute capability.
pub(crate) fn cuda_target(arch: u32) -> Target {
    let mut target = Target::complete(format!("sm_{arch}"));
    for shape in &mut target.matrices {
        shape.accelerated = shape.size == 16 && shape.input == Scalar::F16;
    }
    let kibibytes = match arch {
        ..80 => 64,
        80 | 87 => 163,
        90..120 => 227,
        _ => 99,
    };
    Target { hardware_maths: true, max_workgroup_bytes: kibibytes << 10, ..target }
}

#[allow(dead_code, reason = "only the cuda back end reads all of it")]
pub(crate) mod ptx {
    use super::{Error, Result, ir};

    pub struct Ptx {
        pub text: String,
        pub entry: String,
        pub dynamic_shared_bytes: u32,
    }

    pub fn emit(_: ir::Module, _: u32) -> Result<Ptx> {
        Err(Error::Unsupported("this build has no PTX emitter".into()))
    }
}

/// This needs a large stack.
pub(crate) fn lower(program: &Program, target: &Target, variant: &Variant) -> Result<ir::Module> {
    Ok(isokern_compiler::parse(program)?.lower(target, variant)?)
}
