//! The one way from checked calls to the back end: zero what is lazily zero, keep threads apart,
//! then queue the command, or keep it if this thread is recording.

use std::mem::MaybeUninit;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Device;
use super::claims::Claim;
use super::pool::Kind;
use super::replay::Step;
use crate::backend::{Launch, Span};
use crate::kernel::Form;
use crate::{DynBuffer, Result};

/// What a command does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
    /// Writes all of it without reading.
    Overwrite,
}

/// A launch's buffers by slot, or those of another command.
pub(crate) type Uses<'a> = [(&'a DynBuffer, Use)];

pub(crate) fn spans<'a>(uses: impl Iterator<Item = &'a DynBuffer>) -> SmallVec<[Span<'a>; 16]> {
    uses.map(DynBuffer::span).collect()
}

impl Device {
    /// Runs `command`, which may treat the buffers as `uses` says.
    #[inline]
    pub(crate) fn access<R>(&self, uses: &Uses, command: impl FnOnce() -> Result<R>) -> Result<R> {
        let _claim = self.claim(uses)?;
        if uses.iter().all(|(buffer, _)| buffer.is_settled()) {
            return command();
        }
        let mut skipped = SmallVec::<[&DynBuffer; 8]>::new();
        let settled = uses.iter().try_for_each(|&(buffer, how)| {
            skipped.extend(buffer.settle(how)?.then_some(buffer));
            Ok(())
        });
        let result = settled.and_then(|()| command());
        if result.is_err() {
            // What was to be overwritten still holds an older buffer's data.
            skipped.iter().for_each(|buffer| drop(buffer.zero_now()));
        }
        result
    }

    #[inline]
    fn claim(&self, uses: &Uses) -> Result<Option<Claim<'_>>> {
        if !self.backend().host_sees_memory() {
            return Ok(None);
        }
        let ranges = uses.iter().map(|(buffer, how)| {
            let span = buffer.span();
            (span.address()..span.address() + span.bytes as u64, *how != Use::Read)
        });
        self.0.claims.claim(ranges).map(Some)
    }

    pub(crate) fn queue_write(&self, to: &DynBuffer, bytes: &[u8]) -> Result<()> {
        if self.is_recording() {
            // It is filled now, once, so it is not among the buffers that each replay zeroes.
            let memory = self.0.pool.take(bytes.len(), Kind::Plain)?;
            let source = DynBuffer::new(self, memory, Kind::Plain, bytes.len(), true);
            self.write_now(&source, bytes)?;
            return self.queue_copy(to, &source);
        }
        self.write_now(to, bytes)
    }

    fn write_now(&self, to: &DynBuffer, bytes: &[u8]) -> Result<()> {
        let backend = self.backend();
        let staged = if backend.copies_quickly(to.span()) { self.staged(bytes)? } else { None };
        // SAFETY: the buffers are this device's, and `access` keeps other threads off them.
        self.access(&[(to, Use::Overwrite)], || unsafe {
            match &staged {
                Some(staged) => backend.copy(to.span(), staged.span()),
                None => backend.write(to.span(), bytes),
            }
        })
    }

    pub(crate) fn read(&self, from: &DynBuffer, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.refuse_recording("download")?;
        if bytes.is_empty() {
            return self.sync();
        }
        if self.backend().copies_quickly(from.span())
            && self.watched::<u32>(bytes, |to| self.queue_copy(to, from))?
        {
            return Ok(());
        }
        // SAFETY: as above.
        self.access(&[(from, Use::Read)], || unsafe { self.backend().read(from.span(), bytes) })
    }

    pub(crate) fn queue_copy(&self, to: &DynBuffer, from: &DynBuffer) -> Result<()> {
        let uses = [(to, Use::Overwrite), (from, Use::Read)];
        if self.is_recording() {
            return self.keep(Step::Copy, &uses);
        }
        // SAFETY: as above; the caller checked that they are disjoint and of one length.
        self.access(&uses, || unsafe { self.backend().copy(to.span(), from.span()) })
    }

    pub(crate) fn queue_fill(&self, to: &DynBuffer, pattern: &[u8]) -> Result<()> {
        let uses = [(to, Use::Overwrite)];
        if self.is_recording() {
            return self.keep(Step::Fill(pattern.into()), &uses);
        }
        // SAFETY: as above; the pattern is one element or one byte.
        self.access(&uses, || unsafe { self.backend().fill(to.span(), pattern) })
    }

    /// `values` and `uses` have been checked against the form's interface.
    #[inline]
    pub(crate) fn queue_launch(
        &self,
        form: &Arc<Form>,
        groups: [u32; 3],
        values: &[u8],
        uses: &Uses,
    ) -> Result<()> {
        if self.is_recording() {
            return self.keep(Step::launch(form, groups, values), uses);
        }
        let buffers = &spans(uses.iter().map(|(buffer, _)| *buffer));
        self.access(uses, || {
            // SAFETY: as above; the code is this form's, or a variant that matches these values.
            form.run(self, groups, values, |code| unsafe {
                self.backend().launch(&Launch { code, groups, values, buffers })
            })
        })
    }
}
