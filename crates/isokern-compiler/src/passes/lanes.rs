//! Subgroup operations in terms of ballots and shuffles, with the one order that all devices share.
//!
//! Where every lane is known to be active, all the handling of absent ones folds away.

use smallvec::smallvec;

use crate::ir::Pure::*;
use crate::ir::*;

/// A value's bits in 32-bit words, the low one first.
pub(crate) fn to_words(b: &mut Builder, value: Value) -> Values {
    let bits = b.convert(Bitcast, value, b.ty(value).as_int());
    let mut words: Values = smallvec![b.resize(bits, Type::I32, false)];
    if b.ty(bits) == Type::I64 {
        let high = b.with_constant(UShr, bits, 32);
        words.push(b.resize(high, Type::I32, false));
    }
    words
}

pub(crate) fn from_words(b: &mut Builder, words: &[Value], ty: Type) -> Value {
    if ty == Type::Bool {
        return b.with_constant(Ne, words[0], 0);
    }
    let wide: Values = words.iter().map(|&word| b.resize(word, ty.as_int(), false)).collect();
    let bits = join(b, &wide, 32);
    b.convert(Bitcast, bits, ty)
}

/// Puts fields of `bits` bits side by side, the first lowest.
pub(crate) fn join(b: &mut Builder, fields: &[Value], bits: u32) -> Value {
    (1..).zip(&fields[1..]).fold(fields[0], |joined, (index, &field)| {
        let moved = b.with_constant(Shl, field, u64::from(index * bits));
        b.binary(Or, joined, moved)
    })
}

/// The row and column of the first value that this lane holds of a matrix.
pub(crate) fn fragment_origin(b: &mut Builder, fragment: Fragment) -> (Value, Value) {
    let lane = b.lane();
    let (group, member) = (b.with_constant(UShr, lane, 2), b.with_constant(And, lane, 3));
    let pair = b.with_constant(Shl, member, 1);
    if fragment == Fragment::B { (pair, group) } else { (group, pair) }
}

/// The lanes that are active at one point.
pub(crate) struct Lanes {
    /// This invocation's lane.
    pub own: Value,
    pub active: Value,
}

/// The sizes of the blocks of lanes that a tree joins in pairs, in order.
const BLOCKS: [u64; 5] = [1, 2, 4, 8, 16];

impl Lanes {
    pub fn new(b: &mut Builder) -> Self {
        let always = b.bool(true);
        Self { own: b.lane(), active: b.ballot(always) }
    }

    /// `value` in an active lane.
    pub fn read(b: &mut Builder, value: Value, lane: Value) -> Value {
        let ty = b.ty(value);
        let shuffle = |b: &mut Builder, word| {
            b.emit(Op::Subgroup(SubgroupOp::Shuffle), &[word, lane], &[b.ty(word)])[0]
        };
        if ty == Type::F32 {
            return shuffle(b, value);
        }
        let words: Values = to_words(b, value).into_iter().map(|word| shuffle(b, word)).collect();
        from_words(b, &words, ty)
    }

    /// `value` in any lane, and zero from one that is absent or does not exist.
    pub fn read_or_zero(&self, b: &mut Builder, value: Value, lane: Value) -> Value {
        let (exists, lane) = (b.with_constant(ULt, lane, 32), b.with_constant(And, lane, 31));
        let (read, active) = (Self::read(b, value, lane), self.is_active(b, lane));
        let (present, zero) = (b.binary(And, exists, active), b.constant(b.ty(value), 0));
        b.select(present, read, zero)
    }

    pub fn first(&self, b: &mut Builder) -> Value {
        let reversed = b.unary(ReverseBits, self.active);
        let lane = b.unary(LeadingZeros, reversed);
        b.with_constant(And, lane, 31)
    }

    fn is_active(&self, b: &mut Builder, lane: Value) -> Value {
        let absent = b.unary(Not, self.active);
        let moved = b.binary(UShr, absent, lane);
        let bit = b.with_constant(And, moved, 1);
        b.with_constant(Eq, bit, 0)
    }

    /// `value` in the lane `wanted`, or else in the last active one of `among`; and whether either
    /// was there.
    fn read_nearest(
        &self,
        b: &mut Builder,
        value: Value,
        wanted: Value,
        among: Value,
    ) -> (Value, Value) {
        let (candidates, direct) = (b.binary(And, self.active, among), self.is_active(b, wanted));
        let above = b.unary(LeadingZeros, candidates);
        let last = b.with_constant(Xor, above, 31);
        let last = b.with_constant(And, last, 31);
        let (lane, any) = (b.select(direct, wanted, last), b.with_constant(Ne, candidates, 0));
        (Self::read(b, value, lane), b.binary(Or, direct, any))
    }

    /// The mask of the aligned block of `size` lanes that a lane is in.
    fn block(b: &mut Builder, lane: Value, size: u64) -> Value {
        let (start, ones) = (b.with_constant(And, lane, !(size - 1)), b.u32((1 << size) - 1));
        b.binary(Shl, ones, start)
    }

    /// Joins neighbouring lanes, then neighbouring pairs, and so on.
    pub fn reduce(&self, b: &mut Builder, op: Pure, value: Value) -> Value {
        BLOCKS.into_iter().fold(value, |total, size| {
            let partner = b.with_constant(Xor, self.own, size);
            let block = Self::block(b, partner, size);
            let (other, present) = self.read_nearest(b, total, partner, block);
            let joined = b.binary(op, total, other);
            b.select(present, joined, total)
        })
    }

    /// In the same tree, the upper block of each pair takes in the total of the lower.
    pub fn scan(&self, b: &mut Builder, op: Pure, value: Value) -> Value {
        BLOCKS.into_iter().fold(value, |total, size| {
            let pair = b.with_constant(And, self.own, !(2 * size - 1));
            let (last, block) = (b.with_constant(Or, pair, size - 1), Self::block(b, pair, size));
            let (other, present) = self.read_nearest(b, total, last, block);
            let is_upper = b.binary(ULt, last, self.own);
            let (takes, joined) = (b.binary(And, is_upper, present), b.binary(op, other, total));
            b.select(takes, joined, total)
        })
    }

    /// `value` in the active lane before this one, or `otherwise` in the first.
    pub fn previous(&self, b: &mut Builder, value: Value, otherwise: Value) -> Value {
        let (before, ones) = (b.with_constant(Sub, self.own, 1), b.u32(u32::MAX));
        let (before, from_here) = (b.with_constant(And, before, 31), b.binary(Shl, ones, self.own));
        let below = b.unary(Not, from_here);
        let (other, present) = self.read_nearest(b, value, before, below);
        let has_lanes_below = b.with_constant(Ne, self.own, 0);
        let present = b.binary(And, has_lanes_below, present);
        b.select(present, other, otherwise)
    }
}
