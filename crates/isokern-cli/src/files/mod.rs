//! Arrays in files, and their way to and from a device.
//!
//! Data moves in pieces, so the host never holds a second copy of a large buffer.

mod dtype;
mod literal;
mod npy;
pub mod obj;
mod picture;
mod staged;

use std::fs::File;
use std::io::{Cursor, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use isokern::{Device, DynBuffer, Scalar};

pub use dtype::Dtype;
pub use staged::Staged;

/// Large enough to hide the cost of a transfer, and small enough to stay in the processor's cache.
const PIECE_BYTES: usize = 4 << 20;

/// The most bytes of WGSL that are read. The compiler's own limit is lower.
const LONGEST_TEXT: u64 = 1 << 28;

/// What a file's name says that it holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npy,
    Bin,
    Png,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let formats = [("npy", Self::Npy), ("bin", Self::Bin), ("png", Self::Png)];
        let extension = path.extension()?;
        formats.into_iter().find(|(name, _)| extension.eq_ignore_ascii_case(name)).map(|it| it.1)
    }
}

/// Reads a source file.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST_TEXT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LONGEST_TEXT, "it is longer than {LONGEST_TEXT} bytes");
    String::from_utf8(bytes).context("WGSL must be saved as UTF-8")
}

/// A buffer, with the dtype and shape that it has in a file.
#[derive(Clone)]
pub struct Array {
    /// Of the dtype's scalar, or of bytes where the dtype is not one. In C order, little-endian.
    pub buffer: DynBuffer,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    /// Whether the buffer has a fourth scalar after each three of the array, as `vec3` needs.
    pub padded: bool,
}

/// A file whose header has been read.
pub struct Input {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub format: Format,
    fortran_order: bool,
    size: usize,
    name: String,
    data: Box<dyn Read>,
}

impl Input {
    /// Opens a .npy file, or a .bin file of this scalar type.
    pub fn open(path: &Path, raw: Scalar) -> Result<Self> {
        Self::read_start(path, raw).with_context(|| format!("cannot read {}", path.display()))
    }

    fn read_start(path: &Path, raw: Scalar) -> Result<Self> {
        let mut file = File::open(path)?;
        let Some(format @ (Format::Npy | Format::Bin)) = Format::of(path) else {
            bail!("its name must end in .npy, or in .bin for raw bytes");
        };
        let header = (format == Format::Npy).then(|| npy::read_header(&mut file)).transpose()?;
        let (data, size): (Box<dyn Read>, _) = if file.metadata()?.is_file() {
            let size = file.metadata()?.len().saturating_sub(file.stream_position()?);
            (Box::new(file), usize::try_from(size)?)
        } else {
            // A pipe has no length until it has been read.
            let mut bytes = Vec::new();
            let size = file.read_to_end(&mut bytes)?;
            (Box::new(Cursor::new(bytes)), size)
        };
        let npy::Header { dtype, shape, fortran_order } = match header {
            Some(header) => header,
            None => {
                let width = raw.size() as usize;
                ensure!(size % width == 0, "its {size} bytes are not a whole number of {raw}");
                npy::Header { dtype: raw.into(), shape: vec![size / width], fortran_order: false }
            }
        };
        let needed = shape.iter().try_fold(dtype.size, |bytes, &count| bytes.checked_mul(count));
        let needed = needed.with_context(|| format!("its shape {shape:?} is too large"))?;
        ensure!(
            needed <= size,
            "it is truncated: shape {shape:?} of {dtype} needs {needed} bytes, and it has {size}"
        );
        let name = path.display().to_string();
        let fortran_order = fortran_order && shape.len() > 1 && needed > 0;
        Ok(Self { dtype, shape, format, fortran_order, size: needed, name, data })
    }

    /// Moves the data to a device; see [`Array::padded`].
    pub fn upload(mut self, device: &Device, padded: bool) -> Result<Array> {
        let buffer =
            self.fill(device, padded).with_context(|| format!("cannot read {}", self.name))?;
        Ok(Array { buffer, dtype: self.dtype, shape: self.shape, padded })
    }

    fn fill(&mut self, device: &Device, padded: bool) -> Result<DynBuffer> {
        let width = self.dtype.size;
        let (row, padded_row) = if padded { (3 * width, 4 * width) } else { (width, width) };
        let scalar = self.dtype.scalar().unwrap_or(Scalar::U8);
        let buffer =
            device.zeros_dyn(scalar, self.size / row * padded_row / scalar.size() as usize)?;
        if self.fortran_order {
            let (mut from, mut to) = (zeroed(self.size)?, zeroed(self.size)?);
            self.data.read_exact(&mut from)?;
            npy::to_c_order(&from, &mut to, &self.shape, width);
            self.data = Box::new(Cursor::new(to));
        }
        let mut piece = Vec::new();
        for mut view in pieces(&buffer, padded_row)? {
            let rows = view.size_bytes() / padded_row;
            piece.resize(view.size_bytes(), 0);
            self.data.read_exact(&mut piece[..rows * row])?;
            self.dtype.swap(&mut piece[..rows * row]);
            if padded {
                for k in (0..rows).rev() {
                    piece.copy_within(k * row..(k + 1) * row, k * padded_row);
                    piece[k * padded_row..][row..padded_row].fill(0);
                }
            }
            view.write_bytes(&piece)?;
        }
        Ok(buffer)
    }
}

fn zeroed(size: usize) -> Result<Vec<u8>> {
    let bytes = isokern::bytemuck::try_zeroed_vec(size);
    bytes.ok().with_context(|| format!("the host has no memory for {size} bytes"))
}

/// Cuts a buffer into views of bytes, each a multiple of `unit` but for the last.
fn pieces(buffer: &DynBuffer, unit: usize) -> Result<Vec<DynBuffer>> {
    let (bytes, size) = (buffer.cast_to(Scalar::U8)?, buffer.size_bytes());
    let step = PIECE_BYTES.next_multiple_of(unit);
    (0..size).step_by(step).map(|start| Ok(bytes.view(start..size.min(start + step))?)).collect()
}

/// Downloads a buffer in pieces, each a multiple of `unit` bytes but for the last.
pub fn for_each_piece(
    buffer: &DynBuffer,
    unit: usize,
    mut visit: impl FnMut(&mut [u8]) -> Result<()>,
) -> Result<()> {
    let mut piece = Vec::new();
    for view in pieces(buffer, unit)? {
        piece.resize(view.size_bytes(), 0);
        view.read_bytes(&mut piece)?;
        visit(&mut piece)?;
    }
    Ok(())
}

impl Array {
    /// A buffer as an array of its own scalar type.
    pub fn new(buffer: DynBuffer, shape: Vec<usize>) -> Self {
        Self { dtype: buffer.scalar().unwrap_or(Scalar::U8).into(), buffer, shape, padded: false }
    }

    /// Visits the array's elements in pieces of whole `unit`s of them, without padding.
    fn for_each_piece(
        &self,
        unit: usize,
        mut visit: impl FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let width = self.dtype.size;
        if !self.padded {
            return for_each_piece(&self.buffer, unit * width, visit);
        }
        for_each_piece(&self.buffer, unit * 4 * width, |piece| {
            let rows = piece.len() / (4 * width);
            (0..rows)
                .for_each(|k| piece.copy_within(4 * k * width..(4 * k + 3) * width, 3 * k * width));
            visit(&mut piece[..3 * rows * width])
        })
    }

    /// Checks, before any work is done, that the array can be saved under this name.
    pub fn check_format(&self, path: &Path) -> Result<()> {
        let fits = match Format::of(path) {
            Some(Format::Png) => picture::Picture::of(self).map(drop),
            Some(_) => Ok(()),
            None => Err(anyhow::anyhow!("its name must end in .npy, .bin or .png")),
        };
        fits.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Writes the array to a file that has yet to take its name.
    pub fn write(&self, file: &mut Staged) -> Result<()> {
        self.check_format(file.path())?;
        let written = match Format::of(file.path()) {
            Some(Format::Png) => picture::Picture::of(self)?.write(file),
            Some(Format::Npy) => npy::write_header(file, &self.dtype, &self.shape).and_then(|()| {
                self.for_each_piece(1, |piece| {
                    self.dtype.swap(piece);
                    Ok(file.write_all(piece)?)
                })
            }),
            _ => for_each_piece(&self.buffer, 1, |piece| Ok(file.write_all(piece)?)),
        };
        written.with_context(|| format!("cannot write {}", file.path().display()))
    }
}
