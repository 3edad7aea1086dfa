//! Arrays as PNG pictures.

use std::io::{BufWriter, Write};

use anyhow::{Context, Result, bail};
use isokern::{Scalar, bf16, f16};
use png::{BitDepth, ColorType};

use super::Array;

pub struct Picture<'a> {
    array: &'a Array,
    scalar: Scalar,
    size: [u32; 2],
    colour: ColorType,
}

impl<'a> Picture<'a> {
    pub fn of(array: &'a Array) -> Result<Self> {
        let Array { dtype, shape, .. } = array;
        let usable =
            |it: &Scalar| it.is_float() || [Scalar::U8, Scalar::U16, Scalar::U32].contains(it);
        let scalar = dtype.scalar().filter(usable).with_context(|| {
            format!("a picture needs floats, u8, u16 or pixels packed in u32, not {dtype}")
        })?;
        let (height, width, colour) = match (scalar, &shape[..]) {
            (Scalar::U32, &[h, w] | &[h, w, 1]) => (h, w, ColorType::Rgba),
            (Scalar::U32, _) => bail!("packed pixels need the shape HxW, not {shape:?}"),
            (_, &[h, w] | &[h, w, 1]) => (h, w, ColorType::Grayscale),
            (_, &[h, w, 2]) => (h, w, ColorType::GrayscaleAlpha),
            (_, &[h, w, 3]) => (h, w, ColorType::Rgb),
            (_, &[h, w, 4]) => (h, w, ColorType::Rgba),
            _ => bail!("a picture needs the shape HxW, with up to 4 channels, not {shape:?}"),
        };
        let side = |count: usize| {
            let fits = i32::try_from(count).ok().filter(|&count| count > 0);
            fits.with_context(|| format!("a side of a picture must be 1 to 2^31 - 1, not {count}"))
        };
        Ok(Self { array, scalar, size: [side(width)? as u32, side(height)? as u32], colour })
    }

    pub fn write(&self, file: &mut impl Write) -> Result<()> {
        let mut file = BufWriter::new(file);
        let mut encoder = png::Encoder::new(&mut file, self.size[0], self.size[1]);
        encoder.set_color(self.colour);
        encoder.set_depth(if self.scalar == Scalar::U16 {
            BitDepth::Sixteen
        } else {
            BitDepth::Eight
        });
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        let mut samples = Vec::new();
        self.array.for_each_piece(1, |piece| {
            samples.try_reserve(piece.len())?;
            match self.scalar {
                Scalar::F16 => samples.extend(levels(piece, |it| f16::from_le_bytes(it).into())),
                Scalar::Bf16 => samples.extend(levels(piece, |it| bf16::from_le_bytes(it).into())),
                Scalar::F32 => samples.extend(levels(piece, f32::from_le_bytes)),
                Scalar::F64 => samples.extend(levels(piece, |it| f64::from_le_bytes(it) as f32)),
                Scalar::U16 => {
                    samples.extend(piece.as_chunks().0.iter().flat_map(|&[a, b]| [b, a]))
                }
                _ => samples.extend_from_slice(piece),
            }
            Ok(())
        })?;
        writer.write_image_data(&samples)?;
        writer.finish()?;
        Ok(file.flush()?)
    }
}

/// Maps 0 to 1 onto 0 to 255. The cast clamps, and makes NaN black.
fn levels<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f32) -> impl Iterator<Item = u8> {
    bytes.as_chunks().0.iter().map(move |&bytes| (read(bytes) * 255.0 + 0.5) as u8)
}
