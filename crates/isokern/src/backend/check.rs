//! The `check` device: the interpreter, over host memory.

use std::sync::Mutex;

use isokern_compiler::interpret::{self, Interpreter, Memory};
use isokern_compiler::{ir, passes};

use super::{Backend, Code, Compiled, Launch, host};
use crate::{Capabilities, Error, Finding, Interface, Place, Result, Role, Target, lock};

/// The most notes that wait for [`Backend::take_notes`].
const MOST_NOTES: usize = 256;

struct Check {
    capabilities: Capabilities,
    step_limit: u64,
    /// Whether it runs what the other back ends would translate, to test the passes.
    optimises: bool,
    notes: Mutex<Vec<Finding>>,
}

pub(crate) fn open(_index: usize) -> Result<Box<dyn Backend>> {
    let step_limit = match std::env::var("ISOKERN_CHECK_STEPS") {
        Ok(text) if !text.is_empty() => text.trim().parse().map_err(|_| {
            Error::Call(format!("ISOKERN_CHECK_STEPS is `{text}`, not a number of steps"))
        })?,
        _ => Interpreter::STEP_LIMIT,
    };
    Ok(new(step_limit, false))
}

pub(crate) fn new(step_limit: u64, optimises: bool) -> Box<dyn Backend> {
    let capabilities = host::capabilities(Target::complete("checking interpreter"));
    let capabilities = Capabilities { compute_units: 1, ..capabilities };
    Box::new(Check { capabilities, step_limit, optimises, notes: Mutex::default() })
}

/// Puts the kind and the count into the message.
fn public(mut finding: interpret::Finding) -> Finding {
    let location = finding.location.take();
    Finding { message: finding.to_string(), location }
}

impl Backend for Check {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn fingerprint(&self) -> Option<String> {
        None
    }

    fn compile(&self, mut module: ir::Module) -> Result<Compiled> {
        if self.optimises {
            passes::optimize(&mut module);
            ir::verify(&module)?;
        }
        Ok(Compiled::Loaded(Box::new(Interpreter::new(&module).step_limit(self.step_limit))))
    }

    fn load(&self, _bytes: &[u8], _interface: &Interface) -> Result<Code> {
        Err(Error::Internal("the check device stores no code".into()))
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        let kernel: &Interpreter = launch.code.downcast_ref().expect("this back end made the code");
        let mut buffers: Vec<_> = launch.buffers.iter().map(|_| Memory::Read(&[])).collect();
        for binding in &kernel.interface().bindings {
            let Place::Buffer { slot, .. } = binding.place else { continue };
            let span = launch.buffers[slot as usize];
            if span.bytes == 0 {
                continue;
            }
            // SAFETY: the span is initialised host memory that no other thread writes meanwhile.
            // One that is written overlaps no other, and no other thread reads it.
            buffers[slot as usize] = unsafe {
                match binding.role {
                    Role::ReadWrite | Role::PrintLog => {
                        Memory::Write(std::slice::from_raw_parts_mut(span.host(), span.bytes))
                    }
                    _ => Memory::Read(std::slice::from_raw_parts(span.host(), span.bytes)),
                }
            };
        }
        let findings = kernel.run(launch.groups, launch.values, &mut buffers);
        let (faults, notes): (Vec<_>, Vec<_>) = findings.into_iter().partition(|it| it.is_fault());
        for note in notes.into_iter().map(public) {
            let mut kept = lock(&self.notes);
            if kept.len() < MOST_NOTES && !kept.contains(&note) {
                tracing::info!("{note}");
                kept.push(note);
            }
        }
        if faults.is_empty() {
            return Ok(());
        }
        Err(Error::Check(faults.into_iter().map(public).collect()))
    }

    fn take_notes(&self) -> Vec<Finding> {
        std::mem::take(&mut lock(&self.notes))
    }
}
