//! Turns an argument into the bytes of a uniform.

use super::args::Given;
use super::signature::Name;
use crate::error::ensure;
use crate::{Arg, Error, Layout, Result, Scalar, bf16, f16};

/// `to` has the size of `name`.
#[inline]
pub(super) fn write(name: &Name, arg: &Arg, to: &mut [u8]) -> Result<()> {
    let Name { text, layout, scalar: wanted, .. } = name;
    let (suits, scalar, bytes) = match &arg.0 {
        Given::Inline(scalar, size, bytes) => {
            (*wanted == Some(*scalar), Some(*scalar), &bytes[..*size as usize])
        }
        Given::Bytes(scalar, bytes) => {
            (wanted.zip(*scalar).is_none_or(|(wanted, scalar)| wanted == scalar), *scalar, *bytes)
        }
        Given::Text(numbers) => return parse(name, numbers, to),
        number => {
            let bits = match (number, &**layout) {
                (Given::Integer(value), Layout::Scalar(scalar)) => integer(*scalar, *value),
                (Given::Float(value), Layout::Scalar(scalar)) => float(*scalar, *value),
                _ => None,
            };
            let bits = bits.ok_or_else(|| match number {
                Given::Integer(value) => cannot_hold(name, value),
                Given::Float(value) => cannot_hold(name, format_args!("{value:?}")),
                _ => cannot_hold(name, "a buffer here"),
            })?;
            to.copy_from_slice(&bits.to_le_bytes()[..to.len()]);
            return Ok(());
        }
    };
    ensure!(
        suits && bytes.len() == to.len(),
        "`{text}` is {layout} ({} bytes), but its argument is {}",
        to.len(),
        match scalar.map(|scalar| (scalar, bytes.len() / scalar.size() as usize)) {
            Some((scalar, 1)) => scalar.to_string(),
            Some((scalar, count)) => format!("[{scalar}; {count}]"),
            None => format!("{} bytes", bytes.len()),
        }
    );
    to.copy_from_slice(bytes);
    Ok(())
}

#[cold]
fn cannot_hold(name: &Name, value: impl std::fmt::Display) -> Error {
    Error::Call(format!("`{}` is {}, which cannot hold {value}", name.text, name.layout))
}

fn integer(scalar: Scalar, value: i128) -> Option<u64> {
    if scalar.is_float() {
        return float(scalar, value as f64);
    }
    let count = 1i128 << (scalar.size() * 8);
    let lowest = if scalar.is_signed() { -count / 2 } else { 0 };
    (lowest..lowest + count).contains(&value).then_some(value as u64)
}

/// `None` for an integer type, and for a finite value that would round to infinity.
fn float(scalar: Scalar, value: f64) -> Option<u64> {
    let (bits, finite) = match scalar {
        Scalar::F16 => Some(f16::from_f64(value)).map(|x| (x.to_bits().into(), x.is_finite())),
        Scalar::Bf16 => Some(bf16::from_f64(value)).map(|x| (x.to_bits().into(), x.is_finite())),
        Scalar::F32 => Some(((value as f32).to_bits().into(), (value as f32).is_finite())),
        Scalar::F64 => Some((value.to_bits(), value.is_finite())),
        _ => None,
    }?;
    (finite == value.is_finite()).then_some(bits)
}

fn parse_scalar(scalar: Scalar, text: &str) -> Option<u64> {
    match (scalar, text.strip_prefix("0x")) {
        (_, Some(digits)) => integer(scalar, i128::from_str_radix(digits, 16).ok()?),
        // Going through f64 would round twice.
        (Scalar::F32, _) => float(scalar, text.parse().ok()?)
            .and(text.parse::<f32>().ok())
            .map(|x| x.to_bits().into()),
        _ if scalar.is_float() => float(scalar, text.parse().ok()?),
        _ => integer(scalar, text.parse().ok()?),
    }
}

fn parse(name: &Name, numbers: &str, to: &mut [u8]) -> Result<()> {
    let mut places = Vec::new();
    name.layout.for_each_scalar(0, &mut |offset, scalar| places.push((offset as usize, scalar)));
    let (wanted, count) = (places.len(), numbers.split(',').count());
    let Name { text, layout, .. } = name;
    ensure!(count == wanted, "`{text}` is {layout} and takes {wanted} numbers, not {count}");
    for ((offset, scalar), number) in places.into_iter().zip(numbers.split(',').map(str::trim)) {
        let bits = parse_scalar(scalar, number);
        let bits = bits.ok_or_else(|| cannot_hold(name, format_args!("`{number}`")))?;
        let size = scalar.size() as usize;
        to[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    Ok(())
}
