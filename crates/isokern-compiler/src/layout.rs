//! Types as they lie in memory.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A scalar type in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are WGSL's")]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Scalar {
    /// Every scalar type.
    pub const ALL: [Self; 13] = {
        use Scalar::*;
        [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, Bf16, F32, F64]
    };

    /// The name in WGSL.
    pub const fn name(self) -> &'static str {
        const NAMES: [&str; 13] = [
            "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32",
            "f64",
        ];
        NAMES[self as usize]
    }

    /// The size in bytes, which is also the alignment. A `bool` is a 32-bit 0 or 1.
    pub const fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::Bool | Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The type that a kernel computes with: narrow storage widens to 32 bits.
    pub const fn widened(self) -> Self {
        match self {
            Self::I8 => Self::I32,
            Self::U8 => Self::U32,
            Self::Bf16 => Self::F32,
            other => other,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// The name in WGSL.
    pub name: String,
    /// Bytes from the start of the struct.
    pub offset: u32,
    /// The member's type.
    pub layout: Arc<Layout>,
}

/// A type with its sizes and offsets, by WGSL's rules.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are WGSL's")]
pub enum Layout {
    Scalar(Scalar),
    Atomic(Scalar),
    Vector {
        scalar: Scalar,
        len: u32,
    },
    /// `count` columns, each a [`Layout::Vector`].
    Matrix {
        column: Arc<Layout>,
        count: u32,
    },
    /// `len` is `None` for an array whose length is set by the buffer.
    Array {
        element: Arc<Layout>,
        len: Option<u32>,
        stride: u32,
    },
    /// `size` leaves out an array at the end whose length is set by the buffer.
    Struct {
        name: String,
        fields: Vec<Field>,
        size: u32,
    },
}

impl Layout {
    /// The size in bytes, without the elements of an array whose length is set by the buffer.
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => scalar.size(),
            Self::Vector { scalar, len } => scalar.size() * len,
            Self::Matrix { column, count } => column.align() * count,
            Self::Array { len, stride, .. } => len.unwrap_or(0) * stride,
            Self::Struct { size, .. } => *size,
        }
    }

    /// The alignment in bytes that compiled code relies on. `@align` moves offsets only.
    pub fn align(&self) -> u32 {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => scalar.size(),
            Self::Vector { scalar, len } => scalar.size() * len.next_power_of_two(),
            Self::Matrix { column: inner, .. } | Self::Array { element: inner, .. } => {
                inner.align()
            }
            Self::Struct { fields, .. } => {
                fields.iter().map(|field| field.layout.align()).max().unwrap_or(1)
            }
        }
    }

    /// The offset and stride of the array whose length is set by the buffer, if there is one.
    pub fn runtime_array(&self) -> Option<(u32, u32)> {
        match self {
            Self::Array { len: None, stride, .. } => Some((0, *stride)),
            Self::Struct { fields, .. } => {
                let last = fields.last()?;
                last.layout.runtime_array().map(|(offset, stride)| (last.offset + offset, stride))
            }
            _ => None,
        }
    }

    /// The one scalar type of everything here, unless a struct is involved.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) | Self::Vector { scalar, .. } => {
                Some(*scalar)
            }
            Self::Matrix { column: inner, .. } | Self::Array { element: inner, .. } => {
                inner.scalar()
            }
            Self::Struct { .. } => None,
        }
    }

    /// For a vector, matrix or array: the element, the bytes between two, and how many there are.
    pub fn elements(&self) -> Option<(&Layout, u32, Option<u32>)> {
        static SCALARS: [Layout; 13] = {
            let mut all = [const { Layout::Scalar(Scalar::Bool) }; 13];
            let mut i = 0;
            while i < all.len() {
                std::mem::forget(std::mem::replace(&mut all[i], Layout::Scalar(Scalar::ALL[i])));
                i += 1;
            }
            all
        };
        match self {
            Self::Vector { scalar, len } => {
                Some((&SCALARS[*scalar as usize], scalar.size(), Some(*len)))
            }
            Self::Matrix { column, count } => Some((column, column.align(), Some(*count))),
            Self::Array { element, len, stride } => Some((element, *stride, *len)),
            _ => None,
        }
    }

    /// The members of a struct; nothing for any other type.
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Struct { fields, .. } => fields,
            _ => &[],
        }
    }

    /// Calls `visit` with the offset and type of each scalar of the fixed-size part, in order.
    pub fn for_each_scalar(&self, base: u32, visit: &mut impl FnMut(u32, Scalar)) {
        if let Self::Scalar(scalar) | Self::Atomic(scalar) = self {
            visit(base, *scalar);
        } else if let Some((element, stride, len)) = self.elements() {
            (0..len.unwrap_or(0)).for_each(|i| element.for_each_scalar(base + i * stride, visit));
        }
        for field in self.fields() {
            field.layout.for_each_scalar(base + field.offset, visit);
        }
    }

    /// How many scalars the fixed-size part has.
    pub fn scalar_count(&self) -> u32 {
        match (self, self.elements()) {
            (_, Some((element, _, len))) => element.scalar_count() * len.unwrap_or(0),
            (Self::Struct { fields, .. }, _) => {
                fields.iter().map(|field| field.layout.scalar_count()).sum()
            }
            _ => 1,
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Atomic(scalar) => write!(f, "atomic<{scalar}>"),
            Self::Vector { scalar, len } => write!(f, "vec{len}<{scalar}>"),
            Self::Matrix { column, count } => {
                let scalar = column.scalar().ok_or(fmt::Error)?;
                write!(f, "mat{count}x{}<{scalar}>", column.scalar_count())
            }
            Self::Array { element, len: Some(len), .. } => write!(f, "array<{element}, {len}>"),
            Self::Array { element, .. } => write!(f, "array<{element}>"),
            Self::Struct { name, .. } => f.write_str(name),
        }
    }
}
