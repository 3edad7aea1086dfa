//! Arithmetic on the lanes of one subgroup.

use std::ops::Range;

use super::code::{Collective, Reg};
use crate::ir::{Fragment, Pure, SUBGROUP_SIZE, SubgroupOp, Type, evaluate};

pub const LANES: usize = SUBGROUP_SIZE as usize;

/// A register's contents.
pub type Lanes = [u64; LANES];

/// The lanes in a mask, lowest first.
#[derive(Clone, Copy)]
pub struct Active(pub u32);

impl Iterator for Active {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = self.0.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

/// The lanes of `mask` that pass a test.
#[inline(always)]
pub fn those(mask: u32, test: impl Fn(usize) -> bool) -> u32 {
    let mut passed = 0;
    for lane in Active(mask) {
        passed |= u32::from(test(lane)) << lane;
    }
    passed
}

type Apply = fn(&Operation, &mut [Lanes], Range<usize>);

/// A pure operation on registers.
#[derive(Debug)]
pub struct Operation {
    apply: Apply,
    op: Pure,
    from: Type,
    to: Type,
    args: [Reg; 3],
    result: Reg,
    /// Whether a device that flushes f32 subnormals may compute it differently.
    flushable: bool,
}

impl Operation {
    pub fn new(op: Pure, from: Type, to: Type, args: &[Reg], result: Reg) -> Self {
        // The common cases get loops of their own, in which `evaluate` shrinks to one arm.
        macro_rules! loops {
            ($($from:ident -> $to:ident: $($op:ident)*;)*) => {
                match (op, from, to) {
                    $($((Pure::$op, Type::$from, Type::$to) => |this, regs, lanes| {
                        this.each(Pure::$op, Type::$from, Type::$to, regs, lanes)
                    },)*)*
                    (Pure::Select, ..) => |this, regs, lanes| {
                        this.each(Pure::Select, Type::Bool, Type::I64, regs, lanes)
                    },
                    (Pure::ZeroExtend | Pure::Bitcast, ..) => |this, regs, lanes| {
                        this.each(Pure::Bitcast, Type::I64, Type::I64, regs, lanes)
                    },
                    _ => |this, regs, lanes| this.each(this.op, this.from, this.to, regs, lanes),
                }
            };
        }
        let apply: Apply = loops! {
            I32 -> I32: Add Sub Mul And Or Xor Shl UShr UMin;
            I32 -> Bool: Eq Ne ULt ULe SLt;
            Bool -> Bool: And Or Not;
            F32 -> F32: FAdd FSub FMul Fma;
            F32 -> Bool: FLt;
        };
        let flushable = (from == Type::F32 || to == Type::F32)
            && !matches!(op, Pure::Select | Pure::Bitcast | Pure::FNeg | Pure::FAbs);
        let args = std::array::from_fn(|index| args[index.min(args.len() - 1)]);
        Self { apply, op, from, to, args, result, flushable }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the lane indexes four registers")]
    fn each(&self, op: Pure, from: Type, to: Type, regs: &mut [Lanes], lanes: Range<usize>) {
        let [a, b, c] = self.args;
        for lane in lanes.start..lanes.end.min(LANES) {
            let args = [regs[a][lane], regs[b][lane], regs[c][lane]];
            regs[self.result][lane] = evaluate(op, from, to, args);
        }
    }

    /// Computes the active lanes, and those between them: nothing reads a value for a lane that
    /// did not reach its definition.
    pub fn run(&self, regs: &mut [Lanes], mask: u32) {
        let lanes = mask.trailing_zeros() as usize..LANES - mask.leading_zeros() as usize;
        (self.apply)(self, regs, lanes);
    }

    /// The lanes in which the operation has just read or made an f32 subnormal.
    pub fn subnormals(&self, regs: &[Lanes], mask: u32) -> u32 {
        if !self.flushable {
            return 0;
        }
        let in_reg = |reg: Reg| {
            let mut lanes = 0;
            for (lane, &bits) in regs[reg].iter().enumerate() {
                lanes |= u32::from((bits & 0x7fff_ffff).wrapping_sub(1) < 0x7f_ffff) << lane;
            }
            lanes & mask
        };
        let args = if self.from == Type::F32 { &self.args[..self.op.arity()] } else { &[] };
        let result = if self.to == Type::F32 { in_reg(self.result) } else { 0 };
        args.iter().fold(result, |lanes, &arg| lanes | in_reg(arg))
    }
}

/// The row and column of one of the values that a lane holds of a matrix.
pub fn element(fragment: Fragment, lane: usize, index: usize) -> (usize, usize) {
    let (group, pair) = (lane / 4, lane % 4 * 2);
    let (row, column) = if fragment == Fragment::B { (pair, group) } else { (group, pair) };
    let (down, across) = fragment.offset(index as u32);
    (row + down as usize, column + across as usize)
}

impl Collective {
    pub fn run(&self, regs: &mut [Lanes], mask: u32) {
        let Some(&first) = self.args.first() else { return };
        let values = regs[first];
        regs[self.results[0]] = match self.op {
            SubgroupOp::Barrier => return,
            SubgroupOp::MatrixMulAdd(size) => return self.multiply(regs, size as usize),
            SubgroupOp::Ballot => [those(mask, |lane| values[lane] != 0).into(); LANES],
            SubgroupOp::Shuffle => regs[self.args[1]].map(|source| {
                let source = source as usize % LANES;
                // Any value will do, so give one that shows up if it is relied on.
                if mask >> source & 1 == 1 { values[source] } else { 0xdead_beef }
            }),
            SubgroupOp::Match => values.map(|own| those(mask, |lane| values[lane] == own).into()),
            SubgroupOp::Reduce(reduction) => {
                let combine = |a, b| evaluate(reduction.pure(), self.from, self.to, [a, b, 0]);
                [Active(mask).map(|lane| values[lane]).reduce(combine).unwrap_or(0); LANES]
            }
        };
    }

    /// Each element takes its products in order, with a fused multiply-add in its own type.
    fn multiply(&self, regs: &mut [Lanes], size: usize) {
        let held = size * size / LANES;
        let gather = |fragment, args: &[Reg]| {
            let mut matrix = [[0; 16]; 16];
            for (index, &arg) in args.iter().enumerate() {
                for (lane, &bits) in regs[arg].iter().enumerate() {
                    let (row, column) = element(fragment, lane, index);
                    matrix[row][column] = self.to.round(self.from.to_f64(bits));
                }
            }
            matrix
        };
        let a = gather(Fragment::A, &self.args[..held]);
        let b = gather(Fragment::B, &self.args[held..2 * held]);
        for (index, (&c, &result)) in self.args[2 * held..].iter().zip(&self.results).enumerate() {
            regs[result] = std::array::from_fn(|lane| {
                let (row, column) = element(Fragment::C, lane, index);
                (0..size).fold(regs[c][lane], |sum, k| {
                    evaluate(Pure::Fma, self.to, self.to, [a[row][k], b[k][column], sum])
                })
            });
        }
    }
}
