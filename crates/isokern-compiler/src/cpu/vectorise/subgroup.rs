//! Subgroup operations. In a kernel that has any, a gang is exactly one subgroup.

use super::{Gang, Vectoriser};
use crate::cpu::lanes::{Op, Ty, Val};
use crate::ir::{Pure, Reduction, SUBGROUP_SIZE, SubgroupOp};

impl Vectoriser<'_> {
    pub(super) fn subgroup(&mut self, op: SubgroupOp, args: &[Gang]) -> Option<Gang> {
        let active = self.flow.active.clone();
        let scalar = match op {
            SubgroupOp::Barrier => return None,
            SubgroupOp::Shuffle => return Some(self.shuffle(&args[0], &args[1])),
            SubgroupOp::Ballot => {
                let votes = self.binary(Pure::And, &active, &args[0]);
                self.bits(&votes)
            }
            SubgroupOp::Reduce(reduction) => self.reduce(reduction, &active, &args[0]),
            SubgroupOp::Match | SubgroupOp::MatrixMulAdd(_) => unreachable!("expanded beforehand"),
        };
        Some(self.splat(scalar))
    }

    /// The 32-bit integers in the lanes of a mask, combined.
    pub(super) fn reduce(&mut self, reduction: Reduction, mask: &Gang, value: &Gang) -> Val {
        if let (Reduction::Add, Some(each)) = (reduction, self.uniform(value)) {
            let bits = self.bits(mask);
            let mut count = self.b.op(Pure::CountOnes, self.b.ty(bits), &[bits]);
            if self.b.ty(count) == Ty::I64 {
                count = self.b.op(Pure::Truncate, Ty::I32, &[count]);
            }
            return self.b.binary(Pure::Mul, count, each);
        }
        let (op, lanes) = (reduction.pure(), self.plan.lanes);
        let identity = self.identity(Ty::V32, reduction);
        let parts = self.each(|b, i| b.select(mask[i], value[i], identity));
        let mut total =
            parts[1..].iter().fold(parts[0], |total, &part| self.b.binary(op, total, part));
        for level in 0..lanes.ilog2() {
            let partners: Vec<_> = (0..lanes).map(|lane| Some(lane ^ 1 << level)).collect();
            let partner = self.pick(&[total], &partners);
            total = self.b.binary(op, total, partner);
        }
        let total = self.b.alike(total);
        self.b.uniform(total).expect("its lanes are alike")
    }

    fn shuffle(&mut self, value: &Gang, lane: &Gang) -> Gang {
        if self.uniform(value).is_some() {
            return value.clone();
        }
        let lane = self.with(Pure::And, lane, (SUBGROUP_SIZE - 1).into());
        let mut spilled = None;
        let vector = |&lane: &Val| {
            let uniform = self.b.uniform(lane).is_some();
            let picked = if let Some(pattern) = self.b.pattern(lane) {
                self.pick(value, &pattern.iter().map(|&at| Some(at as usize)).collect::<Vec<_>>())
            } else if self.plan.avx512 {
                self.b.pure(Op::Lookup, Ty::V32, &[value[0], value[1], lane])
            } else {
                let mem = *spilled.get_or_insert_with(|| self.spill(0, value));
                match self.b.uniform(lane).map(|lane| self.scalar_index(lane)) {
                    Some(lane) => self.b.effect(Op::Broadcast(mem), Ty::V32, &[self.scratch, lane]),
                    None => self.b.effect(Op::Load(mem), Ty::V32, &[self.scratch, lane]),
                }
            };
            if uniform { self.b.alike(picked) } else { picked }
        };
        let distinct = if lane.iter().all(|&other| other == lane[0]) { 1 } else { lane.len() };
        let vectors: Gang = lane[..distinct].iter().map(vector).collect();
        vectors.iter().copied().cycle().take(lane.len()).collect()
    }
}
