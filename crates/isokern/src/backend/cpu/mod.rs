//! The `cpu` device: machine code over host memory, on rayon's threads.

mod kernel;
mod schedule;
mod totals;

use isokern_compiler::cpu::{self, Processor};
use isokern_compiler::ir;

use super::{Backend, Code, Compiled, Launch, host};
use crate::{Capabilities, Error, Interface, Result};
use kernel::Kernel;

struct Cpu {
    capabilities: Capabilities,
    processor: Processor,
}

pub(crate) fn open(_index: usize) -> Result<Box<dyn Backend>> {
    let mut processor = Processor::host();
    if let Ok(list) = std::env::var("ISOKERN_CPU_FEATURES") {
        let names: Vec<_> =
            list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        if let Some(name) = names.iter().find(|name| !processor.features.contains(name)) {
            let known = processor.features.join(",");
            return Err(Error::Call(format!(
                "ISOKERN_CPU_FEATURES has `{name}`, not one of {known}"
            )));
        }
        processor.features.retain(|feature| names.contains(feature));
    }
    Ok(with_processor(processor))
}

/// `processor` has no feature that the host lacks.
pub(crate) fn with_processor(processor: Processor) -> Box<dyn Backend> {
    Box::new(Cpu { capabilities: host::capabilities(processor.target()), processor })
}

impl Backend for Cpu {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn fingerprint(&self) -> Option<String> {
        Some(format!("{} {}", std::env::consts::OS, self.processor.features.join(",")))
    }

    fn compile(&self, module: ir::Module) -> Result<Compiled> {
        let bytes = postcard::to_stdvec(&cpu::emit(module, &self.processor)?);
        Ok(Compiled::Bytes(bytes.map_err(|error| Error::Internal(error.to_string()))?))
    }

    fn load(&self, bytes: &[u8], _interface: &Interface) -> Result<Code> {
        let code =
            postcard::from_bytes(bytes).map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Box::new(Kernel::load(code)?))
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        let kernel = launch.code.downcast_ref().expect("this back end made the code");
        // SAFETY: the caller's promise.
        unsafe { schedule::run(kernel, launch) }
    }
}
