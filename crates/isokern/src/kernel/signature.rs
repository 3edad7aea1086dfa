//! Checks arguments against a kernel, by name and type. Everything that memory safety needs of a
//! launch is established here.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::args::Given;
use super::uniform;
use crate::device::queue::Use;
use crate::error::ensure;
use crate::{
    Arg, Args, Binding, Device, DynBuffer, Error, Interface, Layout, Place, Result, Role, Scalar,
};

/// A larger uniform comes whole, from a buffer.
const LARGEST_UNIFORM_VALUE: u32 = 64 << 10;

/// A name that an argument may have: a binding, or a field of a uniform at any depth.
pub(super) struct Name {
    pub text: String,
    pub binding: usize,
    /// Its bytes within the binding.
    pub bytes: Range<usize>,
    pub layout: Arc<Layout>,
    pub scalar: Option<Scalar>,
    /// Itself and its fields, among the names.
    covers: Range<usize>,
    /// It has no fields, and the kernel needs it.
    required: bool,
}

/// What is known of a binding, worked out once.
pub(super) struct Slot {
    pub role: Role,
    used: bool,
    /// The index of its name.
    name: usize,
    pub size: usize,
    pub align: usize,
    /// The offset and stride of its runtime array.
    pub array: Option<(usize, usize)>,
    /// Where [`Bound::uniforms`] holds it.
    pub staged: usize,
}

pub(super) struct Signature {
    entry: String,
    names: Vec<Name>,
    pub slots: Vec<Slot>,
    staged_bytes: usize,
}

/// Arguments that passed the checks.
#[derive(Default)]
pub(super) struct Bound<'a> {
    /// By binding, for those that the kernel uses.
    pub buffers: SmallVec<[Option<(&'a DynBuffer, Use)>; 24]>,
    /// The uniforms that came by value.
    pub uniforms: SmallVec<[u8; 4096]>,
}

impl Signature {
    pub fn new(interface: &Interface, binding_alignment: u32) -> Self {
        let entry = interface.entry.clone();
        let mut signature = Self { entry, names: Vec::new(), slots: Vec::new(), staged_bytes: 0 };
        for Binding { name, role, layout, place } in &interface.bindings {
            let size = layout.size();
            let by_value = *role == Role::Uniform && size <= LARGEST_UNIFORM_VALUE;
            let slot = Slot {
                role: *role,
                used: *place != Place::Unused,
                name: signature.names.len(),
                size: size as usize,
                align: layout.align().max(binding_alignment) as usize,
                array: layout.runtime_array().map(|(at, stride)| (at as usize, stride as usize)),
                staged: signature.staged_bytes,
            };
            if !matches!(role, Role::Grid | Role::PrintLog) {
                signature.add(name.clone(), 0, layout, by_value, slot.used);
            }
            signature.staged_bytes += if by_value { slot.size } else { 0 };
            signature.slots.push(slot);
        }
        signature
    }

    fn add(
        &mut self,
        text: String,
        offset: usize,
        layout: &Arc<Layout>,
        split: bool,
        needed: bool,
    ) {
        let index = self.names.len();
        let fields = if split { layout.fields() } else { &[] };
        self.names.push(Name {
            text: text.clone(),
            binding: self.slots.len(),
            bytes: offset..offset + layout.size() as usize,
            layout: layout.clone(),
            scalar: layout.scalar(),
            covers: index..index,
            required: needed && fields.is_empty(),
        });
        for field in fields {
            let (text, at) = (format!("{text}.{}", field.name), offset + field.offset as usize);
            self.add(text, at, &field.layout, true, needed && !field.name.starts_with('_'));
        }
        self.names[index].covers.end = self.names.len();
    }

    /// Arguments tend to come in order, so the search starts after the last one.
    #[inline]
    pub fn find(&self, text: &str, from: usize) -> Option<&Name> {
        let (before, after) = self.names.split_at(from);
        after.iter().chain(before).find(|name| name.text == text)
    }

    #[cold]
    pub fn unknown(&self, text: &str) -> Error {
        let known: Vec<_> = self.names.iter().map(|name| &*name.text).collect();
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        Error::Call(format!("kernel `{}` has no argument `{text}`; it has {known}", self.entry))
    }

    #[inline]
    pub fn bind<'a>(&self, device: &Device, args: &Args<'a>, bound: &mut Bound<'a>) -> Result<()> {
        bound.buffers.resize(self.slots.len(), None);
        bound.uniforms.resize(self.staged_bytes, 0);
        let mut given = SmallVec::<[bool; 128]>::from_elem(false, self.names.len());
        let mut next = 0;
        for (text, arg) in args {
            let name = self.find(text, next).ok_or_else(|| self.unknown(text))?;
            for given in &mut given[name.covers.clone()] {
                ensure!(!std::mem::replace(given, true), "`{text}` is given twice");
            }
            next = name.covers.end;
            let slot = &self.slots[name.binding];
            if let Some(buffer) = self.buffer(device, name, arg)? {
                bound.buffers[name.binding] = slot.used.then_some(buffer);
            } else {
                let bytes = slot.staged + name.bytes.start..slot.staged + name.bytes.end;
                uniform::write(name, arg, &mut bound.uniforms[bytes])?;
            }
        }
        for (name, given) in self.names.iter().zip(given) {
            let Name { text, layout, required, .. } = name;
            ensure!(given || !required, "kernel `{}` needs `{text}` ({layout})", self.entry);
        }
        self.refuse_overlaps(bound)
    }

    /// The argument as a buffer that suits its binding, or `None` if it is a uniform's value.
    #[inline]
    pub fn buffer<'a>(
        &self,
        device: &Device,
        name: &Name,
        arg: &Arg<'a>,
    ) -> Result<Option<(&'a DynBuffer, Use)>> {
        let (Name { text, layout, .. }, slot) = (name, &self.slots[name.binding]);
        let (buffer, how) = match (arg.0, slot.role) {
            (Given::Scene(buffer), Role::Scene) => (buffer, Use::Read),
            (Given::Scene(_), _) | (_, Role::Scene) => {
                let wanted = if slot.role == Role::Scene { "a scene" } else { "no scene" };
                return Err(Error::Call(format!("`{text}` takes {wanted}")));
            }
            (Given::Buffer(buffer, how), Role::ReadWrite) => {
                ensure!(how != Use::Read, "`{text}` is read_write, so it needs `&mut`");
                (buffer, how)
            }
            (Given::Buffer(buffer, _), _) => (buffer, Use::Read),
            (_, role) => {
                let by_value = role == Role::Uniform && slot.size <= LARGEST_UNIFORM_VALUE as usize;
                ensure!(by_value, "`{text}` takes a buffer that holds {layout}, not a value");
                return Ok(None);
            }
        };
        ensure!(name.covers.start == slot.name, "`{text}` is a field, so it takes no buffer");
        ensure!(
            buffer.device() == device,
            "`{text}` is {buffer:?}, but the kernel belongs to another device, {}",
            device.name()
        );
        let size = buffer.element_size();
        let stride = slot.array.filter(|(offset, _)| *offset == 0).map(|(_, stride)| stride);
        let suits = match (name.scalar, buffer.scalar()) {
            (Some(wanted), Some(scalar)) if wanted != scalar => false,
            (_, Some(scalar)) if size == scalar.size() as usize => true,
            (Some(_), Some(_)) => stride.is_none_or(|n| n % size == 0 || size % n == 0),
            _ => stride.is_none_or(|stride| stride == size),
        };
        ensure!(
            suits || slot.role == Role::Scene,
            "`{text}` is {layout}{}, but its argument is {buffer:?}",
            stride.map_or(String::new(), |stride| format!(" ({stride} bytes an element)"))
        );
        ensure!(
            buffer.size_bytes() >= slot.size,
            "`{text}` is {layout} and needs {} bytes, but {buffer:?} has {}",
            slot.size,
            buffer.size_bytes()
        );
        ensure!(
            buffer.alignment() >= slot.align,
            "`{text}` is {layout} and must be aligned to {} bytes, but this view is aligned to {}",
            slot.align,
            buffer.alignment()
        );
        Ok(Some((buffer, how)))
    }

    #[inline]
    fn refuse_overlaps(&self, bound: &Bound) -> Result<()> {
        let text = |binding: usize| &self.names[self.slots[binding].name].text;
        let buffers = || bound.buffers.iter().enumerate().filter_map(|(i, b)| Some((i, (*b)?)));
        for (binding, (written, _)) in buffers().filter(|(_, (_, how))| *how != Use::Read) {
            for (other, (buffer, _)) in buffers() {
                ensure!(
                    other == binding || !written.span().overlaps(&buffer.span()),
                    "`{}` is written, so it may not share memory with `{}`",
                    text(binding),
                    text(other)
                );
            }
        }
        Ok(())
    }
}

impl Slot {
    /// The length of its runtime array in a buffer that was checked.
    #[inline]
    pub fn length(&self, buffer: &DynBuffer) -> u64 {
        self.array.map_or(0, |(offset, stride)| {
            let bytes = buffer.size_bytes().saturating_sub(offset) as u64;
            if stride.is_power_of_two() { bytes >> stride.ilog2() } else { bytes / stride as u64 }
        })
    }
}
