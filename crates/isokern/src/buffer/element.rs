//! The Rust types that buffers hold.

use bytemuck::Pod;

use crate::{Scalar, bf16, f16};

/// A type that a buffer can hold, or a uniform can be given as.
///
/// A struct needs only an empty `impl`. Its fields must lie where WGSL puts them; launches check
/// its size.
///
/// ```
/// #[repr(C)]
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// struct Particle { position: [f32; 3], mass: f32 }
///
/// impl isokern::Element for Particle {}
/// ```
pub trait Element: Pod + Send + Sync {
    /// The one scalar type that it consists of, unless it is a struct.
    const SCALAR: Option<Scalar> = None;
}

impl<T: Element, const N: usize> Element for [T; N] {
    const SCALAR: Option<Scalar> = T::SCALAR;
}

macro_rules! scalars {
    ($($rust:ty => $wgsl:ident),*) => {$(
        impl Element for $rust {
            const SCALAR: Option<Scalar> = Some(Scalar::$wgsl);
        }
    )*};
}

scalars!(
    i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64,
    f16 => F16, bf16 => Bf16, f32 => F32, f64 => F64
);
