//! The numbers in a case: reading them, and comparing results with them.

use half::{bf16, f16};

use crate::Scalar;

/// One scalar of a binding.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub scalar: Scalar,
    /// `None` for padding, which goes in as zero and may come out as anything.
    pub bits: Option<u64>,
    pub line: u32,
}

/// The most values that one word of a case stands for.
const MOST_VALUES: u64 = 1 << 24;

pub(super) fn scalar_named(name: &str) -> Option<Scalar> {
    Scalar::ALL.into_iter().find(|scalar| scalar.name() == name)
}

/// Reads a number, `_`, a range `0..8` or a repetition `5*3`.
pub(super) fn parse(word: &str, scalar: Scalar) -> Option<Vec<Option<u64>>> {
    let count = |text: &str| text.parse().ok().filter(|&count: &u64| count <= MOST_VALUES);
    let one = |word: &str| if word == "_" { Some(None) } else { number(word, scalar).map(Some) };
    if let Some((start, end)) = word.split_once("..") {
        return (count(start)?..count(end)?).map(|n| one(&n.to_string())).collect();
    }
    let (word, times) = word.split_once('*').unwrap_or((word, "1"));
    Some(vec![one(word)?; count(times)? as usize])
}

fn number(word: &str, scalar: Scalar) -> Option<u64> {
    let mask = u64::MAX >> (64 - 8 * scalar.size());
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= mask);
    }
    Some(match scalar {
        Scalar::F16 => f16::from_f32(word.parse().ok()?).to_bits().into(),
        Scalar::Bf16 => bf16::from_f32(word.parse().ok()?).to_bits().into(),
        Scalar::F32 => word.parse::<f32>().ok()?.to_bits().into(),
        Scalar::F64 => word.parse::<f64>().ok()?.to_bits(),
        _ if scalar.is_signed() => {
            let bits = word.parse::<i64>().ok()? as u64 & mask;
            (signed(bits, scalar) == word.parse::<i64>().ok()?).then_some(bits)?
        }
        _ => word.parse().ok().filter(|&bits| bits <= mask)?,
    })
}

fn signed(bits: u64, scalar: Scalar) -> i64 {
    let unused = 64 - 8 * scalar.size();
    (bits << unused) as i64 >> unused
}

fn float(bits: u64, scalar: Scalar) -> Option<f64> {
    match scalar {
        Scalar::F16 => Some(f16::from_bits(bits as u16).into()),
        Scalar::Bf16 => Some(bf16::from_bits(bits as u16).into()),
        Scalar::F32 => Some(f32::from_bits(bits as u32).into()),
        Scalar::F64 => Some(f64::from_bits(bits)),
        _ => None,
    }
}

pub(super) fn to_bytes(values: &[Value]) -> Vec<u8> {
    let bytes = |value: &Value| {
        value.bits.unwrap_or(0).to_le_bytes().into_iter().take(value.scalar.size() as usize)
    };
    values.iter().flat_map(bytes).collect()
}

/// How far a float may be from the expected one.
#[derive(Clone, Copy)]
pub(super) enum Tolerance {
    Ulps(u64),
    /// About what WGSL allows its least accurate built-ins.
    Loose,
}

impl Tolerance {
    fn accepts(self, scalar: Scalar, got: u64, expected: u64) -> bool {
        let Some((a, b)) = float(got, scalar).zip(float(expected, scalar)) else {
            return got == expected;
        };
        if !a.is_finite() || !b.is_finite() {
            return a == b || a.is_nan() && b.is_nan();
        }
        match self {
            Self::Ulps(0) => got == expected,
            Self::Ulps(ulps) => a == b || got.abs_diff(expected) <= ulps,
            Self::Loose => {
                (a - b).abs() <= b.abs().max(1.0) * if scalar.size() == 2 { 2e-2 } else { 1e-3 }
            }
        }
    }
}

fn show(bits: u64, scalar: Scalar) -> String {
    match float(bits, scalar) {
        Some(float) if scalar == Scalar::F64 => format!("{float:?} ({bits:#x})"),
        Some(float) => format!("{:?} ({bits:#x})", float as f32),
        None if scalar.is_signed() => signed(bits, scalar).to_string(),
        None => bits.to_string(),
    }
}

/// Gives the bytes that the case has an opinion on, with one NaN for all, or the first mismatch
/// on each line.
pub(super) fn compare(
    expected: &[Value],
    mut bytes: &[u8],
    tolerance: Tolerance,
) -> Result<Vec<u8>, Vec<String>> {
    let (mut seen, mut wrong) = (Vec::new(), Vec::new());
    for values in expected.chunk_by(|a, b| a.line == b.line) {
        let mut first_wrong = None;
        for (index, &Value { scalar, bits, line }) in values.iter().enumerate() {
            let own = bytes.split_off(..scalar.size() as usize).unwrap_or_default();
            let got = own.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let Some(bits) = bits else { continue };
            if own.is_empty() || !tolerance.accepts(scalar, got, bits) {
                let (got, bits) = (show(got, scalar), show(bits, scalar));
                first_wrong
                    .get_or_insert(format!("line {line}: value {index} is {got}, not {bits}"));
            }
            let nan = float(got, scalar).is_some_and(f64::is_nan);
            seen.extend(own.iter().map(|&byte| if nan { 0xff } else { byte }));
        }
        wrong.extend(first_wrong);
    }
    if wrong.is_empty() { Ok(seen) } else { Err(wrong) }
}
