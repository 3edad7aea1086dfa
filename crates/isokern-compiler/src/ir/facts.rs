//! What is known about an integer without knowing its value.

use super::{Pure, Type};

/// Bounds on a value's bits read as an unsigned integer, and a power of two that divides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// The least that it can be.
    pub min: u64,
    /// The most that it can be.
    pub max: u64,
    /// How many of its low bits are zero.
    pub zeros: u32,
}

impl Facts {
    /// Nothing is known.
    pub const fn any(ty: Type) -> Self {
        Self::up_to(ty.mask())
    }

    /// Anything from zero to `max`.
    pub const fn up_to(max: u64) -> Self {
        Self { min: 0, max, zeros: 0 }
    }

    /// Exactly this.
    pub const fn exactly(bits: u64) -> Self {
        Self { min: bits, max: bits, zeros: bits.trailing_zeros() }
    }

    /// What holds for a value that is one or the other.
    pub fn either(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            zeros: self.zeros.min(other.zeros),
        }
    }

    /// What holds for a value of which both hold. A contradiction, in dead code, keeps `self`.
    pub fn both(self, other: Self) -> Self {
        let zeros = self.zeros.max(other.zeros);
        let max = self.max.min(other.max) & u64::MAX.unbounded_shl(zeros);
        let min = self.min.max(other.min);
        if min <= max { Self { min, max, zeros } } else { self }
    }

    /// The value, if only one is possible.
    pub fn constant(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    /// Whether it is the same number read as signed.
    pub const fn is_non_negative(self, ty: Type) -> bool {
        self.max < ty.sign_bit()
    }

    /// Every bit that may be set.
    pub const fn possible_bits(self) -> u64 {
        u64::MAX.unbounded_shr(self.max.leading_zeros()) & u64::MAX.unbounded_shl(self.zeros)
    }

    /// What follows for the result of an operation, of type `ty`, from its arguments.
    pub(super) fn of(op: Pure, ty: Type, [a, b, c]: [Self; 3]) -> Self {
        use Pure::*;
        let wide = |value: u64| i128::from(value);
        // A range survives wrapping if both ends wrap the same number of times.
        let range = |min: i128, max: i128, zeros: u32| {
            if min >> ty.bits() == max >> ty.bits() {
                Self { min: min as u64 & ty.mask(), max: max as u64 & ty.mask(), zeros }
            } else {
                Self { zeros, ..Self::any(ty) }
            }
        };
        let product = |b: Self| {
            let zeros = (a.zeros + b.zeros).min(64);
            match a.max.checked_mul(b.max) {
                Some(max) => range(wide(a.min * b.min), wide(max), zeros),
                None => Self { zeros, ..Self::any(ty) },
            }
        };
        let decided =
            |always: bool, never: bool| Self { min: always.into(), max: (!never).into(), zeros: 0 };
        let (shared_zeros, apart) = (a.zeros.min(b.zeros), a.max < b.min || b.max < a.min);
        let shift_in_range = b.max < ty.bits().into();
        let facts = match op {
            _ if ty.is_float() => Self::any(ty),
            Add => range(wide(a.min) + wide(b.min), wide(a.max) + wide(b.max), shared_zeros),
            Sub => range(wide(a.min) - wide(b.max), wide(a.max) - wide(b.min), shared_zeros),
            Mul => product(b),
            Shl if shift_in_range => {
                product(Self { min: 1 << b.min, max: 1 << b.max, zeros: b.min as u32 })
            }
            UShr if shift_in_range => {
                let zeros = a.zeros.saturating_sub(b.max as u32);
                Self { min: a.min >> b.max, max: a.max >> b.min, zeros }
            }
            UDiv if b.min > 0 => Self { min: a.min / b.max, max: a.max / b.min, zeros: 0 },
            URem if b.min > 0 => Self::up_to(a.max.min(b.max - 1)),
            UMin => Self { max: a.max.min(b.max), ..a.either(b) },
            UMax => Self { min: a.min.max(b.min), ..a.either(b) },
            SMax if a.is_non_negative(ty) || b.is_non_negative(ty) => Self::up_to(ty.mask() >> 1),
            And => {
                let bits = a.possible_bits() & b.possible_bits();
                Self { min: 0, max: bits.min(a.max).min(b.max), zeros: bits.trailing_zeros() }
            }
            Or | Xor => Self {
                min: if op == Or { a.min.max(b.min) } else { 0 },
                max: a.possible_bits() | b.possible_bits(),
                zeros: shared_zeros,
            },
            Not => Self { min: ty.mask() - a.max, max: ty.mask() - a.min, zeros: 0 },
            LeadingZeros | CountOnes => Self::up_to(32),
            Eq => decided(false, apart),
            Ne => decided(apart, false),
            ULt => decided(a.max < b.min, a.min >= b.max),
            ULe => decided(a.max <= b.min, a.min > b.max),
            Select => b.either(c),
            ZeroExtend => a,
            Truncate => range(wide(a.min), wide(a.max), a.zeros),
            _ => Self::any(ty),
        };
        Self::any(ty).both(facts)
    }
}
