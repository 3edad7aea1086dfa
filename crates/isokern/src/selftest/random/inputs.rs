//! The contents of a random program's bindings, and the comparison of its results.

use fastrand::Rng;

use crate::compiler::ir::Type;
use crate::{Layout, Scalar};

/// The bits of a value: mostly ordinary, and often one at which arithmetic goes wrong.
pub fn interesting(rng: &mut Rng, scalar: Scalar, subnormals: bool) -> u64 {
    if scalar == Scalar::Bf16 {
        return interesting(rng, Scalar::F32, subnormals) >> 16;
    }
    let (ty, bits) = (Type::of(scalar), scalar.size() * 8);
    let sign = 1 << (bits - 1);
    let value = match (scalar.is_float(), rng.u8(..16)) {
        (_, 0) => rng.u64(..),
        (true, 1) => {
            let edges = [0.0, f64::INFINITY, f64::NAN, 0.5, 2.5, 2f64.powi(31), 2f64.powi(24)];
            ty.round(edges[rng.u8(..7) as usize]) | (rng.u64(..) & sign)
        }
        (true, 2) if subnormals => rng.u64(..1000),
        (true, 2..=6) => ty.round(rng.i32(-8..=8).into()),
        (true, _) => ty.round((rng.f64() - 0.5) * 20.0),
        (false, 1..=2) => rng.u64(..),
        (false, 3) => sign - rng.u64(..2),
        (false, 4..=5) => rng.u64(..4).wrapping_neg(),
        (false, 6) => (1 << rng.u32(..bits)) - rng.u64(..2),
        (false, 7..=9) => rng.u64(..200),
        (false, _) => rng.u64(..8),
    };
    value & (u64::MAX >> (64 - bits))
}

/// Calls `visit` on each scalar of a binding whose runtime array has `length` elements.
fn for_each_scalar(layout: &Layout, length: usize, mut visit: impl FnMut(usize, Scalar)) {
    let mut visit = |offset: u32, scalar| visit(offset as usize, scalar);
    layout.for_each_scalar(0, &mut visit);
    let tail = layout.fields().last().map_or(layout, |field| &field.layout);
    if let (Some((start, stride)), Some((element, ..))) = (layout.runtime_array(), tail.elements())
    {
        (0..length as u32).for_each(|at| element.for_each_scalar(start + at * stride, &mut visit));
    }
}

pub fn contents(rng: &mut Rng, layout: &Layout, length: usize, subnormals: bool) -> Vec<u8> {
    let size = layout.runtime_array().map_or(layout.size() as usize, |(start, stride)| {
        start as usize + length * stride as usize
    });
    let mut bytes = vec![0; size];
    for_each_scalar(layout, length, |offset, scalar| {
        let (bits, size) = (interesting(rng, scalar, subnormals), scalar.size() as usize);
        bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
    });
    bytes
}

/// The first scalar in which two results differ, in words. All NaNs are alike.
pub fn difference(layout: &Layout, length: usize, got: &[u8], expected: &[u8]) -> Option<String> {
    let mut first = None;
    for_each_scalar(layout, length, |offset, scalar| {
        let [got, expected] = [got, expected].map(|bytes| {
            let bytes = &bytes[offset..offset + scalar.size() as usize];
            bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        });
        let is_nan = |bits: u64| {
            let bits = if scalar == Scalar::Bf16 { bits << 16 } else { bits };
            scalar.is_float() && Type::of(scalar.widened()).to_f64(bits).is_nan()
        };
        if first.is_none() && got != expected && !(is_nan(got) && is_nan(expected)) {
            first = Some(format!("the {scalar} at byte {offset} is {got:#x}, not {expected:#x}"));
        }
    });
    first
}
