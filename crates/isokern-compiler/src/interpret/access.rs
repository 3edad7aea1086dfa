//! Loads, stores and atomics, and the checks on them.

use std::fmt::Write;

use cranelift_entity::EntityRef;

use super::Memory;
use super::code::{Action, Part, Site};
use super::findings::{FindingKind, scalar_at};
use super::lanes::{Active, Lanes, element, those};
use super::launch::Launch;
use super::order::Stamp;
use crate::ir::{AtomicOp, Space, Var, atomic_update};
use crate::{Place, Role};

#[inline(always)]
fn decode(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

impl Action {
    fn verb(self) -> &'static str {
        match self {
            Self::Load | Self::LoadTile { .. } => "reads",
            Self::Store => "writes",
            Self::Update(_) => "updates",
        }
    }
}

impl Launch<'_, '_> {
    /// An invocation's copy of a variable.
    #[inline(always)]
    fn memory(&mut self, var: Var, local: usize) -> Memory<'_> {
        let (variable, offset) = (&self.code.variables[var], self.code.offsets[var.index()]);
        let size = || variable.layout.size() as usize;
        match &variable.space {
            Space::Buffer { slot, .. } => match &mut self.buffers[*slot as usize] {
                Memory::Read(bytes) => Memory::Read(bytes),
                Memory::Write(bytes) => Memory::Write(bytes),
            },
            Space::Values(start) => Memory::Read(self.values.get(*start as usize..).unwrap_or(&[])),
            Space::Constant(bytes) => Memory::Read(bytes),
            Space::Workgroup => Memory::Write(&mut self.shared[offset..][..size()]),
            Space::Private => {
                let start = local * self.code.private_bytes + offset;
                Memory::Write(&mut self.private[start..][..size()])
            }
        }
    }

    pub fn clear(&mut self, var: Var, first: usize, mask: u32) {
        let mask = match self.code.variables[var].space {
            Space::Private => mask,
            _ => u32::from(first == 0),
        };
        for lane in Active(mask) {
            if let Memory::Write(bytes) = self.memory(var, first + lane)
                && bytes.iter().any(|&byte| byte != 0)
            {
                bytes.fill(0);
                self.version += 1;
            }
        }
    }

    /// Runs the access at a site for the active lanes of the subgroup that starts at `first`.
    pub fn access(&mut self, index: usize, regs: &mut [Lanes], first: usize, mask: u32) {
        let site = &self.code.sites[index];
        let allowed = site.guard.map_or(mask, |guard| those(mask, |lane| regs[guard][lane] != 0));
        for lane in Active(mask & !allowed) {
            self.refused(site, regs, first, lane);
            site.results.iter().for_each(|&result| regs[result][lane] = 0);
        }
        for lane in Active(allowed) {
            if self.perform(index, regs, first + lane, lane).is_none() {
                self.log.add(FindingKind::Internal, [site.span; 2], || {
                    let who = self.shape.invocation(self.workgroup, first + lane);
                    let name = &self.code.variables[site.var].name;
                    format!("{who} {} outside `{name}` unchecked", site.action.verb())
                });
            }
        }
    }

    /// One lane's access, or `None` if it leaves its variable.
    #[inline(always)]
    fn perform(
        &mut self,
        index: usize,
        regs: &mut [Lanes],
        local: usize,
        lane: usize,
    ) -> Option<()> {
        let site = &self.code.sites[index];
        let mut offset = site.offset;
        for &(reg, stride) in &site.terms {
            offset = offset.checked_add(regs[reg][lane].checked_mul(stride.into())?)?;
        }
        let offset = isize::try_from(offset).ok()? as usize;
        match site.action {
            Action::Load => {
                for (component, &result) in site.results.iter().enumerate() {
                    regs[result][lane] = self.load(index, local, offset + component * site.size)?;
                }
            }
            Action::Store => {
                for (component, &arg) in site.args.iter().enumerate() {
                    self.store(index, local, offset + component * site.size, regs[arg][lane])?;
                }
            }
            Action::Update(op) => {
                let old = self.load(index, local, offset)?;
                let args = [site.args[0], site.args[site.args.len() - 1]].map(|at| regs[at][lane]);
                if op != AtomicOp::CompareExchange || old == args[0] {
                    self.store(index, local, offset, atomic_update(op, site.ty, old, args))?;
                }
                site.results.iter().for_each(|&result| regs[result][lane] = old);
            }
            Action::LoadTile { fragment, row_major } => {
                let stride = regs[site.args[0]][lane] as usize;
                for (held, &result) in site.results.iter().enumerate() {
                    let (row, column) = element(fragment, lane, held);
                    let at = if row_major { row * stride + column } else { column * stride + row };
                    regs[result][lane] = self.load(index, local, offset + at * site.size)?;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn load(&mut self, index: usize, local: usize, offset: usize) -> Option<u64> {
        let site = &self.code.sites[index];
        let bits = decode(match self.memory(site.var, local) {
            Memory::Read(bytes) => bytes.get(offset..offset + site.size)?,
            Memory::Write(bytes) => bytes.get(offset..offset + site.size)?,
        });
        if site.atomic {
            let shared = self.code.variables[site.var].space == Space::Workgroup;
            self.order.atomic_read((site.var, offset, shared), local);
        } else if let Some(shadow) = &mut self.shadows[site.var.index()]
            && let Some(rival) = shadow.read(&self.order, offset, self.order.stamp(index, local))
        {
            self.race(site, local, offset, rival);
        }
        Some(bits & site.ty.mask())
    }

    #[inline(always)]
    fn store(&mut self, index: usize, local: usize, offset: usize, bits: u64) -> Option<()> {
        let site = &self.code.sites[index];
        let Memory::Write(bytes) = self.memory(site.var, local) else { return None };
        let bytes = bytes.get_mut(offset..offset + site.size)?;
        let old = decode(bytes);
        bytes.copy_from_slice(&bits.to_le_bytes()[..site.size]);
        self.version += u64::from(decode(bytes) != old);
        if site.atomic {
            let shared = self.code.variables[site.var].space == Space::Workgroup;
            let update = matches!(site.action, Action::Update(_));
            self.order.atomic_write((site.var, offset, shared), local, update);
        } else if let Some(shadow) = &mut self.shadows[site.var.index()]
            && let Some(rival) = shadow.write(&self.order, offset, self.order.stamp(index, local))
        {
            self.race(site, local, offset, rival);
        }
        Some(())
    }

    #[cold]
    fn race(&mut self, site: &Site, local: usize, offset: usize, rival: Stamp) {
        let other = &self.code.sites[rival.site()];
        self.log.add(FindingKind::Race, [site.span, other.span], || {
            let place = self.code.sources.locate(other.span);
            format!(
                "{} {} `{}`, which {} {}{}, and nothing orders the two",
                self.shape.invocation(self.workgroup, local),
                site.action.verb(),
                scalar_at(&self.code.variables[site.var], offset),
                self.shape.invocation(self.order.workgroup(rival), rival.local()),
                other.action.verb(),
                place.map(|place| format!(" at {place}")).unwrap_or_default(),
            )
        });
    }

    /// The length of a variable's runtime array, unless the kernel's author did not declare it.
    fn runtime_length(&self, var: Var) -> Option<u64> {
        let Space::Buffer { slot: own, .. } = self.code.variables[var].space else { return None };
        self.code.interface.bindings.iter().find_map(|binding| match binding.place {
            Place::Buffer { slot, length_offset: Some(at) }
                if slot == own && binding.role != Role::PrintLog =>
            {
                self.values.get(at as usize..at as usize + 8).map(decode)
            }
            _ => None,
        })
    }

    /// Reports the index that made a lane's guard false.
    #[cold]
    fn refused(&mut self, site: &Site, regs: &[Lanes], first: usize, lane: usize) {
        let variable = &self.code.variables[site.var];
        let mut layout = &*variable.layout;
        let mut fields = smallvec::SmallVec::<[Result<&str, u64>; 4]>::new();
        for part in &site.path {
            match *part {
                Part::Field(index) => {
                    let field = &layout.fields()[index as usize];
                    fields.push(Ok(&field.name));
                    layout = &field.layout;
                }
                Part::Index(reg, ty) => {
                    let Some((element, _, length)) = layout.elements() else { return };
                    let length = length.map(u64::from).or_else(|| self.runtime_length(site.var));
                    let index = regs[reg][lane];
                    if let Some(length) = length.filter(|&length| index >= length) {
                        return self.log.add(FindingKind::OutOfBounds, [site.span; 2], || {
                            let mut array = variable.name.clone();
                            for step in fields {
                                let _ = match step {
                                    Ok(field) => write!(array, ".{field}"),
                                    Err(index) => write!(array, "[{index}]"),
                                };
                            }
                            let signed = match ty.signed(index) {
                                0.. => String::new(),
                                negative => format!(" ({negative} if signed)"),
                            };
                            format!(
                                "{} {} `{array}` at index {index}{signed}, but its length is \
                                 {length}",
                                self.shape.invocation(self.workgroup, first + lane),
                                site.action.verb(),
                            )
                        });
                    }
                    fields.push(Err(index));
                    layout = element;
                }
            }
        }
    }
}
