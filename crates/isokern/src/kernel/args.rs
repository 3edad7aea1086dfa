//! The arguments of a launch.

use crate::device::queue::Use;
use crate::{Buffer, DynBuffer, Element, Scalar, bf16, f16};

/// Arguments by name, as [`args!`](crate::args) makes them. A field of a uniform is `name.field`.
pub type Args<'a> = [(&'a str, Arg<'a>)];

/// The arguments of a launch, by their names in WGSL.
///
/// | Binding | Argument |
/// |---|---|
/// | `var<storage>` | `&buffer` |
/// | `var<storage, read_write>` | `&mut buffer`, or [`overwrite(&mut buffer)`](crate::overwrite) |
/// | `var<uniform>`, `var<immediate>` | `2.0f32`, `[1u32, 2]`, a `usize`, `&a_struct`, `&slice` or `&buffer` |
/// | a field of those | `params.radius: 3u32` |
///
/// Bindings that the entry point does not use, and fields that start with `_`, may be left out.
#[macro_export]
macro_rules! args {
    ($($name:ident $(. $field:ident)* : $value:expr),* $(,)?) => {
        &[$((
            concat!(stringify!($name) $(, ".", stringify!($field))*),
            $crate::Arg::from($value),
        )),*]
    };
}

/// One argument. [`args!`](crate::args) converts to it.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a>(pub(super) Given<'a>);

#[derive(Clone, Copy, Debug)]
pub(super) enum Given<'a> {
    /// With what the launch may do to it.
    Buffer(&'a DynBuffer, Use),
    Scene(&'a DynBuffer),
    /// A scalar or vector: its type, its size and its bytes.
    Inline(Scalar, u8, [u8; 32]),
    Bytes(Option<Scalar>, &'a [u8]),
    Integer(i128),
    Float(f64),
    Text(&'a str),
}

/// An output that the launch writes in full and never reads, so that a new buffer need not be
/// zeroed first. An element that it does not write has any value.
pub fn overwrite<'a>(buffer: impl Into<Arg<'a>>) -> Arg<'a> {
    match buffer.into() {
        Arg(Given::Buffer(buffer, Use::Write)) => Arg(Given::Buffer(buffer, Use::Overwrite)),
        other => other,
    }
}

impl<'a> Arg<'a> {
    /// A buffer that is read or written as its binding says, for callers that cannot know which.
    pub fn shared(buffer: &'a DynBuffer) -> Self {
        Self(Given::Buffer(buffer, Use::Write))
    }

    /// The buffer that holds an `acceleration_structure`, which kernels read without checks.
    #[cfg_attr(not(feature = "ray"), expect(dead_code))]
    pub(crate) fn scene(buffer: &'a DynBuffer) -> Self {
        Self(Given::Scene(buffer))
    }

    /// A number for a uniform of any scalar type that holds it.
    pub fn integer(value: i128) -> Self {
        Self(Given::Integer(value))
    }

    /// A number for a uniform of any floating-point type, rounded to it.
    pub fn float(value: f64) -> Self {
        Self(Given::Float(value))
    }

    /// A uniform's scalars in order, separated by commas, to be parsed as their types.
    pub fn text(text: &'a str) -> Self {
        Self(Given::Text(text))
    }

    /// A uniform of any type, as WGSL lays it out.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(Given::Bytes(None, bytes))
    }

    /// A scalar, from the low bits.
    pub fn bits(scalar: Scalar, bits: u64) -> Self {
        Self::inline(scalar, &bits.to_le_bytes()[..scalar.size() as usize])
    }

    #[inline]
    fn inline(scalar: Scalar, value: &[u8]) -> Self {
        let mut bytes = [0; 32];
        bytes[..value.len()].copy_from_slice(value);
        Self(Given::Inline(scalar, value.len() as u8, bytes))
    }
}

impl<'a> From<&'a DynBuffer> for Arg<'a> {
    fn from(buffer: &'a DynBuffer) -> Self {
        Self(Given::Buffer(buffer, Use::Read))
    }
}

impl<'a> From<&'a mut DynBuffer> for Arg<'a> {
    fn from(buffer: &'a mut DynBuffer) -> Self {
        Self::shared(buffer)
    }
}

impl<'a, T> From<&'a Buffer<T>> for Arg<'a> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::from(&buffer.untyped)
    }
}

impl<'a, T> From<&'a mut Buffer<T>> for Arg<'a> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self::shared(buffer)
    }
}

impl<'a, T: Element> From<&'a T> for Arg<'a> {
    fn from(value: &'a T) -> Self {
        Self(Given::Bytes(T::SCALAR, bytemuck::bytes_of(value)))
    }
}

impl<'a, T: Element> From<&'a [T]> for Arg<'a> {
    fn from(values: &'a [T]) -> Self {
        Self(Given::Bytes(T::SCALAR, bytemuck::cast_slice(values)))
    }
}

impl From<usize> for Arg<'_> {
    fn from(value: usize) -> Self {
        Self::integer(value as i128)
    }
}

macro_rules! by_value {
    ($($scalar:ty),*) => {$(
        by_value!(@ $scalar, [$scalar; 2], [$scalar; 3], [$scalar; 4]);
    )*};
    (@ $($ty:ty),*) => {$(
        impl From<$ty> for Arg<'_> {
            #[inline]
            fn from(value: $ty) -> Self {
                Self::inline(const { <$ty>::SCALAR.unwrap() }, bytemuck::bytes_of(&value))
            }
        }
    )*};
}

by_value!(i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64);
