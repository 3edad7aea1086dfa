//! Questions about masks. One that compares affine values is answered with scalars.

use super::{Gang, Vectoriser};
use crate::cpu::lanes::{Block, Mem, Op, Ty, Val};
use crate::cpu::plan::{LANE_ARRAY_BYTES, LANE_ARRAYS};
use crate::ir::Pure;

/// The widest spread of lanes for which a test of their range can be expected to pass.
const MAX_SPREAD: i64 = 1 << 24;

/// How far a loop over every lane is unrolled.
const LANES_PER_PASS: usize = 8;

/// A comparison of `base + offset` with a scalar, for every offset of a range.
struct RangeTest {
    op: Pure,
    /// Whether the scalar is on the left.
    flipped: bool,
    base: Option<Val>,
    bound: Val,
    offsets: (i64, i64),
}

/// A mask as a conjunction.
#[derive(Default)]
struct Terms {
    scalars: Vec<Val>,
    ranges: Vec<RangeTest>,
    vectors: Vec<Val>,
}

impl Vectoriser<'_> {
    fn terms(&self, mask: &Gang) -> Terms {
        let (mut terms, mut pending) = (Terms::default(), mask.to_vec());
        while let Some(mask) = pending.pop() {
            if let Some(scalar) = self.b.uniform(mask) {
                terms.scalars.push(scalar);
            } else if let Some(both) =
                self.b.made_by::<2>(Pure::And, mask).filter(|_| self.b.is_lazy(mask))
            {
                pending.extend(both);
            } else if let Some(test) = self.range_test(mask) {
                let key = |test: &RangeTest| (test.op, test.flipped, test.base, test.bound);
                let near =
                    |other: &RangeTest| (other.offsets.0 - test.offsets.0).abs() < MAX_SPREAD;
                match terms.ranges.iter_mut().find(|other| key(other) == key(&test) && near(other))
                {
                    Some(RangeTest { offsets: (low, high), .. }) => {
                        (*low, *high) = (test.offsets.0.min(*low), test.offsets.1.max(*high));
                    }
                    None => terms.ranges.push(test),
                }
            } else {
                terms.vectors.push(mask);
            }
        }
        terms
    }

    fn range_test(&self, mask: Val) -> Option<RangeTest> {
        use Pure::*;
        let node = &self.b.nodes[mask];
        let Op::Pure(op @ (Ne | ULt | ULe | SLt | SLe)) = node.op else { return None };
        let flipped = self.b.uniform(node.args[1]).is_none();
        let bound = self.b.uniform(node.args[usize::from(!flipped)])?;
        let affine = self.b.affine(node.args[usize::from(flipped)])?;
        let element = self.b.ty(bound).element(false);
        let offsets = affine.offsets.iter().map(|&offset| element.signed(offset));
        let (low, high) = (offsets.clone().min()?, offsets.max()?);
        let small = low > -(1 << 40) && high < 1 << 40 && high - low < MAX_SPREAD;
        small.then_some(RangeTest { op, flipped, base: affine.base, bound, offsets: (low, high) })
    }

    /// Whether [`Self::surely_all`] needs no vector.
    pub(super) fn is_symbolic(&self, mask: &Gang) -> bool {
        self.terms(mask).vectors.is_empty()
    }

    /// Conditions under which every lane is set, unless that can never be.
    pub(super) fn surely_all(&mut self, mask: &Gang) -> Option<Vec<Val>> {
        let Terms { mut scalars, ranges, vectors } = self.terms(mask);
        ranges.iter().for_each(|test| self.range_conditions(test, &mut scalars));
        if let Some(all) = vectors.into_iter().reduce(|a, b| self.b.binary(Pure::And, a, b)) {
            scalars.push(self.b.summary(Op::All, all));
        }
        let mut conditions = Vec::new();
        for condition in scalars {
            match self.b.constant(condition) {
                Some(0) => return None,
                None if !conditions.contains(&condition) => conditions.push(condition),
                _ => {}
            }
        }
        Some(conditions)
    }

    fn range_conditions(&mut self, test: &RangeTest, conditions: &mut Vec<Val>) {
        use Pure::*;
        let (b, (low, high)) = (&mut self.b, test.offsets);
        let (ty, spread) = (b.ty(test.bound), (high - low) as u64);
        // Adding the sign bit to both sides makes a signed comparison an unsigned one.
        let bias = if matches!(test.op, SLt | SLe) { ty.element(false).sign_bit() } else { 0 };
        let first = b.plus(ty, test.base, bias.wrapping_add(low as u64));
        let bound = b.with(Add, test.bound, bias);
        let strict = matches!(test.op, ULt | SLt);
        if test.op == Ne {
            let (distance, spread) = (b.binary(Sub, bound, first), b.int(ty, spread));
            conditions.push(b.binary(ULt, spread, distance));
        } else if test.flipped {
            conditions.push(b.binary(if strict { ULt } else { ULe }, bound, first));
            conditions.push(b.with(ULe, first, !spread));
        } else {
            let spread = spread - u64::from(!strict);
            let room = b.with(UMax, bound, spread);
            let limit = b.with(Sub, room, spread);
            conditions.push(b.binary(ULt, first, limit));
        }
    }

    pub(super) fn any(&mut self, mask: &Gang) -> Val {
        let either = mask.iter().copied().reduce(|a, b| self.b.binary(Pure::Or, a, b));
        self.b.summary(Op::Any, either.expect("a gang has a vector"))
    }

    /// Ends the block. Returns the blocks, laid out, where some lane is set and where none is.
    pub(super) fn branch_on_any(&mut self, mask: &Gang) -> (Vec<Block>, Vec<Block>) {
        let (mut some, mut none) = (Vec::new(), Vec::new());
        let opposite = self.b.is_lazy(mask[0]).then(|| self.unary(Pure::Not, Ty::Mask, mask));
        for (mask, outcome) in [(Some(mask), &mut some), (opposite.as_ref(), &mut none)] {
            let Some(mask) = mask.filter(|mask| self.is_symbolic(mask)) else { continue };
            let open = |this: &Self, all: &[Val]| !all.iter().all(|&one| this.b.has_passed(one));
            if let Some(conditions) = self.surely_all(mask).filter(|all| open(self, all)) {
                let failures = self.b.branch_all(&conditions, false);
                outcome.push(self.b.current());
                self.b.join(&failures);
            }
        }
        let any = self.any(mask);
        none.extend(self.b.branch_all(&[any], false));
        some.push(self.b.current());
        (some, none)
    }

    /// A scalar with a bit for each lane of the gang.
    pub(super) fn bits(&mut self, mask: &Gang) -> Val {
        let ty = if self.plan.width() > 32 { Ty::I64 } else { Ty::I32 };
        let mut all = self.b.int(ty, 0);
        for (index, &vector) in mask.iter().enumerate() {
            let mut bits = self.b.summary(Op::Bits, vector);
            if ty == Ty::I64 {
                bits = self.b.op(Pure::ZeroExtend, ty, &[bits]);
            }
            let bits = self.b.with(Pure::Shl, bits, (index * self.plan.lanes) as u64);
            all = self.b.binary(Pure::Or, all, bits);
        }
        all
    }

    /// Writes a gang to one of the lane arrays in scratch memory.
    pub(super) fn spill(&mut self, array: usize, gang: &Gang) -> Mem {
        let (offset, bytes) = (LANE_ARRAYS + array * LANE_ARRAY_BYTES, self.b.ty(gang[0]).bytes());
        for (index, &vector) in gang.iter().enumerate() {
            self.b.write(
                self.scratch,
                offset + index * self.plan.lanes * usize::from(bytes),
                vector,
            );
        }
        Mem { bytes, offset: offset as i32 }
    }

    /// Runs scalar code for each set lane of a mask, in order. With a `result` type, returns what
    /// the code gave in those lanes, and zero in the others.
    pub(super) fn each_lane(
        &mut self,
        mask: &Gang,
        inputs: &[&Gang],
        result: Option<Ty>,
        body: impl Fn(&mut Self, &[Val]) -> Val,
    ) -> Option<Gang> {
        let output = result.map(|ty| {
            let zero = self.constant(ty, 0);
            self.spill(0, &zero)
        });
        let bits = self.bits(mask);
        let any = self.b.with(Pure::Ne, bits, 0);
        self.when(any, |this| {
            let arrays: Vec<_> = (inputs.iter().zip(1..))
                .map(|(gang, array)| this.uniform(gang).ok_or_else(|| this.spill(array, gang)))
                .collect();
            let run = |this: &mut Self, lane: Val, further: i32| {
                let at =
                    |mem: Mem| Mem { offset: mem.offset + further * i32::from(mem.bytes), ..mem };
                let load = |(array, gang): (&Result<Val, Mem>, &&Gang)| {
                    let (ty, args) = (this.b.ty(gang[0]).scalar(), [this.scratch, lane]);
                    array.unwrap_or_else(|mem| this.b.effect(Op::Load(at(mem)), ty, &args))
                };
                let scalars: Vec<_> = arrays.iter().zip(inputs).map(load).collect();
                let value = body(this, &scalars);
                if let Some(mem) = output {
                    this.b.effect(
                        Op::Store(at(mem)),
                        this.b.ty(value),
                        &[this.scratch, lane, value],
                    );
                }
            };
            let full = this.uniform(mask).is_some() && !this.b.blocks[this.b.current()].cold;
            let start = if full { this.b.int(Ty::I64, 0) } else { bits };
            let (header, state) = this.b.open_loop(&[start]);
            let (state, width) = (state[0], this.plan.width());
            let (next, end) = if full {
                let step = width.min(LANES_PER_PASS);
                (0..step).for_each(|further| run(this, state, further as i32));
                (this.b.with(Pure::Add, state, step as u64), width as u64)
            } else {
                let lane = this.b.pure(Op::TrailingZeros, Ty::I64, &[state]);
                run(this, lane, 0);
                let below = this.b.with(Pure::Sub, state, 1);
                (this.b.binary(Pure::And, state, below), 0)
            };
            let more = this.b.with(Pure::Ne, next, end);
            this.b.close_loop(header, more, &[next]);
        });
        let (ty, scratch, lanes) = (result?, self.scratch, self.plan.lanes);
        Some(
            self.each(|b, i| {
                b.read(ty, scratch, LANE_ARRAYS + i * lanes * usize::from(ty.bytes()))
            }),
        )
    }
}
