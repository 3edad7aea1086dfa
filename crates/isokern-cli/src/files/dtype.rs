//! NumPy's element types.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use isokern::Scalar;

use super::literal::Literal;

/// NumPy has no bfloat16 of its own; the ml_dtypes package saves its one as two opaque bytes.
const SCALARS: [(Scalar, &str, &str); 12] = [
    (Scalar::I8, "i1", "int8"),
    (Scalar::U8, "u1", "uint8"),
    (Scalar::I16, "i2", "int16"),
    (Scalar::U16, "u2", "uint16"),
    (Scalar::I32, "i4", "int32"),
    (Scalar::U32, "u4", "uint32"),
    (Scalar::I64, "i8", "int64"),
    (Scalar::U64, "u8", "uint64"),
    (Scalar::F16, "f2", "float16"),
    (Scalar::Bf16, "V2", "bfloat16"),
    (Scalar::F32, "f4", "float32"),
    (Scalar::F64, "f8", "float64"),
];

/// The largest structured element.
const LARGEST: usize = 1 << 26;

/// The type of a file's elements.
#[derive(Clone, Debug)]
pub struct Dtype {
    /// As a header spells it.
    pub(super) descr: Literal,
    pub(super) size: usize,
    /// The offset and size of each big-endian number in an element.
    swapped: Vec<(usize, usize)>,
}

impl From<Scalar> for Dtype {
    fn from(scalar: Scalar) -> Self {
        let code = SCALARS.iter().find(|row| row.0 == scalar).map_or("u4", |row| row.1);
        let order = if scalar.size() == 1 { '|' } else { '<' };
        let descr = Literal::Text(format!("{order}{code}"));
        Self { descr, size: scalar.size() as usize, swapped: Vec::new() }
    }
}

impl Dtype {
    /// NumPy's `bool`, which is one byte.
    pub fn truth() -> Self {
        Self { descr: Literal::Text("|b1".into()), size: 1, swapped: Vec::new() }
    }

    pub fn is_truth(&self) -> bool {
        matches!(&self.descr, Literal::Text(text) if text.ends_with("b1"))
    }

    pub(super) fn parse(descr: &Literal) -> Result<Self> {
        let mut dtype = Self { descr: descr.clone(), size: 0, swapped: Vec::new() };
        dtype.append(descr, 1)?;
        ensure!(dtype.size > 0, "the elements of dtype {descr} are empty");
        Ok(dtype)
    }

    /// Lays out `count` more values of a plain or structured type.
    fn append(&mut self, descr: &Literal, count: usize) -> Result<()> {
        let unknown = || format!("{descr} is not a dtype");
        let (start, first_swap) = (self.size, self.swapped.len());
        if let Literal::Text(text) = descr {
            let code = text.trim_start_matches(['<', '>', '|', '=']);
            ensure!(!code.starts_with('O'), "it holds pickled Python objects, not numbers");
            let digits = code.get(1..).and_then(|rest| rest.split('[').next()?.parse::<u32>().ok());
            let digits = digits.with_context(unknown)? as usize;
            let (size, number) = match code.as_bytes()[0] {
                b'b' | b'i' | b'u' | b'f' | b'm' | b'M' => (digits, digits),
                b'c' => (digits, digits / 2),
                b'U' => (digits * 4, 4),
                b'S' | b'V' => (digits, 1),
                _ => bail!(unknown()),
            };
            self.size += size;
            if text.starts_with('>') && number > 1 && size <= LARGEST {
                self.swapped.extend((0..size / number).map(|k| (start + k * number, number)));
            }
        } else {
            for field in descr.items().with_context(unknown)? {
                match field.items().with_context(unknown)? {
                    [_name, descr] => self.append(descr, 1)?,
                    [_name, descr, shape] => {
                        let shape = shape.counts().with_context(unknown)?;
                        self.append(descr, shape.into_iter().fold(1, usize::saturating_mul))?;
                    }
                    _ => bail!(unknown()),
                }
            }
        }
        let one = self.size - start;
        self.size = start.saturating_add(one.saturating_mul(count));
        ensure!(self.size <= LARGEST, "an element has {} bytes; the limit is {LARGEST}", self.size);
        for (offset, size) in self.swapped.split_off(first_swap) {
            self.swapped.extend((0..count).map(|k| (offset + k * one, size)));
        }
        Ok(())
    }

    fn row(&self) -> Option<(Scalar, &str, &str)> {
        let Literal::Text(text) = &self.descr else { return None };
        SCALARS.into_iter().find(|row| row.1 == text.trim_start_matches(['<', '>', '|', '=']))
    }

    /// The scalar type of kernels that this is, if it is one.
    pub fn scalar(&self) -> Option<Scalar> {
        self.row().map(|row| row.0)
    }

    /// Turns whole elements from the file's byte order to the device's, or back.
    pub(super) fn swap(&self, bytes: &mut [u8]) {
        fn map<const N: usize>(bytes: &mut [u8], swap: impl Fn([u8; N]) -> [u8; N]) {
            bytes.as_chunks_mut().0.iter_mut().for_each(|number| *number = swap(*number));
        }
        match (self.size, &self.swapped[..]) {
            (_, []) => {}
            (2, [(0, 2)]) => map(bytes, |it| u16::from_be_bytes(it).to_le_bytes()),
            (4, [(0, 4)]) => map(bytes, |it| u32::from_be_bytes(it).to_le_bytes()),
            (8, [(0, 8)]) => map(bytes, |it| u64::from_be_bytes(it).to_le_bytes()),
            (size, numbers) => {
                for element in bytes.chunks_exact_mut(size) {
                    numbers.iter().for_each(|&(at, size)| element[at..at + size].reverse());
                }
            }
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.row(), &self.descr) {
            (Some((scalar, _, name)), _) => write!(f, "{name} ({scalar})"),
            (None, Literal::Text(code)) => match code.get(1..) {
                Some("b1") => f.write_str("bool"),
                Some("c8") => f.write_str("complex64"),
                Some("c16") => f.write_str("complex128"),
                _ => write!(f, "dtype {}", self.descr),
            },
            (None, _) => f.write_str("a structured dtype"),
        }
    }
}
