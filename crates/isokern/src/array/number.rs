//! The numbers that arrays hold, with their type known when compiling or only when running.

use std::fmt;

use crate::error::ensure;
use crate::{Arg, Element, Result, Scalar, bf16, f16};

/// An integer of 8 to 64 bits, [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
pub trait Number: Element + fmt::Debug + PartialOrd + Into<Value> {
    /// Its type in WGSL.
    const TYPE: Scalar;
    /// The type of a sum: `i64`, `u64`, `f32` or `f64`.
    type Sum: Number;
    /// The type of a mean: `f64` for integers, else that of a sum.
    type Mean: Number;
}

macro_rules! numbers {
    ($($rust:ty: $sum:ty, $mean:ty;)*) => {$(
        impl Number for $rust {
            const TYPE: Scalar = <$rust>::SCALAR.unwrap();
            type Sum = $sum;
            type Mean = $mean;
        }

        impl From<$rust> for Value {
            fn from(number: $rust) -> Self {
                let mut bytes = [0; 8];
                bytes[..size_of::<$rust>()].copy_from_slice(&number.to_le_bytes());
                Self::from_bits(<$rust>::TYPE, u64::from_le_bytes(bytes))
            }
        }
    )*};
}

numbers! {
    i8: i64, f64; i16: i64, f64; i32: i64, f64; i64: i64, f64;
    u8: u64, f64; u16: u64, f64; u32: u64, f64; u64: u64, f64;
    f16: f32, f32; bf16: f32, f32; f32: f32, f32; f64: f64, f64;
}

/// A [`Number`] or a `bool` whose type is known only at run time. Equality compares the bits.
///
/// A float displays as an `f64` does, so that it parses back exactly as that or as its own type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    scalar: Scalar,
    bits: u64,
}

impl Value {
    /// A value from as many of the low bits as its type has.
    pub fn from_bits(scalar: Scalar, bits: u64) -> Self {
        Self { scalar, bits: bits & u64::MAX >> (64 - 8 * scalar.size()) }
    }

    /// Its type.
    pub fn scalar(self) -> Scalar {
        self.scalar
    }

    /// Its bits, with zeros above them.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The number, if it has this type.
    pub fn get<T: Number>(self) -> Result<T> {
        ensure!(self.scalar == T::TYPE, "{self} has the type {}, not {}", self.scalar, T::TYPE);
        Ok(bytemuck::pod_read_unaligned(&self.bits.to_le_bytes()[..size_of::<T>()]))
    }

    /// The value of an integer or a `bool`.
    pub fn integer(self) -> Option<i128> {
        let spare = 64 - 8 * self.scalar.size();
        match self.scalar {
            float if float.is_float() => None,
            signed if signed.is_signed() => Some(((self.bits << spare) as i64 >> spare).into()),
            _ => Some(self.bits.into()),
        }
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self.scalar {
            Scalar::F16 => f16::from_bits(self.bits as u16).into(),
            Scalar::Bf16 => bf16::from_bits(self.bits as u16).into(),
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            Scalar::F64 => f64::from_bits(self.bits),
            _ => self.integer().unwrap_or_default() as f64,
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::from_bits(Scalar::Bool, truth.into())
    }
}

impl From<Value> for Arg<'_> {
    fn from(value: Value) -> Self {
        Self::bits(value.scalar, value.bits)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `Debug` writes an exponent where `Display` would write hundreds of zeros.
        match (self.scalar, self.integer()) {
            (Scalar::Bool, _) => write!(f, "{}", self.bits != 0),
            (_, Some(integer)) => write!(f, "{integer}"),
            _ => write!(f, "{:?}", self.to_f64()),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({})", self.scalar)
    }
}
