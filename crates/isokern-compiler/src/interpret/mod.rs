//! The interpreter that defines the IR, and checks a kernel as it runs it.
//!
//! Workgroups run in index order, each to its end. Within one, subgroups take turns, and the lanes
//! of a subgroup run in lockstep under a mask. A race or a bad index is recorded and the launch
//! goes on with the defined result; only a wait that cannot end stops it.

mod access;
mod clock;
mod code;
mod findings;
mod flatten;
mod lanes;
mod launch;
mod order;
mod shadow;
mod subgroup;
mod survey;

pub use findings::{Finding, FindingKind};

use crate::Interface;
use crate::ir::Module;

/// The contents of one of a launch's buffers.
#[derive(Debug)]
pub enum Memory<'a> {
    /// For a binding that is only read. Several may overlap.
    Read(&'a [u8]),
    /// For any binding.
    Write(&'a mut [u8]),
}

/// A kernel that is ready to be interpreted.
#[derive(Debug)]
pub struct Interpreter {
    code: code::Code,
    step_limit: u64,
}

impl Interpreter {
    /// How many instructions the subgroups of one workgroup may run between them, by default.
    pub const STEP_LIMIT: u64 = 1 << 30;

    /// Prepares a module, optimised or not. This recurses as deep as its regions nest, so it
    /// belongs on the stack that lowered the module; nothing else here recurses that way.
    pub fn new(module: &Module) -> Self {
        Self { code: flatten::flatten(module), step_limit: Self::STEP_LIMIT }
    }

    /// Sets the number of instructions after which a workgroup counts as endless.
    pub fn step_limit(self, step_limit: u64) -> Self {
        Self { step_limit, ..self }
    }

    /// What the kernel expects of a launch.
    pub fn interface(&self) -> &Interface {
        &self.code.interface
    }

    /// Runs a grid of workgroups over a value block and the buffers, by slot, and returns what it
    /// found, once for each place in the source.
    ///
    /// # Panics
    /// If there are fewer buffers than the [interface](Self::interface) has slots.
    pub fn run(&self, groups: [u32; 3], values: &[u8], buffers: &mut [Memory]) -> Vec<Finding> {
        launch::run(&self.code, groups, values, buffers, self.step_limit)
    }
}
