//! A short fingerprint of results, for comparing devices.

use std::fmt;

use anyhow::Result;
use isokern::{DynBuffer, Layout, Scalar};
use xxhash_rust::xxh3::Xxh3Default;

use crate::files::for_each_piece;

/// The 128-bit XXH3 of some bytes.
#[derive(Default)]
pub struct Digest(Xxh3Default);

impl Digest {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// Adds a binding's bytes. A NaN counts as all ones, since its sign and payload may differ
    /// between devices.
    pub fn add_binding(&mut self, layout: &Layout, buffer: &DynBuffer) -> Result<()> {
        let (head, stride) = layout.runtime_array().unwrap_or((layout.size(), 1));
        let mut element = layout;
        while let Some(field) = element.fields().last() {
            element = &field.layout;
        }
        let element = match element {
            Layout::Array { element, len: None, .. } => Some(element),
            _ => None,
        };
        let head = (head as usize).min(buffer.size_bytes());
        let bytes = buffer.cast_to(Scalar::U8)?;
        for_each_piece(&bytes.view(..head)?, head.max(1), |piece| {
            one_nan(layout, piece);
            self.add(piece);
            Ok(())
        })?;
        for_each_piece(&bytes.view(head..)?, stride as usize, |piece| {
            if let Some(element) = element {
                one_nan_in_each(element, stride, piece);
            }
            self.add(piece);
            Ok(())
        })
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0.digest128())
    }
}

/// Gives every NaN the same bits, in a value of this type that `bytes` starts with.
fn one_nan(layout: &Layout, bytes: &mut [u8]) {
    let size = bytes.len().min(layout.size() as usize);
    match (layout.scalar(), layout.elements()) {
        (Some(scalar), _) => one_nan_in_scalars(scalar, &mut bytes[..size]),
        (None, Some((element, stride, _))) => one_nan_in_each(element, stride, &mut bytes[..size]),
        (None, None) => {
            for field in layout.fields() {
                one_nan(&field.layout, &mut bytes[size.min(field.offset as usize)..size]);
            }
        }
    }
}

fn one_nan_in_each(element: &Layout, stride: u32, bytes: &mut [u8]) {
    match element.scalar() {
        Some(scalar) => one_nan_in_scalars(scalar, bytes),
        None => bytes.chunks_mut(stride as usize).for_each(|bytes| one_nan(element, bytes)),
    }
}

fn one_nan_in_scalars(scalar: Scalar, bytes: &mut [u8]) {
    fn replace<const N: usize>(bytes: &mut [u8], is_nan: impl Fn([u8; N]) -> bool) {
        for value in bytes.as_chunks_mut().0 {
            *value = if is_nan(*value) { [0xff; N] } else { *value };
        }
    }
    match scalar {
        Scalar::F16 => replace(bytes, |bits| isokern::f16::from_le_bytes(bits).is_nan()),
        Scalar::Bf16 => replace(bytes, |bits| isokern::bf16::from_le_bytes(bits).is_nan()),
        Scalar::F32 => replace(bytes, |bits| f32::from_le_bytes(bits).is_nan()),
        Scalar::F64 => replace(bytes, |bits| f64::from_le_bytes(bits).is_nan()),
        _ => {}
    }
}
