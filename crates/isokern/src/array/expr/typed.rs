//! Expressions of a Rust type, with Rust's operators.

use std::fmt;
use std::marker::PhantomData;
use std::ops;

use super::{DynExpr, Formula, Op};
use crate::array::{Number, Value};
use crate::{Buffer, Math, Result, Scalar, bf16, f16};

/// What an expression can give: a [`Number`] or a `bool`.
pub trait Item: Copy + Into<Value> {
    /// Its type in WGSL.
    const ITEM: Scalar;
    /// How a buffer holds it: a `bool` as a `u8` that is 0 or 1.
    type Stored: Number;
}

impl<T: Number> Item for T {
    const ITEM: Scalar = T::TYPE;
    type Stored = T;
}

impl Item for bool {
    const ITEM: Scalar = Scalar::Bool;
    type Stored = u8;
}

/// A floating-point [`Number`].
pub trait Float: Number {}

impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}

/// A computation on each element of some buffers, which runs as one kernel when it is
/// [evaluated](Expr::eval) or reduced. Any mistake in it is reported then.
///
/// An operand is an expression, a `&Buffer` or a scalar of the same type. Integers wrap.
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr<T> {
    untyped: Result<DynExpr>,
    item: PhantomData<T>,
}

impl<T: Number> Buffer<T> {
    /// An expression for each of its elements, which are read when it is evaluated.
    pub fn expr(&self) -> Expr<T> {
        Expr::wrap(self.dyn_expr())
    }

    /// An expression that has its one element for every element, without a trip to the host.
    pub fn broadcast(&self) -> Expr<T> {
        Expr::wrap(DynExpr::broadcast(self))
    }
}

impl<T: Item> Expr<T> {
    pub(in crate::array) fn wrap(untyped: Result<DynExpr>) -> Self {
        Self { untyped, item: PhantomData }
    }

    fn apply<U: Item, const N: usize>(&self, op: Op, others: [Expr<T>; N]) -> Expr<U> {
        let operands = [self].into_iter().chain(&others).map(Expr::as_dyn);
        let operands: Result<smallvec::SmallVec<[_; 3]>> = operands.collect();
        Expr::wrap(operands.and_then(|operands| DynExpr::apply(op, &operands)))
    }

    /// A WGSL expression over named inputs of one type. [`DynExpr::wgsl`] takes several types.
    ///
    /// ```
    /// # use isokern::array::Expr;
    /// # let device = isokern::Device::best()?;
    /// let (x, y) = (device.upload(&[3.0f32])?, device.upload(&[4.0f32])?);
    /// let norm = Expr::<f32>::wgsl("length(vec2(x, y))", [("x", x.expr()), ("y", y.expr())]);
    /// assert_eq!(norm.eval()?.to_vec()?, [5.0]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn wgsl<'a>(
        formula: impl Into<Formula>,
        inputs: impl IntoIterator<Item = (&'a str, Expr<impl Item>)>,
    ) -> Self {
        let inputs = inputs.into_iter().map(|(name, input)| Ok((name, input.untyped?)));
        Self::wrap(inputs.collect::<Result<Vec<_>>>().and_then(|inputs| {
            let inputs: Vec<_> = inputs.iter().map(|(name, input)| (*name, input)).collect();
            DynExpr::wgsl(formula, &inputs, Some(T::ITEM))
        }))
    }

    /// The same expression with its type known only at run time, or the mistake in it.
    pub fn as_dyn(&self) -> Result<&DynExpr> {
        self.untyped.as_ref().map_err(Clone::clone)
    }

    /// Converts as WGSL does: an integer wraps, a float rounds to nearest, and a float that becomes
    /// an integer is truncated and saturates. Anything but zero becomes `true`.
    pub fn cast<U: Item>(&self) -> Expr<U> {
        Expr::wrap(self.as_dyn().and_then(|untyped| untyped.cast(U::ITEM)))
    }

    /// Chooses the arithmetic of the whole kernel that this becomes part of.
    pub fn math(self, math: Math) -> Self {
        Self::wrap(self.untyped.map(|untyped| untyped.math(math)))
    }

    /// Queues the computation, into a new buffer.
    pub fn eval(&self) -> Result<Buffer<T::Stored>> {
        self.as_dyn()?.eval()?.typed()
    }

    /// Queues the computation, into a buffer that the expression may read too.
    pub fn eval_into(&self, output: &mut Buffer<T::Stored>) -> Result<()> {
        self.as_dyn()?.eval_into(&mut (**output).clone())
    }
}

impl Expr<bool> {
    /// `yes` where this is true, and `no` elsewhere.
    pub fn select<T: Item>(&self, yes: impl Into<Expr<T>>, no: impl Into<Expr<T>>) -> Expr<T> {
        let (yes, no) = (yes.into(), no.into());
        let select = || DynExpr::apply(Op::Select, &[self.as_dyn()?, yes.as_dyn()?, no.as_dyn()?]);
        Expr::wrap(select())
    }
}

impl DynExpr {
    /// The same expression with its type, which must be this one.
    pub fn typed<T: Item>(&self) -> Result<Expr<T>> {
        crate::error::ensure!(self.scalar() == T::ITEM, "{self:?} does not give {}", T::ITEM);
        Ok(Expr::wrap(Ok(self.clone())))
    }
}

macro_rules! methods {
    ($bound:ident -> $result:ty: $($doc:literal $name:ident($($other:ident),*) $op:ident;)*) => {
        impl<T: $bound> Expr<T> {$(
            #[doc = $doc]
            pub fn $name(&self $(, $other: impl Into<Self>)*) -> Expr<$result> {
                self.apply(Op::$op, [$($other.into()),*])
            }
        )*}
    };
}

methods! { Item -> bool:
    "`self == other`" eq(other) Eq;
    "`self != other`" ne(other) Ne;
}

methods! { Number -> bool:
    "`self < other`" lt(other) Lt;
    "`self <= other`" le(other) Le;
    "`self > other`" gt(other) Gt;
    "`self >= other`" ge(other) Ge;
}

methods! { Number -> T:
    "The absolute value." abs() Abs;
    "The lesser of each pair. One NaN is ignored." minimum(other) Min;
    "The greater of each pair. One NaN is ignored." maximum(other) Max;
    "The nearest value from `low` to `high`." clamp(low, high) Clamp;
}

methods! { Float -> bool:
    "Whether it is NaN." is_nan() IsNan;
}

methods! { Float -> T:
    "`self * factor + term`, rounded once." mul_add(factor, term) MulAdd;
    "The square root." sqrt() Sqrt;
    "Rounds down." floor() Floor;
    "Rounds up." ceil() Ceil;
    "Rounds towards zero." trunc() Trunc;
    "Rounds to the nearest integer, and ties to the even one." round_ties_even() RoundTiesEven;
    "e to this power." exp() Exp;
    "2 to this power." exp2() Exp2;
    "The natural logarithm." ln() Ln;
    "The logarithm to base 2." log2() Log2;
    "This to a power." pow(exponent) Pow;
    "The sine." sin() Sin;
    "The cosine." cos() Cos;
    "The tangent." tan() Tan;
    "The arcsine." asin() Asin;
    "The arccosine." acos() Acos;
    "The arctangent." atan() Atan;
    "The angle of the point whose y is `self`." atan2(x) Atan2;
    "The hyperbolic sine." sinh() Sinh;
    "The hyperbolic cosine." cosh() Cosh;
    "The hyperbolic tangent." tanh() Tanh;
    "The inverse hyperbolic sine." asinh() Asinh;
    "The inverse hyperbolic cosine." acosh() Acosh;
    "The inverse hyperbolic tangent." atanh() Atanh;
}

/// An expression has each operator that its type has.
macro_rules! operators {
    ($($operator:ident $method:ident $op:ident: $($left:ty)*;)*) => {$(
        operators!(@ $operator $method $op Expr<T>);
        operators!(@ $operator $method $op &Expr<T>);
        $(
            operators!(@ $operator $method $op $left, Expr<$left>);
            operators!(@ $operator $method $op $left, &Expr<$left>);
        )*
    )*};
    (@ $operator:ident $method:ident $op:ident $left:ty) => {
        impl<T: Item + ops::$operator, Right: Into<Expr<T>>> ops::$operator<Right> for $left {
            type Output = Expr<T>;

            fn $method(self, right: Right) -> Expr<T> {
                self.apply(Op::$op, [right.into()])
            }
        }
    };
    (@ $operator:ident $method:ident $op:ident $left:ty, $right:ty) => {
        impl ops::$operator<$right> for $left {
            type Output = Expr<$left>;

            fn $method(self, right: $right) -> Expr<$left> {
                Expr::<$left>::from(self).apply(Op::$op, [right.into()])
            }
        }
    };
}

operators! {
    Add add Add: i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64;
    Sub sub Sub: i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64;
    Mul mul Mul: i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64;
    Div div Div: i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64;
    Rem rem Rem: ;
    BitAnd bitand And: ;
    BitOr bitor Or: ;
    BitXor bitxor Xor: ;
    Shl shl Shl: ;
    Shr shr Shr: ;
}

macro_rules! unary_operators {
    ($($operator:ident $method:ident $operand:ty;)*) => {$(
        impl<T: Item + ops::$operator> ops::$operator for $operand {
            type Output = Expr<T>;

            fn $method(self) -> Expr<T> {
                self.apply(Op::$operator, [])
            }
        }
    )*};
}

unary_operators! { Neg neg Expr<T>; Neg neg &Expr<T>; Not not Expr<T>; Not not &Expr<T>; }

impl<T: Item> From<T> for Expr<T> {
    fn from(value: T) -> Self {
        Self::wrap(Ok(DynExpr::constant(value)))
    }
}

impl<T: Number> From<&Buffer<T>> for Expr<T> {
    fn from(buffer: &Buffer<T>) -> Self {
        buffer.expr()
    }
}

impl<T: Item> From<&Self> for Expr<T> {
    fn from(expr: &Self) -> Self {
        expr.clone()
    }
}

impl<T> fmt::Debug for Expr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}
