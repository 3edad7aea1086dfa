//! Where the lanes of an access lie in memory.
//!
//! Private variables are interleaved: the gang's copies of each scalar are side by side.

use std::mem::offset_of;

use super::{Gang, Vectoriser};
use crate::cpu::Range;
use crate::cpu::lanes::{Mem, Op, Ty, Val};
use crate::ir::{Access, Pure, Space};

/// Offsets below this fit an instruction, with room to spare.
const MAX_OFFSET: i64 = 1 << 26;

#[derive(Clone)]
pub(super) struct Address {
    pub pointer: Val,
    pub mem: Mem,
    /// Counts elements, and is never negative in a valid lane.
    pub index: Gang,
    /// The components, and the elements from one to the next.
    pub count: usize,
    pub step: usize,
    /// The vector that holds a component.
    pub ty: Ty,
    pub guard: Gang,
    /// The lanes that are active and pass the guard.
    pub valid: Gang,
    /// How many elements the variable has from index zero on.
    pub extent: Val,
    /// Whether no other thread can see the memory.
    pub owned: bool,
}

/// The lanes of one vector as an `I64` index plus a few elements for each.
pub(super) struct Run {
    pub index: Val,
    pub offsets: Vec<usize>,
}

impl Run {
    pub fn is_contiguous(&self) -> bool {
        self.offsets.windows(2).all(|pair| pair[1] == pair[0] + 1)
    }
}

impl Address {
    /// The memory so many elements further on.
    pub fn at(&self, elements: usize) -> Mem {
        let offset = self.mem.offset + (elements * usize::from(self.mem.bytes)) as i32;
        Mem { offset, ..self.mem }
    }
}

impl Vectoriser<'_> {
    pub(super) fn address(&mut self, access: &Access) -> Address {
        let (linear, variable) = (self.module.linear(access), &self.module.variables[access.var]);
        let (bytes, private) = (u64::from(linear.scalar.size()), variable.space == Space::Private);
        let step = if private { self.plan.width() as u64 } else { 1 };
        let start = self.plan.offsets[access.var] as usize;
        let mut size = self.b.int(Ty::I64, u64::from(variable.layout.size()) * step);
        let (mut pointer, start) = match variable.space {
            Space::Buffer { .. } => {
                size = self.b.fixed(Ty::I64, self.scratch, start + 8);
                (self.b.fixed(Ty::I64, self.scratch, start), 0)
            }
            Space::Constant(_) => {
                (self.b.fixed(Ty::I64, self.scratch, offset_of!(Range, tables)), start)
            }
            Space::Values(_) | Space::Workgroup => (self.scratch, start),
            Space::Private => (self.b.frame, start),
        };
        let within = linear.offset.wrapping_mul(step);
        let mut offset = within.wrapping_add(start as u64);
        if offset >= MAX_OFFSET as u64 {
            pointer = self.b.with(Pure::Add, pointer, std::mem::take(&mut offset));
        }

        let huge = self.plan.huge_buffers && matches!(variable.space, Space::Buffer { .. });
        let wide = if huge { Ty::V64 } else { Ty::V32 };
        let mut index = self.by_lane(wide, |lane| if private { lane } else { 0 });
        for &(term, stride) in &linear.terms {
            let term = match (self.get(term), self.ty(term) == wide) {
                (term, true) => term,
                (term, _) => {
                    self.unary(if huge { Pure::ZeroExtend } else { Pure::Truncate }, wide, &term)
                }
            };
            let elements = self.with(Pure::Mul, &term, u64::from(stride) / bytes * step);
            index = self.binary(Pure::Add, &index, &elements);
        }
        let size = self.b.with(Pure::UMax, size, within);
        let room = self.b.with(Pure::Sub, size, within);
        let room = self.b.with(Pure::UShr, room, bytes.ilog2().into());
        let extent = if huge { room } else { self.b.op(Pure::Truncate, Ty::I32, &[room]) };

        let guard = access.guard.map(|guard| self.get(guard)).filter(|guard| !self.assume(guard));
        let guard = guard.unwrap_or_else(|| self.constant(Ty::Mask, 1));
        Address {
            pointer,
            mem: Mem { bytes: bytes as u8, offset: offset as i32 },
            index,
            count: linear.count as usize,
            step: step as usize,
            ty: if bytes == 8 { Ty::V64 } else { Ty::V32 },
            valid: self.binary(Pure::And, &self.flow.active.clone(), &guard),
            guard,
            extent,
            owned: private || variable.space == Space::Workgroup,
        }
    }

    /// Each vector of an address as a run, if all are affine.
    pub(super) fn runs(&mut self, address: &Address) -> Option<Vec<Run>> {
        let run = |&vector: &Val| {
            let (affine, ty) = (self.b.affine(vector)?, self.b.ty(vector));
            let offsets = affine.offsets.iter().map(|&offset| ty.element(false).signed(offset));
            // A valid index is the sign-extended base plus its offset, if that is not negative.
            // Rounding lets neighbouring runs share a base.
            let low = offsets.clone().min()?;
            let shift = if (0..MAX_OFFSET / 2).contains(&low) { 0 } else { low & !0xfff };
            let offsets =
                offsets.map(|offset| offset.checked_sub(shift).filter(|&o| o < MAX_OFFSET));
            let offsets = offsets.map(|offset| Some(offset? as usize)).collect::<Option<_>>()?;
            let base = self.b.plus(ty, affine.base, shift as u64);
            Some(Run { index: self.scalar_index(base), offsets })
        };
        address.index.iter().map(run).collect()
    }

    pub(super) fn scalar_index(&mut self, index: Val) -> Val {
        match self.b.ty(index) {
            Ty::I32 => self.b.op(Pure::SignExtend, Ty::I64, &[index]),
            _ => index,
        }
    }

    /// Conditions under which every lane, active or not, passes the guard and is in the variable.
    pub(super) fn surely_inside(&mut self, address: &Address) -> Option<Vec<Val>> {
        if self.is_symbolic(&self.flow.active) {
            return self.surely_all(&address.valid);
        }
        let last = ((address.count - 1) * address.step) as u64;
        let extent = self.b.with(Pure::UMax, address.extent, last);
        let extent = self.b.with(Pure::Sub, extent, last);
        let extent = self.splat(extent);
        let inside = self.binary(Pure::ULt, &address.index, &extent);
        let safe = self.binary(Pure::And, &inside, &address.guard);
        self.surely_all(&safe)
    }

    /// A vector with these of the lanes of `sources`, laid end to end. Other lanes hold anything.
    pub(super) fn pick(&mut self, sources: &[Val], picks: &[Option<usize>]) -> Val {
        let lanes = self.plan.lanes;
        let mut used: Vec<_> = picks.iter().flatten().map(|pick| pick / lanes).collect();
        used.sort_unstable();
        used.dedup();
        let (first, last) = (used[0], used[used.len() - 1]);
        if used.len() <= 2 {
            let within = |pick: usize| pick % lanes + if pick / lanes == first { 0 } else { lanes };
            let pattern = (0..lanes).map(|lane| picks[lane].map_or(lane, within) as u64);
            if pattern.clone().eq(0..lanes as u64) {
                return sources[first];
            }
            let id = self.b.pattern_id(pattern.collect());
            return self.b.pure(Op::Permute(id), Ty::V32, &[sources[first], sources[last]]);
        }
        let parity = picks.iter().flatten().next().map_or(0, |pick| pick % 2);
        if used.len() == sources.len() && picks.iter().flatten().all(|pick| pick % 2 == parity) {
            // Taking every other lane is one instruction, which other components can share.
            let half = |pair: &[Val]| {
                let alternate =
                    |lane| Some(2 * lane + parity).filter(|&at| at < pair.len() * lanes);
                self.pick(pair, &(0..lanes).map(alternate).collect::<Vec<_>>())
            };
            let halves: Vec<_> = sources.chunks(2).map(half).collect();
            return self.pick(&halves, &picks.iter().map(|p| p.map(|p| p / 2)).collect::<Vec<_>>());
        }
        let middle = used[used.len().div_ceil(2)] * lanes;
        let halves = [true, false].map(|low| {
            let part: Vec<_> = picks.iter().map(|p| p.filter(|&p| (p < middle) == low)).collect();
            self.pick(sources, &part)
        });
        let side =
            |lane: usize| picks[lane].map(|pick| if pick < middle { lane } else { lanes + lane });
        self.pick(&halves, &(0..lanes).map(side).collect::<Vec<_>>())
    }
}
