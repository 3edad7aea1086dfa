//! One compiled form of a kernel, and the block of values that a launch passes to it.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use isokern_compiler::{MAX_VALUE_BYTES, Variant};

use super::compile::Built;
use super::signature::Signature;
use super::specialise::Specialiser;
use super::{Origin, uniform};
use crate::backend::Code;
use crate::{Arg, Capabilities, Interface, Place, Program, Result, Specialise};

pub(crate) struct Form {
    /// `None` for native code.
    pub(super) program: Option<Arc<Program>>,
    pub(super) variant: Variant,
    pub(super) interface: Interface,
    pub(super) signature: Signature,
    /// The bindings in the value block, with their offsets.
    pub(super) by_value: Vec<(usize, usize)>,
    /// The bindings in buffers, by slot.
    pub(super) in_buffers: Vec<usize>,
    pub(super) origin: Origin,
    pub(super) generic: Code,
    pub(super) specialiser: Specialiser,
}

impl Form {
    pub(super) fn new(
        program: Option<Arc<Program>>,
        variant: Variant,
        built: Built,
        capabilities: &Capabilities,
        specialise: Specialise,
    ) -> Self {
        let Built { interface, code, origin, compile_time } = built;
        let mut by_value = Vec::new();
        let mut in_buffers = vec![0; interface.buffer_count as usize];
        for (index, binding) in interface.bindings.iter().enumerate() {
            match binding.place {
                Place::Value { offset } => by_value.push((index, offset as usize)),
                Place::Buffer { slot, .. } => in_buffers[slot as usize] = index,
                Place::Unused => {}
            }
        }
        Self {
            signature: Signature::new(&interface, capabilities.binding_alignment),
            specialiser: Specialiser::new(&interface, specialise, compile_time),
            program,
            variant,
            interface,
            by_value,
            in_buffers,
            origin,
            generic: code,
        }
    }

    /// Writes a uniform into a value block, and says where. `None` if the block has no such name.
    pub fn set_value(
        &self,
        values: &mut [u8],
        name: &str,
        arg: Arg,
    ) -> Result<Option<Range<usize>>> {
        let Some(name) = self.signature.find(name, 0) else { return Ok(None) };
        let Place::Value { offset } = self.interface.bindings[name.binding].place else {
            return Ok(None);
        };
        let bytes = offset as usize + name.bytes.start..offset as usize + name.bytes.end;
        uniform::write(name, &arg, &mut values[bytes.clone()])?;
        Ok(Some(bytes))
    }
}

/// A value block with the alignment that back ends rely on. Only the part in use is touched.
#[repr(C, align(32))]
pub(crate) struct ValueBlock {
    bytes: [MaybeUninit<u8>; MAX_VALUE_BYTES as usize],
    len: usize,
}

impl ValueBlock {
    #[inline]
    pub fn new() -> Self {
        Self { bytes: [const { MaybeUninit::uninit() }; _], len: 0 }
    }

    /// Makes it this many zeros.
    #[inline]
    pub fn reset(&mut self, len: usize) -> &mut [u8] {
        let bytes = &mut self.bytes[..len];
        bytes.fill(MaybeUninit::new(0));
        self.len = len;
        // SAFETY: they were just written.
        unsafe { bytes.assume_init_mut() }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `reset` wrote these.
        unsafe { self.bytes[..self.len].assume_init_ref() }
    }
}
