//! Generated code as text, with no device.

use isokern_compiler::{Variant, ir, with_large_stack};

use crate::{Error, Program, Result, Target};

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
            Emit::Ir => Ok(lower(Target::complete("the IR"))?.to_string()),
            _ => Err(Error::Unsupported(format!("this build cannot emit {language:?}"))),
        }
    };
    with_large_stack(|| Ok(text()))?
}

/// This needs a large stack.
pub(crate) fn lower(_: &Program, _: &Target, _: &Variant) -> Result<ir::Module> {
    Err(Error::Unsupported("this build has no WGSL front end".into()))
}
