//! NumPy's .npy format, versions 1 to 3.

use std::io::{Read, Write};

use anyhow::{Context, Result, bail, ensure};

use super::Dtype;
use super::literal::Literal;

const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: usize = 1 << 20;
/// As in NumPy.
const MOST_AXES: usize = 64;

pub struct Header {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
}

fn take(file: &mut impl Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_header(file: &mut impl Read) -> Result<Header> {
    let start = take(file, MAGIC.len())?;
    ensure!(!start.is_empty(), "it is empty");
    ensure!(!start.starts_with(b"PK"), "it is a .npz archive, not a .npy file; unzip it first");
    ensure!(MAGIC.starts_with(&start), "it does not start as a .npy file does");
    let mut part = |count| {
        let bytes = take(file, count)?;
        ensure!(bytes.len() == count, "it is truncated inside its header");
        Ok(bytes)
    };
    let version = part(2)?;
    let length = match version[..] {
        [1, 0] => part(2)?,
        [2 | 3, 0] => part(4)?,
        _ => bail!("it has .npy version {}.{}; the newest known is 3.0", version[0], version[1]),
    };
    let length = length.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    ensure!(
        length <= LONGEST_HEADER,
        "its header has {length} bytes; the limit is {LONGEST_HEADER}"
    );
    let text = match version[0] {
        3 => String::from_utf8(part(length)?).context("its header is not UTF-8")?,
        _ => part(length)?.into_iter().map(char::from).collect(),
    };
    let header = Literal::parse(&text).context("its header is not a valid Python dictionary")?;
    let entry = |key| header.get(key).with_context(|| format!("its header has no '{key}'"));
    let shape = entry("shape")?.counts().context("its shape is not a tuple of counts")?;
    ensure!(shape.len() <= MOST_AXES, "it has {} axes; the limit is {MOST_AXES}", shape.len());
    let fortran_order = match entry("fortran_order")? {
        Literal::Word(word) if word == "True" || word == "False" => word == "True",
        other => bail!("its 'fortran_order' is {other}, not True or False"),
    };
    Ok(Header { dtype: Dtype::parse(entry("descr")?)?, shape, fortran_order })
}

/// Writes the header of an array in C order.
pub fn write_header(file: &mut impl Write, dtype: &Dtype, shape: &[usize]) -> Result<()> {
    let shape: String = shape.iter().map(|count| format!("{count}, ")).collect();
    let text =
        format!("{{'descr': {}, 'fortran_order': False, 'shape': ({shape}), }}", dtype.descr);
    let (version, width) = if text.is_ascii() && text.len() < 65_000 { (1, 2) } else { (3, 4) };
    let before = MAGIC.len() + 2 + width;
    let length = (before + text.len() + 1).next_multiple_of(64) - before;
    let padding = " ".repeat(length - text.len() - 1) + "\n";
    let length = &length.to_le_bytes()[..width];
    Ok(file
        .write_all(&[MAGIC, &[version, 0], length, text.as_bytes(), padding.as_bytes()].concat())?)
}

/// Copies elements of `size` bytes from Fortran order to C order.
pub fn to_c_order(from: &[u8], to: &mut [u8], shape: &[usize], size: usize) {
    let mut axes: Vec<_> = shape.iter().map(|&count| Axis { count, from: 0, to: 0 }).collect();
    axes.iter_mut().fold(size, |stride, axis| {
        axis.from = stride;
        stride * axis.count
    });
    axes.iter_mut().rfold(size, |stride, axis| {
        axis.to = stride;
        stride * axis.count
    });
    axes.retain(|axis| axis.count != 1);
    copy_block(from, to, &mut axes, size);
}

/// The length of an axis, and the bytes between neighbours along it on each side.
#[derive(Clone, Copy)]
struct Axis {
    count: usize,
    from: usize,
    to: usize,
}

/// Halves the longest axis until a block fits in the processor's cache on both sides.
fn copy_block(from: &[u8], to: &mut [u8], axes: &mut [Axis], size: usize) {
    let small = axes.iter().map(|axis| axis.count).product::<usize>() <= 1024;
    let Some(longest) = (0..axes.len()).max_by_key(|&k| axes[k].count).filter(|_| !small) else {
        return copy_rows(from, to, axes, size);
    };
    let whole = axes[longest];
    let half = whole.count / 2;
    axes[longest].count = half;
    copy_block(from, to, axes, size);
    axes[longest].count = whole.count - half;
    copy_block(&from[half * whole.from..], &mut to[half * whole.to..], axes, size);
    axes[longest] = whole;
}

fn copy_rows(from: &[u8], to: &mut [u8], axes: &[Axis], size: usize) {
    #[inline(always)]
    fn copy_row(from: &[u8], to: &mut [u8], axis: Axis, size: usize) {
        for k in 0..axis.count {
            to[k * axis.to..][..size].copy_from_slice(&from[k * axis.from..][..size]);
        }
    }
    match (axes, size) {
        ([], _) => to[..size].copy_from_slice(&from[..size]),
        // A size that is a constant turns each copy into one move.
        (&[axis], 1) => copy_row(from, to, axis, 1),
        (&[axis], 2) => copy_row(from, to, axis, 2),
        (&[axis], 4) => copy_row(from, to, axis, 4),
        (&[axis], 8) => copy_row(from, to, axis, 8),
        ([axis, rest @ ..], _) => {
            (0..axis.count).for_each(|k| {
                copy_rows(&from[k * axis.from..], &mut to[k * axis.to..], rest, size)
            });
        }
    }
}
