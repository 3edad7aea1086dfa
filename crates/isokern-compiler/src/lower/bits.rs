//! The built-in functions on bits, and those that pack values into words.

use naga::MathFunction as F;

use super::*;
use crate::ir::Pure::*;
use crate::passes::lanes::{from_words, join, to_words};

/// What the fields of a packed word hold.
#[derive(Clone, Copy)]
enum Packed {
    /// A float from 0, or from -1 if signed, to 1.
    Normalised,
    Wrapped,
    Clamped,
    Half,
}

impl Lowerer<'_> {
    pub(super) fn bit_function(
        &mut self,
        function: F,
        signed: bool,
        args: [Value; 4],
    ) -> Result<Value> {
        let [x, y, z, w] = args;
        let (ty, width) = (self.b.ty(x), u64::from(self.b.ty(x).bits()));
        Ok(match function {
            F::ReverseBits => self.reverse_bits(x),
            F::CountOneBits => {
                let words = to_words(&mut self.b, x);
                let counts: Values = words.iter().map(|&w| self.b.unary(CountOnes, w)).collect();
                let count = self.fold_left(Add, &counts);
                self.b.resize(count, ty, false)
            }
            F::CountLeadingZeros => self.leading_zeros(x),
            F::CountTrailingZeros | F::FirstTrailingBit => {
                let reversed = self.reverse_bits(x);
                let count = self.leading_zeros(reversed);
                if function == F::CountTrailingZeros {
                    return Ok(count);
                }
                let (is_zero, none) =
                    (self.b.with_constant(Eq, x, 0), self.b.constant(ty, u64::MAX));
                self.b.select(is_zero, none, count)
            }
            F::FirstLeadingBit => {
                let sign = self.b.with_constant(SShr, x, width - 1);
                let differing = if signed { self.b.binary(Xor, x, sign) } else { x };
                let (top, count) = (self.b.constant(ty, width - 1), self.leading_zeros(differing));
                self.b.binary(Sub, top, count)
            }
            F::ExtractBits => self.extract_bits(x, y, z, signed),
            F::InsertBits => {
                let (offset, _, low_bits) = self.field(ty, z, w);
                let (mask, moved) = (self.shift(Shl, low_bits, offset), self.shift(Shl, y, offset));
                let changed = self.b.binary(Xor, x, moved);
                let changed = self.b.binary(And, changed, mask);
                self.b.binary(Xor, x, changed)
            }
            _ => return Err(self.unsupported(format_args!("the function {function:?}"))),
        })
    }

    fn reverse_bits(&mut self, x: Value) -> Value {
        let (ty, b) = (self.b.ty(x), &mut self.b);
        let mut words: Values =
            to_words(b, x).iter().rev().map(|&w| b.unary(ReverseBits, w)).collect();
        if ty == Type::I16 {
            words[0] = b.with_constant(UShr, words[0], 16);
        }
        from_words(b, &words, ty)
    }

    fn leading_zeros(&mut self, x: Value) -> Value {
        let (ty, b) = (self.b.ty(x), &mut self.b);
        let words = to_words(b, x);
        let mut count = b.unary(LeadingZeros, words[0]);
        if ty != Type::I32 {
            count = b.with_constant(Add, count, u64::from(ty.bits()).wrapping_sub(32));
        }
        if let Some(&high) = words.get(1) {
            let (is_zero, high_count) = (b.with_constant(Eq, high, 0), b.unary(LeadingZeros, high));
            count = b.select(is_zero, count, high_count);
        }
        b.resize(count, ty, false)
    }

    /// A bit field cut to the type's width: its offset, its length, and that many low bits set.
    fn field(&mut self, ty: Type, offset: Value, count: Value) -> (Value, Value, Value) {
        let (width, ones) = (self.b.u32(ty.bits()), self.b.constant(ty, u64::MAX));
        let offset = self.b.binary(UMin, offset, width);
        let room = self.b.binary(Sub, width, offset);
        let count = self.b.binary(UMin, count, room);
        let above = self.shift(Shl, ones, count);
        let (is_whole, below) = (self.b.binary(Eq, count, width), self.b.unary(Not, above));
        (offset, count, self.b.select(is_whole, ones, below))
    }

    fn extract_bits(&mut self, x: Value, offset: Value, count: Value, signed: bool) -> Value {
        let (offset, count, low_bits) = self.field(self.b.ty(x), offset, count);
        let moved = self.shift(UShr, x, offset);
        let field = self.b.binary(And, moved, low_bits);
        if !signed {
            return field;
        }
        let spare = self.negate(count);
        let high = self.shift(Shl, field, spare);
        self.shift(SShr, high, spare)
    }

    /// `None` for a function that has nothing to do with packed words.
    pub(super) fn packing(&mut self, function: F, lists: &[Rc<[Value]>]) -> Option<Val> {
        use Packed::*;
        let (packs, bits, kind, signed) = match function {
            F::Dot4I8Packed | F::Dot4U8Packed => {
                let op = if function == F::Dot4I8Packed { SDot4 } else { UDot4 };
                let args = [lists[0][0], lists[1][0], self.b.u32(0)];
                return Some(Val::from_iter([self.b.pure(op, Type::I32, &args)]));
            }
            F::Pack4x8snorm => (true, 8, Normalised, true),
            F::Pack4x8unorm => (true, 8, Normalised, false),
            F::Pack2x16snorm => (true, 16, Normalised, true),
            F::Pack2x16unorm => (true, 16, Normalised, false),
            F::Pack2x16float => (true, 16, Half, false),
            F::Pack4xI8 | F::Pack4xU8 => (true, 8, Wrapped, false),
            F::Pack4xI8Clamp => (true, 8, Clamped, true),
            F::Pack4xU8Clamp => (true, 8, Clamped, false),
            F::Unpack4x8snorm => (false, 8, Normalised, true),
            F::Unpack4x8unorm => (false, 8, Normalised, false),
            F::Unpack2x16snorm => (false, 16, Normalised, true),
            F::Unpack2x16unorm => (false, 16, Normalised, false),
            F::Unpack2x16float => (false, 16, Half, false),
            F::Unpack4xI8 => (false, 8, Wrapped, true),
            F::Unpack4xU8 => (false, 8, Wrapped, false),
            _ => return None,
        };
        let most = (1 << (bits - u32::from(signed))) - 1;
        if packs {
            let to_field = |&x: &Value| {
                let field = self.pack(x, kind, signed, most);
                self.b.with_constant(And, field, (1 << bits) - 1)
            };
            let fields: Values = lists[0].iter().map(to_field).collect();
            return Some(Val::from_iter([join(&mut self.b, &fields, bits)]));
        }
        let from_field = |index: u32| {
            let (offset, count) = (self.b.u32(index * bits), self.b.u32(bits));
            let field = self.extract_bits(lists[0][0], offset, count, signed);
            self.unpack(field, kind, signed, most)
        };
        Some((0..32 / bits).map(from_field).collect())
    }

    fn pack(&mut self, x: Value, kind: Packed, signed: bool, most: u64) -> Value {
        match kind {
            Packed::Wrapped => x,
            Packed::Clamped if signed => {
                let raised = self.b.with_constant(SMax, x, !most);
                self.b.with_constant(SMin, raised, most)
            }
            Packed::Clamped => self.b.with_constant(UMin, x, most),
            Packed::Half => {
                let half = self.b.convert(FloatToFloat, x, Type::F16);
                to_words(&mut self.b, half)[0]
            }
            Packed::Normalised => {
                let clamped = self.clamp_float(x, if signed { -1.0 } else { 0.0 }, 1.0);
                let scaled = self.with_float(FMul, clamped, most as f64);
                let raised = self.with_float(FAdd, scaled, 0.5);
                let whole = self.b.unary(Floor, raised);
                self.b.convert(FloatToS, whole, Type::I32)
            }
        }
    }

    fn unpack(&mut self, field: Value, kind: Packed, signed: bool, most: u64) -> Value {
        match kind {
            Packed::Wrapped | Packed::Clamped => field,
            Packed::Half => {
                let half = from_words(&mut self.b, &[field], Type::F16);
                self.b.convert(FloatToFloat, half, Type::F32)
            }
            Packed::Normalised => {
                let whole = self.b.convert(SToFloat, field, Type::F32);
                let scaled = self.with_float(FDiv, whole, most as f64);
                if signed { self.with_float(FMax, scaled, -1.0) } else { scaled }
            }
        }
    }
}
