//! A buffer with a shape, and copies between devices.

use isokern::array::DynExpr;
use isokern::{Device, DynBuffer, Scalar};
use smallvec::SmallVec;

use crate::dtype::{name, stored};
use crate::error::{Error, Result, ensure};

pub type Shape = SmallVec<[usize; 4]>;

/// Elements in row-major order, with no gaps.
#[derive(Clone)]
pub struct Array {
    pub buffer: DynBuffer,
    pub shape: Shape,
    /// The buffer's type, or [`Scalar::Bool`] for bytes that are truth values.
    pub scalar: Scalar,
    pub writable: bool,
}

/// The number of elements.
pub fn count(shape: &[usize]) -> Result<usize> {
    // Even an empty array must have strides that fit.
    let bound =
        shape.iter().try_fold(8isize, |n, &side| n.checked_mul(side.max(1).try_into().ok()?));
    ensure!(bound.is_some(), "the shape {} is too large", show(shape));
    Ok(shape.iter().product())
}

/// A shape as Python writes it.
pub fn show(shape: &[impl ToString]) -> String {
    let sides: Vec<_> = shape.iter().map(ToString::to_string).collect();
    format!("({}{})", sides.join(", "), if sides.len() == 1 { "," } else { "" })
}

impl Array {
    pub fn new(buffer: DynBuffer, shape: &[usize], scalar: Scalar) -> Self {
        Self { buffer, shape: shape.into(), scalar, writable: true }
    }

    pub fn zeros(device: &Device, shape: &[usize], scalar: Scalar) -> Result<Self> {
        Ok(Self::new(device.zeros_dyn(stored(scalar), count(shape)?)?, shape, scalar))
    }

    pub fn evaluate(expr: &DynExpr, shape: &[usize]) -> Result<Self> {
        Ok(Self::new(expr.eval()?, shape, expr.scalar()))
    }

    /// New elements with this shape and type.
    pub fn like(&self, buffer: DynBuffer) -> Self {
        Self::new(buffer, &self.shape, self.scalar)
    }

    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    pub fn expr(&self) -> Result<DynExpr> {
        Ok(self.buffer.dyn_expr()?.cast(self.scalar)?)
    }

    pub fn cast(&self, scalar: Scalar) -> Result<Self> {
        Self::evaluate(&self.expr()?.cast(scalar)?, &self.shape)
    }

    /// A copy in memory of its own.
    pub fn copy_to(&self, device: &Device) -> Result<Self> {
        let copy = Self::zeros(device, &self.shape, self.scalar)?;
        copy.assign(self)?;
        Ok(copy)
    }

    /// Refuses to take the elements of an array of this shape and type, unless it can.
    pub fn ensure_takes(&self, shape: &[usize], scalar: Scalar) -> Result<()> {
        self.ensure_writable("the destination")?;
        ensure!(
            *self.shape == *shape && self.scalar == scalar,
            "cannot write {} of shape {} to {} of shape {}",
            name(scalar),
            show(shape),
            name(self.scalar),
            show(&self.shape)
        );
        Ok(())
    }

    pub fn ensure_writable(&self, what: &str) -> Result<()> {
        ensure!(
            self.writable,
            "{what} is written, so it must be a writable array, aligned and in native byte order"
        );
        Ok(())
    }

    /// Copies the elements of an array on any device.
    pub fn assign(&self, source: &Self) -> Result<()> {
        self.ensure_takes(&source.shape, source.scalar)?;
        let (mut to, from) = (self.buffer.clone(), &source.buffer);
        let bytes = |buffer: &DynBuffer| buffer.cast_to(Scalar::U8)?.typed::<u8>();
        let copied = if to.device() == from.device() {
            Some(to.copy_from(from))
        } else if from.device().capabilities().host_memory {
            bytes(from)?.with_host(|bytes| to.write_bytes(bytes))?
        } else if to.device().capabilities().host_memory {
            bytes(&to)?.with_host_mut(|bytes| from.read_bytes(bytes))?
        } else {
            Some(to.write_bytes(&from.to_bytes()?))
        };
        Ok(copied.ok_or_else(|| Error::call("a recording cannot copy between devices"))??)
    }
}
