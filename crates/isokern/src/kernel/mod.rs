//! Compiled kernels, and launching them.

mod args;
mod background;
mod compile;
mod dump;
mod form;
mod grid;
mod native;
mod print;
mod signature;
mod specialise;
mod uniform;
mod workers;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use args::{Arg, Args, overwrite};
pub(crate) use compile::Kernels;
pub use compile::Origin;
pub(crate) use form::{Form, ValueBlock};
pub use grid::{Extent, Grid};
use isokern_compiler::Variant;
pub use native::{Native, NativeCode, Parameter};
use signature::Bound;
use smallvec::SmallVec;
pub use specialise::{Specialisation, Specialise};

use crate::device::queue::Use;
use crate::error::ensure;
use crate::{Buffer, Device, DynBuffer, Error, Interface, Place, Result, Role, Scalar, lock};

/// The size of the buffer that one launch's `debugPrintf` calls share.
const PRINT_LOG_WORDS: usize = 1 << 18;

/// An entry point, compiled for one device. Clones share the code.
#[derive(Clone)]
pub struct Kernel {
    forms: Arc<Forms>,
    device: Device,
}

/// The forms of a kernel that launches have needed.
pub(crate) struct Forms {
    usual: Arc<Form>,
    others: Mutex<Vec<Arc<Form>>>,
}

impl Kernel {
    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its bindings, and where it leaves the promise of equal bits.
    pub fn interface(&self) -> &Interface {
        &self.forms.usual.interface
    }

    /// The invocations of a workgroup along each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.interface().workgroup_size
    }

    /// Whether its code was compiled by this process.
    pub fn origin(&self) -> Origin {
        self.forms.usual.origin
    }

    /// Queues the kernel over a grid. Arguments are checked first; see [`args!`](crate::args).
    pub fn launch(&self, grid: Grid, args: &Args) -> Result<()> {
        let mut bound = Bound::default();
        self.forms.usual.signature.bind(&self.device, args, &mut bound)?;
        let groups = grid.resolve(self.workgroup_size())?;
        if groups[0] == 0 {
            return Ok(());
        }
        let limits = self.device.capabilities().max_groups;
        if (0..3).all(|axis| groups[axis] <= limits[axis]) {
            self.dispatch(&bound, groups, None)
        } else {
            let launched = groups.iter().product::<u32>().min(limits[0]);
            self.dispatch(&bound, [launched, 1, 1], Some(groups))
        }
    }

    /// Queues the kernel over a grid that earlier work computes: `groups` holds the workgroup
    /// counts along x, y and z, whose product is below 2^32. The host does not wait.
    pub fn launch_indirect(&self, groups: &Buffer<u32>, args: &Args) -> Result<()> {
        let (signature, capabilities) = (&self.forms.usual.signature, self.device.capabilities());
        ensure!(groups.len() == 3, "an indirect grid is three u32, not {groups:?}");
        ensure!(groups.device() == &self.device, "the grid, {groups:?}, is on another device");
        let grid = signature.slots.iter().position(|slot| slot.role == Role::Grid);
        let grid = grid.ok_or_else(native::only_one_form)?;
        let copy;
        let mut bound = Bound::default();
        signature.bind(&self.device, args, &mut bound)?;
        // A copy has the alignment of a vector, and lets the kernel write the next grid.
        let shared = bound.buffers.iter().flatten().any(|(buffer, _)| buffer.overlaps(groups));
        let groups = if shared || groups.alignment() < signature.slots[grid].align {
            copy = groups.duplicate()?;
            &copy
        } else {
            groups
        };
        bound.buffers[grid] = Some((groups, Use::Read));
        // Enough workgroups to fill the device take the real ones in turn.
        let per_unit = (2048 / self.workgroup_size().iter().product::<u32>()).clamp(1, 32);
        let launched = (capabilities.compute_units * per_unit).min(capabilities.max_groups[0]);
        self.dispatch(&bound, [launched, 1, 1], Some([0; 3]))
    }

    /// `looped` is the real grid, where that is not `groups`.
    #[inline]
    fn dispatch(&self, bound: &Bound, groups: [u32; 3], looped: Option<[u32; 3]>) -> Result<()> {
        let usual = &self.forms.usual;
        let slots = &usual.signature.slots;
        let (mut wide, mut buffered) = (false, SmallVec::<[usize; 8]>::new());
        for (index, (slot, given)) in slots.iter().zip(&bound.buffers).enumerate() {
            let Some((buffer, _)) = given else { continue };
            wide |= buffer.size_bytes() >= 1 << 31
                && (slot.length(buffer) >= 1 << 31 || self.device().capabilities().host_memory);
            let by_value = matches!(usual.interface.bindings[index].place, Place::Value { .. });
            if by_value || slot.role == Role::Grid {
                buffered.push(index);
            }
        }
        let other;
        let form = if wide || looped.is_some() || !buffered.is_empty() {
            other = self.form(wide, looped.is_some(), &buffered)?;
            &other
        } else {
            usual
        };

        let grid = looped.unwrap_or_default();
        let value = |index: usize| match &slots[index] {
            slot if slot.role == Role::Grid => bytemuck::bytes_of(&grid),
            slot => &bound.uniforms[slot.staged..][..slot.size],
        };
        // The buffers that the caller did not give: large uniforms, and the log.
        let mut made: Vec<DynBuffer> = Vec::new();
        for &index in form.in_buffers.iter().filter(|&&index| bound.buffers[index].is_none()) {
            made.push(if slots[index].role == Role::PrintLog {
                self.device.refuse_recording("print")?;
                self.device.zeros_dyn(Scalar::U32, PRINT_LOG_WORDS)?
            } else {
                self.device.upload_dyn(Scalar::U8, value(index))?
            });
        }

        let mut block = ValueBlock::new();
        let values = block.reset(form.interface.value_bytes as usize);
        for &(index, offset) in &form.by_value {
            let value = value(index);
            values[offset..][..value.len()].copy_from_slice(value);
        }
        let (mut uses, mut unclaimed, mut log) = (SmallVec::<[_; 16]>::new(), made.iter(), None);
        for &index in &form.in_buffers {
            let (buffer, how) = bound.buffers[index].unwrap_or_else(|| {
                (unclaimed.next().expect("each missing buffer was made"), Use::Write)
            });
            let place = form.interface.bindings[index].place;
            if let Place::Buffer { length_offset: Some(offset), .. } = place {
                let length = slots[index].length(buffer).to_le_bytes();
                values[offset as usize..][..8].copy_from_slice(&length);
            }
            log = log.or((slots[index].role == Role::PrintLog).then_some(buffer));
            uses.push((buffer, how));
        }
        let launched = self.device.queue_launch(form, groups, values, &uses);
        // What a kernel printed matters most when the checker has found a fault in it.
        let printed = log.map_or(Ok(()), |log| print::show(&form.interface.prints, log));
        launched.and(printed)
    }

    fn form(&self, wide_lengths: bool, looped: bool, buffered: &[usize]) -> Result<Arc<Form>> {
        let mut others = lock(&self.forms.others);
        let matches =
            |Variant { wide_lengths: wide, looped: loops, buffered: set, .. }: &Variant| {
                (*wide, *loops) == (wide_lengths, looped) && set.iter().eq(buffered)
            };
        if let Some(form) = others.iter().find(|form| matches(&form.variant)) {
            return Ok(form.clone());
        }
        let usual = &self.forms.usual;
        let Some(program) = &usual.program else {
            // Native code compares its own lengths.
            let fits = !looped && buffered.is_empty();
            return if fits { Ok(usual.clone()) } else { Err(native::only_one_form()) };
        };
        let buffered = buffered.iter().copied().collect();
        let variant = Variant { wide_lengths, looped, buffered, ..Variant::default() };
        let form = self.device.0.kernels.form(program, variant)?;
        if form.interface.bindings.len() != usual.interface.bindings.len() {
            return Err(Error::Internal("a kernel's forms have different bindings".into()));
        }
        others.push(form.clone());
        Ok(form)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel `{}` on {}", self.interface().entry, self.device.name())
    }
}
