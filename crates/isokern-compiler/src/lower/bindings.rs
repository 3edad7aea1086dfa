//! Module-scope variables, and the interface through which the host supplies them.

use naga::{AddressSpace, StorageAccess, TypeInner};

use super::types::array_of;
use super::*;
use crate::{Binding, MAX_VALUE_BYTES, Print, Role};

/// Bytes in the value block for each buffer, should it need a length.
const LENGTH_BYTES: u32 = 8;

impl Lowerer<'_> {
    /// Declares every global that the entry point uses, and gives the grid's binding if any.
    pub(super) fn declare_globals(&mut self) -> Result<Option<Place>> {
        let globals = &self.parsed.unit.module.global_variables;
        for (handle, global) in globals.iter() {
            self.point_at(globals.get_span(handle));
            let used = self.plan.globals.contains(&handle);
            let name = global.name.as_deref().unwrap_or_default();
            let inner = &self.parsed.unit.module.types[global.ty].inner;
            let role = match global.space {
                _ if matches!(inner, TypeInner::AccelerationStructure { .. }) => Role::Scene,
                AddressSpace::Storage { access } if access == StorageAccess::LOAD => Role::Read,
                AddressSpace::Storage { .. } => Role::ReadWrite,
                AddressSpace::Uniform | AddressSpace::Immediate => Role::Uniform,
                _ if !used => continue,
                space => {
                    let shared = space == AddressSpace::WorkGroup;
                    let layout = self.variable_layout(global.ty, false)?;
                    let space = if shared { Space::Workgroup } else { Space::Private };
                    let place = self.variable(name, space, layout);
                    self.made.globals.insert(handle, place);
                    continue;
                }
            };
            if !used && matches!(inner, TypeInner::BindingArray { .. }) {
                continue;
            }
            let layout = match role {
                Role::Scene => self.ray_layout("scene")?,
                _ => self.variable_layout(global.ty, role != Role::Uniform)?,
            };
            let coherent = !global.memory_decorations.is_empty();
            if let Some(place) = self.bind(name, role, layout, used, coherent)? {
                self.made.scenes.extend((role == Role::Scene).then_some(place.access.var));
                self.made.globals.insert(handle, place);
            }
        }
        let counts = Arc::new(array_of(Scalar::U32, Some(3)));
        let grid = self.bind("(grid)", Role::Grid, counts, self.variant.looped, false)?;
        let words =
            Layout::Array { element: Layout::Atomic(Scalar::U32).into(), len: None, stride: 4 };
        self.made.print_log =
            self.bind("(print log)", Role::PrintLog, words.into(), self.plan.prints, false)?;
        let interface = &mut self.b.module.interface;
        interface.value_bytes = interface.value_bytes.next_multiple_of(16);
        Ok(grid)
    }

    pub(super) fn variable(&mut self, name: &str, space: Space, layout: Arc<Layout>) -> Place {
        let variable =
            Variable { name: name.into(), space, layout: layout.clone(), span: self.b.span };
        Place { access: Access::root(self.b.module.variables.push(variable)), layout }
    }

    fn reserve_value(&mut self, size: u32, align: u32) -> u32 {
        let end = &mut self.b.module.interface.value_bytes;
        let offset = end.next_multiple_of(align);
        *end = offset + size;
        offset
    }

    /// Adds a binding to the interface and, if it is used, gives its memory.
    fn bind(
        &mut self,
        name: &str,
        role: Role,
        layout: Arc<Layout>,
        used: bool,
        coherent: bool,
    ) -> Result<Option<Place>> {
        let interface = &self.b.module.interface;
        let (index, slot) = (interface.bindings.len(), interface.buffer_count);
        // Whatever follows must still find room for its length, and the grid for itself.
        let lengths =
            (self.target.max_buffers.min(self.plan.globals.len() as u32 + 1) + 8) * LENGTH_BYTES;
        let fits = interface.value_bytes + layout.size() + lengths <= MAX_VALUE_BYTES;
        let by_value = !self.variant.buffered.contains(&index)
            && (role == Role::Grid || (role == Role::Uniform && fits));
        let (place, memory) = if !used {
            (crate::Place::Unused, None)
        } else if by_value {
            let offset = self.reserve_value(layout.size(), layout.align());
            let memory = self.variable(name, Space::Values(offset), layout.clone());
            (crate::Place::Value { offset }, Some(memory))
        } else {
            let most = self.target.max_buffers;
            self.require(slot < most, format_args!("more than {most} buffers in one kernel"))?;
            self.b.module.interface.buffer_count += 1;
            let writable = matches!(role, Role::ReadWrite | Role::PrintLog);
            let memory =
                self.variable(name, Space::Buffer { slot, writable, coherent }, layout.clone());
            let length_offset = layout.runtime_array().map(|_| {
                let offset = self.reserve_value(LENGTH_BYTES, LENGTH_BYTES);
                let scalar = if self.variant.wide_lengths { Scalar::U64 } else { Scalar::U32 };
                let name = format!("length of {name}");
                let length =
                    self.variable(&name, Space::Values(offset), Layout::Scalar(scalar).into());
                self.made.lengths.insert(memory.access.var, length.access.var);
                offset
            });
            (crate::Place::Buffer { slot, length_offset }, Some(memory))
        };
        if used {
            self.require_types(&layout)?;
        }
        self.b.module.interface.bindings.push(Binding { name: name.into(), role, layout, place });
        Ok(memory)
    }

    /// Appends a record to the log; see [`Role::PrintLog`].
    pub(super) fn print(&mut self, format: &str, arguments: &[Handle<Expression>]) -> Result<()> {
        let log = self.made.print_log.clone().ok_or_else(|| Error::internal("no print log"))?;
        let mut words = vec![self.b.u32(self.b.module.interface.prints.len() as u32)];
        for &argument in arguments {
            let value = self.scalar(argument)?;
            let mut parts = passes::lanes::to_words(&mut self.b, value);
            parts.resize(2, self.b.u32(0));
            words.extend(parts);
        }
        let arguments = arguments.iter().map(|&argument| self.scalar_of(argument)).collect();
        self.b.module.interface.prints.push(Print { format: format.into(), arguments });
        let (zero, count) = (self.b.u32(0), self.b.u32(words.len() as u32));
        let counter = self.element(&log, zero, false)?.access;
        let add = Op::Atomic(counter, AtomicOp::Combine(Reduction::Add));
        let start = self.b.emit(add, &[count], &[Type::I32])[0];
        for (offset, word) in (1..).zip(words) {
            let index = self.b.with_constant(Pure::Add, start, offset);
            let slot = self.element(&log, index, false)?;
            self.b.store(slot.access, &[word]);
        }
        Ok(())
    }
}
