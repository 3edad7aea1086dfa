//! Gathers of 16-byte vectors: one load for each lane and a transposition, where a gather of each
//! component would make four.

use super::address::Address;
use super::{Gang, Vectoriser};
use crate::cpu::lanes::{Mem, Op, Ty, Val};
use crate::ir::Pure;

impl Address {
    /// Whether each lane reads most of 16 aligned bytes.
    pub fn is_row(&self) -> bool {
        self.count >= 3 && self.step == 1 && self.mem.bytes == 4
    }
}

impl Vectoriser<'_> {
    /// Loads the components of a row for every lane. Each index must be in bounds.
    pub(super) fn gather_rows(&mut self, address: &Address, index: &Gang) -> Vec<Gang> {
        let (indices, lanes) = (self.spill(0, index), self.plan.lanes);
        let (ty, zero) = (self.b.ty(index[0]).scalar(), self.b.int(Ty::I64, 0));
        let transposed: Vec<[Val; 4]> = (0..index.len())
            .map(|vector| {
                // Row `j` has the vectors of lanes `j`, `j + 4` and so on.
                let rows = [0, 1, 2, 3].map(|row| {
                    let mut args = vec![address.pointer];
                    for lane in (vector * lanes..).skip(row).step_by(4).take(lanes / 4) {
                        let offset = indices.offset + lane as i32 * i32::from(indices.bytes);
                        let load = Op::Load(Mem { offset, ..indices });
                        let index = self.b.effect(load, ty, &[self.scratch, zero]);
                        args.push(match ty {
                            Ty::I32 => self.b.op(Pure::ZeroExtend, Ty::I64, &[index]),
                            _ => index,
                        });
                    }
                    self.b.effect(Op::Rows(address.mem), Ty::V32, &args)
                });
                self.transpose(rows)
            })
            .collect();
        (0..address.count).map(|c| transposed.iter().map(|vector| vector[c]).collect()).collect()
    }

    /// Transposes each block of four lanes of four vectors.
    fn transpose(&mut self, [a, b, c, d]: [Val; 4]) -> [Val; 4] {
        let lanes = self.plan.lanes;
        let mut mix = |pair: [Val; 2], order: [usize; 4]| {
            let source =
                |lane: usize| order[lane % 4] / 4 * lanes + lane / 4 * 4 + order[lane % 4] % 4;
            self.pick(&pair, &Vec::from_iter((0..lanes).map(|lane| Some(source(lane)))))
        };
        let [low, high] =
            [[0, 4, 1, 5], [2, 6, 3, 7]].map(|order| [mix([a, b], order), mix([c, d], order)]);
        let (first, second) = ([0, 1, 4, 5], [2, 3, 6, 7]);
        [mix(low, first), mix(low, second), mix(high, first), mix(high, second)]
    }
}
