//! Generated code as text, with no device.

use isokern_compiler::{Variant, ir, passes, ptx, with_large_stack};

use crate::{Program, Result, Target};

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
        let variant = Variant { thorough: true, ..Variant::default() };
        let lower = |target: Target| lower(program, &target, &variant);
        match language {
            Emit::Ir => {
                let mut module = lower(Target::complete("the IR"))?;
                passes::optimize(&mut module);
                Ok(module.to_string())
            }
            Emit::Ptx { arch } => Ok(ptx::emit(lower(ptx::target(arch))?, arch)?.text),
            #[cfg(feature = "cpu")]
            Emit::Clif => {
                let processor = isokern_compiler::cpu::Processor::host();
                Ok(isokern_compiler::cpu::emit_clif(lower(processor.target())?, &processor)?)
            }
            #[cfg(feature = "metal")]
            Emit::Msl => {
                use isokern_compiler::raise::{Apple, msl};
                Ok(msl(lower(Apple::M1.target("Metal"))?, Apple::M1)?.text)
            }
            #[cfg(not(feature = "metal"))]
            Emit::Msl => {
                Err(crate::Error::Unsupported("MSL needs the `metal` cargo feature".into()))
            }
            #[cfg(not(feature = "cpu"))]
            Emit::Clif => {
                Err(crate::Error::Unsupported("Clif needs the `cpu` cargo feature".into()))
            }
        }
    };
    with_large_stack(|| Ok(text()))?
}

/// The names of a program's `override` declarations.
pub fn override_names(program: &Program) -> Result<Vec<String>> {
    Ok(with_large_stack(|| Ok(isokern_compiler::parse(program)?.overrides()))?)
}

/// This needs a large stack.
pub(crate) fn lower(program: &Program, target: &Target, variant: &Variant) -> Result<ir::Module> {
    Ok(isokern_compiler::parse(program)?.lower(target, variant)?)
}
