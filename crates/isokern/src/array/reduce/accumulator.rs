//! The exact sum as a value: one wide integer, which counts halves of the least subnormal.

use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

use crate::array::schedule::prefetch;
use crate::error::ensure;
use crate::{Error, Result};

/// Enough for 2^64 terms of any size, and a sign.
const LIMBS: usize = 6;
type Wide = [u64; LIMBS];

// As in `digits.wgsl`.
const SAW_CLEAR_SIGN: u8 = 1;
const SAW_INFINITY: u8 = 2;
const SAW_MINUS_INFINITY: u8 = 4;
const SAW_NAN: u8 = 8;

const INFINITY: u32 = 0x7f80_0000;
const VERSION: u8 = 1;

/// How far ahead of the terms that are being added their memory is asked for.
const PREFETCHED_BYTES: usize = 4096;

/// Terms are added this many at a time. In `f64` that is exact if their exponents are close enough.
const BLOCK: usize = 1024;
const PART_BITS: u32 = f64::MANTISSA_DIGITS - BLOCK.ilog2();
const WIDEST_EXACT_SPREAD: u32 = PART_BITS - f32::MANTISSA_DIGITS;

/// A sum of `f32` terms with no rounding at all. The same terms give the same value, and the same
/// [bytes](ExactSum::to_bytes), in any order and however they are split among devices or machines.
///
/// ```
/// use isokern::array::ExactSum;
///
/// let device = isokern::Device::best()?;
/// let here = device.upload(&[1e30f32, 1.0])?.expr().exact_sum()?;
/// let sent = ExactSum::from(&[-1e30f32][..]).to_bytes();
/// assert_eq!((here + ExactSum::from_bytes(&sent)?).value(), 1.0);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Vec<u8>", try_from = "Vec<u8>")]
pub struct ExactSum {
    /// In two's complement, lowest first. Zero once a term is not finite.
    limbs: Wide,
    count: u64,
    flags: u8,
}

impl ExactSum {
    /// The length of [`ExactSum::to_bytes`].
    pub const BYTES: usize = 2 + 8 + 8 * LIMBS;

    /// The sum of no terms.
    pub fn new() -> Self {
        Self::default()
    }

    /// From the words that `digits.wgsl` describes.
    pub(super) fn from_digits(digits: &[i32], flags: u8, count: u64) -> Self {
        let mut sum = Self { count, flags, ..Self::new() };
        for (place, &digit) in (0..).zip(digits) {
            sum.add_shifted(digit.into(), 16 * place);
        }
        sum.settled()
    }

    /// The number of terms.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The nearest `f32`, which is infinite if the sum is too large for one.
    ///
    /// As in IEEE 754, it is NaN if a term is or if infinities of both signs meet, and -0 only if
    /// every term is.
    pub fn value(&self) -> f32 {
        self.quotient(1)
    }

    /// The nearest `f32` to the mean, or NaN if there are no terms.
    pub fn mean(&self) -> f32 {
        if self.count == 0 { f32::NAN } else { self.quotient(self.count) }
    }

    /// The nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        self.special().map(f64::from).unwrap_or_else(|| {
            let (is_negative, magnitude) = self.sign_and_magnitude();
            let (leading, dropped) = leading_bits(&magnitude);
            let size = leading as f64 * f64::from_bits(u64::from(1023 - 150 + dropped) << 52);
            if is_negative { -size } else { size }
        })
    }

    /// A form that every later release reads: the version, 1; the flags; the count in 8 bytes; and
    /// the sum in units of 2^-150, as a signed integer of 48 bytes. Numbers are little-endian.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        bytes[..2].copy_from_slice(&[VERSION, self.flags]);
        for (to, word) in bytes[2..].chunks_mut(8).zip([self.count].iter().chain(&self.limbs)) {
            to.copy_from_slice(&word.to_le_bytes());
        }
        bytes
    }

    /// Reads what [`ExactSum::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (version, len) = (bytes.first().copied().unwrap_or(VERSION), bytes.len());
        ensure!(
            version == VERSION,
            "an exact sum has version {version}; this release reads {VERSION}"
        );
        ensure!(len == Self::BYTES, "an exact sum has {} bytes, not {len}", Self::BYTES);
        let word = |index: usize| u64::from_le_bytes(bytes[2..].as_chunks().0[index]);
        let sum =
            Self { flags: bytes[1], count: word(0), limbs: std::array::from_fn(|k| word(k + 1)) };
        let (leading, dropped) = leading_bits(&sum.sign_and_magnitude().1);
        let bits = u64::BITS - leading.leading_zeros() + dropped;
        let reachable = bits <= 278 + u64::BITS - sum.count.leading_zeros();
        ensure!(
            sum.flags <= SAW_NAN && sum == sum.settled() && reachable,
            "an exact sum is damaged"
        );
        Ok(sum)
    }

    fn add_shifted(&mut self, value: i64, shift: u32) {
        let (at, shifted) = (shift as usize / 64, i128::from(value) << (shift % 64));
        let limb =
            |k: usize| k.checked_sub(at).map_or(0, |k| (shifted >> (64 * k).min(127)) as u64);
        self.limbs = wide_sum(&self.limbs, &std::array::from_fn(limb), false);
    }

    /// Gives a sum that is not finite its one form.
    fn settled(self) -> Self {
        match self.flags & !SAW_CLEAR_SIGN {
            0 => self,
            flags @ (SAW_INFINITY | SAW_MINUS_INFINITY) => {
                Self { limbs: Wide::default(), flags, ..self }
            }
            _ => Self { limbs: Wide::default(), flags: SAW_NAN, ..self },
        }
    }

    fn special(&self) -> Option<f32> {
        match self.flags {
            SAW_INFINITY => Some(f32::INFINITY),
            SAW_MINUS_INFINITY => Some(f32::NEG_INFINITY),
            SAW_NAN => Some(f32::NAN),
            _ => None,
        }
    }

    fn sign_and_magnitude(&self) -> (bool, Wide) {
        if (self.limbs[LIMBS - 1] as i64) < 0 {
            (true, wide_sum(&self.limbs.map(|limb| !limb), &Wide::default(), true))
        } else {
            (self.flags == 0 && self.count > 0, self.limbs)
        }
    }

    fn quotient(&self, divisor: u64) -> f32 {
        if let Some(special) = self.special() {
            return special;
        }
        let (is_negative, mut magnitude) = self.sign_and_magnitude();
        let mut remainder = 0;
        for limb in magnitude.iter_mut().rev() {
            let dividend = remainder << 64 | u128::from(*limb);
            *limb = (dividend / u128::from(divisor)) as u64;
            remainder = dividend % u128::from(divisor);
        }
        // The unit is half a subnormal's last place, so there is always a bit to round by.
        let (leading, dropped) = leading_bits(&magnitude);
        let shift = (u64::BITS - leading.leading_zeros()).max(25) - 24;
        let mantissa = leading >> shift;
        let twice_rest = (leading - (mantissa << shift)) << 1 | u64::from(remainder != 0);
        let up = twice_rest + (mantissa & 1) > 1 << shift;
        let bits = (u64::from(shift + dropped - 1) << 23) + mantissa + u64::from(up);
        f32::from_bits(bits.min(INFINITY.into()) as u32 | u32::from(is_negative) << 31)
    }

    /// Adds up to [`BLOCK`] terms.
    #[inline(always)]
    fn add_block(&mut self, terms: &[f32]) {
        let ([sum], least, most) = survey(terms, |term| [term]);
        if self.flags & SAW_CLEAR_SIGN == 0 && terms.iter().any(|term| term.is_sign_positive()) {
            self.flags |= SAW_CLEAR_SIGN;
        }
        let (lowest, highest) = (least >> 24, most >> 24);
        // Subnormals go by their bits, in case this thread has been set to flush them.
        let spread = if lowest > 0 && highest < 255 { highest - lowest } else { u32::MAX };
        if spread <= WIDEST_EXACT_SPREAD {
            self.add_multiple(sum, lowest);
        } else if spread < WIDEST_EXACT_SPREAD + PART_BITS {
            // Adding and removing this leaves a multiple of the unit `middle`, and a small rest.
            let middle = lowest + PART_BITS - 1;
            let large = 1.5 * f64::from_bits(u64::from(1023 - 150 + 52 + middle) << 52);
            let ([high, low], ..) = survey(terms, |term| {
                let high = (term + large) - large;
                [high, term - high]
            });
            self.add_multiple(high, middle);
            self.add_multiple(low, lowest);
        } else if most > 0 {
            self.add_by_bits(terms, highest == 255);
        }
    }

    /// Adds a whole multiple of the last place of an `f32` with this biased exponent.
    fn add_multiple(&mut self, sum: f64, exponent: u32) {
        let per_unit = f64::from_bits(u64::from(1023 + 150 - exponent) << 52);
        self.add_shifted((sum * per_unit) as i64, exponent);
    }

    /// As `exact.wgsl` does it, with several sets of bins so that additions can overlap.
    fn add_by_bits(&mut self, terms: &[f32], has_special: bool) {
        let mut bins = [[0i64; 4]; 16];
        for (index, bits) in terms.iter().map(|term| term.to_bits()).enumerate() {
            let mantissa = (bits & 0x7f_ffff | 0x80_0000).min(bits << 1);
            let factor = (bits as i32 >> 31 | 1) << (bits >> 23 & 15);
            bins[bits as usize >> 27 & 15][index % 4] += i64::from(mantissa) * i64::from(factor);
        }
        for (bin, parts) in (0..).zip(bins).filter(|(_, parts)| *parts != [0; 4]) {
            self.add_shifted(parts.iter().sum(), 16 * bin);
        }
        for &term in terms.iter().take_while(|_| has_special) {
            self.flags |= match term {
                f32::INFINITY => SAW_INFINITY,
                f32::NEG_INFINITY => SAW_MINUS_INFINITY,
                _ if term.is_nan() => SAW_NAN,
                _ => 0,
            };
        }
    }
}

/// The sums of the parts that each term is cut into, and the least and the greatest magnitude that
/// is not zero, as bits without the sign. It is written for the compiler to vectorise.
#[inline(always)]
fn survey<const N: usize>(terms: &[f32], cut: impl Fn(f64) -> [f64; N]) -> ([f64; N], u32, u32) {
    const LANES: usize = 16;
    let (rows, rest) = terms.as_chunks::<LANES>();
    let mut last = [0.0; LANES];
    if !rest.is_empty() {
        last[..rest.len()].copy_from_slice(rest);
    }
    let (mut sums, mut least, mut most) = ([[0.0; LANES]; N], [u32::MAX; LANES], [0; LANES]);
    for rows in [rows, &[last][..rest.len().min(1)]] {
        for row in rows {
            prefetch(row, PREFETCHED_BYTES);
            for (lane, &term) in row.iter().enumerate() {
                sums.iter_mut().zip(cut(term.into())).for_each(|(sums, part)| sums[lane] += part);
                // Taking one leaves zeros out of the minimum.
                let size = term.to_bits() << 1;
                least[lane] = least[lane].min(size.wrapping_sub(1));
                most[lane] = most[lane].max(size);
            }
        }
    }
    let least = least.into_iter().fold(u32::MAX, u32::min).wrapping_add(1);
    (sums.map(|sums| sums.iter().sum()), least, most.into_iter().fold(0, u32::max))
}

fn wide_sum(a: &Wide, b: &Wide, mut carry: bool) -> Wide {
    std::array::from_fn(|k| {
        let sum;
        (sum, carry) = a[k].carrying_add(b[k], carry);
        sum
    })
}

/// The first 64 bits from the highest one, and how many follow. The last is set if any of those is.
fn leading_bits(magnitude: &Wide) -> (u64, u32) {
    let Some(top @ 1..) = magnitude.iter().rposition(|&limb| limb != 0) else {
        return (magnitude[0], 0);
    };
    let spare = magnitude[top].leading_zeros();
    let pair = (u128::from(magnitude[top]) << 64 | u128::from(magnitude[top - 1])) << spare;
    let inexact = pair as u64 != 0 || magnitude[..top - 1].iter().any(|&limb| limb != 0);
    ((pair >> 64) as u64 | u64::from(inexact), 64 * top as u32 - spare)
}

impl From<&[f32]> for ExactSum {
    /// Sums on this thread.
    fn from(terms: &[f32]) -> Self {
        #[inline(always)]
        fn sum(terms: &[f32]) -> ExactSum {
            let mut sum = ExactSum { count: terms.len() as u64, ..ExactSum::new() };
            for block in terms.chunks(BLOCK) {
                sum.add_block(block);
            }
            sum.settled()
        }
        macro_rules! with_feature {
            ($feature:tt) => {
                #[cfg(target_arch = "x86_64")]
                if is_x86_feature_detected!($feature) {
                    #[target_feature(enable = $feature)]
                    fn widely(terms: &[f32]) -> ExactSum {
                        sum(terms)
                    }
                    // SAFETY: the processor has the feature.
                    return unsafe { widely(terms) };
                }
            };
        }
        with_feature!("avx512f");
        with_feature!("avx2");
        sum(terms)
    }
}

impl Add for ExactSum {
    type Output = Self;

    /// Merges the terms of both.
    #[allow(clippy::suspicious_arithmetic_impl, reason = "flags merge as sets")]
    fn add(self, other: Self) -> Self {
        let (limbs, flags) = (wide_sum(&self.limbs, &other.limbs, false), self.flags | other.flags);
        Self { limbs, flags, count: self.count.saturating_add(other.count) }.settled()
    }
}

impl AddAssign for ExactSum {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for ExactSum {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::new(), Add::add)
    }
}

impl From<ExactSum> for Vec<u8> {
    fn from(sum: ExactSum) -> Self {
        sum.to_bytes().into()
    }
}

impl TryFrom<Vec<u8>> for ExactSum {
    type Error = Error;

    fn try_from(bytes: Vec<u8>) -> Result<Self> {
        Self::from_bytes(&bytes)
    }
}
