//! The reductions of an [`Expr`], with their Rust types.

use super::{ExactSum, Reduction, Scope};
use crate::array::{Expr, Formula, Item, Number};
use crate::{Buffer, Result};

impl<T: Item> Expr<T> {
    fn reduce<U: Number>(&self, reduction: Reduction) -> Result<U> {
        self.as_dyn()?.reduce(&reduction)?.get()
    }

    /// The sum, which is 0 if there are no elements.
    ///
    /// That of `f32`, `f16` or `bf16` is exact, and rounded once to `f32`. That of `f64` is
    /// compensated, in a fixed order. Integers and `bool`s widen to 64 bits, and wrap there.
    pub fn sum(&self) -> Result<<T::Stored as Number>::Sum> {
        self.reduce(Reduction::Sum)
    }

    /// The mean, which is NaN if there are no elements. It is exact where the sum is.
    pub fn mean(&self) -> Result<<T::Stored as Number>::Mean> {
        self.reduce(Reduction::Mean)
    }

    /// Whether any element is true, or not zero.
    pub fn any(&self) -> Result<bool> {
        Ok(self.as_dyn()?.reduce(&Reduction::Any)?.bits() != 0)
    }

    /// Whether every element is true, or not zero.
    pub fn all(&self) -> Result<bool> {
        Ok(self.as_dyn()?.reduce(&Reduction::All)?.bits() != 0)
    }

    /// The position of the first element that is the [least](Expr::min).
    pub fn argmin(&self) -> Result<usize> {
        Ok(self.reduce::<u64>(Reduction::ArgMin)? as usize)
    }

    /// The position of the first element that is the [greatest](Expr::max).
    pub fn argmax(&self) -> Result<usize> {
        Ok(self.reduce::<u64>(Reduction::ArgMax)? as usize)
    }

    /// Reductions of all the elements to a buffer of one, with no wait.
    pub fn on_device(&self) -> Along<T> {
        Along { expr: self.clone(), scope: Scope::Whole }
    }

    /// Reductions along an axis of a row-major matrix, with no wait. As in NumPy, axis 0 gives a
    /// value for each column, and axis 1 for each row.
    pub fn along(&self, shape: [usize; 2], axis: usize) -> Along<T> {
        Along { expr: self.clone(), scope: Scope::Axis { shape, axis } }
    }
}

impl<T: Number> Expr<T> {
    /// The least element, of which there must be one. NaN is ignored unless all are NaN, and -0 is
    /// below +0.
    pub fn min(&self) -> Result<T> {
        self.reduce(Reduction::Min)
    }

    /// The greatest element, by the rules of [`Expr::min`].
    pub fn max(&self) -> Result<T> {
        self.reduce(Reduction::Max)
    }

    /// The [sum](Expr::sum) of products, each of which is computed in the sum's type.
    pub fn dot(&self, other: impl Into<Self>) -> Result<T::Sum> {
        self.as_dyn()?.wide_product(other.into().as_dyn()?)?.reduce(&Reduction::Sum)?.get()
    }

    /// Reduces with an operator, given as a WGSL expression of `a` and `b`. It must be commutative
    /// and, but for rounding, associative. The order is the same on every device.
    ///
    /// ```
    /// # let device = isokern::Device::best()?;
    /// assert_eq!(device.upload(&[2u32, 3, 7])?.expr().fold(1, "a * b")?, 42);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn fold(&self, identity: T, operator: impl Into<Formula>) -> Result<T> {
        self.reduce(Reduction::Fold(identity.into(), operator.into()))
    }
}

impl<T: Number<Sum = f32>> Expr<T> {
    /// The sum before it is rounded, to merge with others.
    pub fn exact_sum(&self) -> Result<ExactSum> {
        self.as_dyn()?.exact_sum()
    }
}

/// Reductions whose results stay on the device, from [`Expr::on_device`] or [`Expr::along`].
#[derive(Clone, Debug)]
#[must_use = "nothing runs until a reduction is chosen"]
pub struct Along<T> {
    expr: Expr<T>,
    scope: Scope,
}

macro_rules! reductions {
    ($bound:ident: $($name:ident $reduction:ident $result:ty;)*) => {
        impl<T: $bound> Along<T> {$(
            #[doc = concat!("See [`Expr::", stringify!($name), "`].")]
            pub fn $name(&self) -> Result<Buffer<$result>> {
                self.expr.as_dyn()?.reduce_on_device(&Reduction::$reduction, self.scope)?.typed()
            }
        )*}
    };
}

reductions! { Item:
    sum Sum <T::Stored as Number>::Sum;
    mean Mean <T::Stored as Number>::Mean;
    any Any u8;
    all All u8;
    argmin ArgMin u64;
    argmax ArgMax u64;
}

reductions! { Number:
    min Min T;
    max Max T;
}

impl<T: Number> Along<T> {
    /// See [`Expr::dot`].
    pub fn dot(&self, other: impl Into<Expr<T>>) -> Result<Buffer<T::Sum>> {
        let products = self.expr.as_dyn()?.wide_product(other.into().as_dyn()?)?;
        products.reduce_on_device(&Reduction::Sum, self.scope)?.typed()
    }

    /// See [`Expr::fold`].
    pub fn fold(&self, identity: T, operator: impl Into<Formula>) -> Result<Buffer<T>> {
        let reduction = Reduction::Fold(identity.into(), operator.into());
        self.expr.as_dyn()?.reduce_on_device(&reduction, self.scope)?.typed()
    }
}
