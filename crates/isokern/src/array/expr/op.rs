//! The element-wise operations: their names, the types that they take, and their WGSL.

use std::fmt;

use crate::error::ensure;
use crate::{Result, Scalar};

/// The types that an operation takes.
#[derive(Clone, Copy, PartialEq)]
enum Domain {
    Any,
    Numbers,
    Signed,
    Integers,
    /// Integers and truth values.
    Logic,
    Floats,
    /// The floats that the maths library covers.
    Maths,
}

macro_rules! operations {
    ($($op:ident $name:literal $domain:ident $wgsl:literal;)*) => {
        /// An element-wise operation, for [`DynExpr::apply`](super::DynExpr::apply). Each is the
        /// method or operator of [`Expr`](super::Expr) with the same name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $(#[doc = concat!("`", $wgsl, "`")] $op,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$op),*];

            const fn row(self) -> (&'static str, Domain, &'static str, usize) {
                match self {
                    $(Self::$op => ($name, Domain::$domain, $wgsl, const { arity($wgsl) }),)*
                }
            }
        }
    };
}

// The operands are A, B and C.
operations! {
    Add "add" Numbers "A + B";
    Sub "sub" Numbers "A - B";
    Mul "mul" Numbers "A * B";
    Div "div" Numbers "A / B";
    Rem "rem" Numbers "A % B";
    Neg "neg" Signed "-A";
    Abs "abs" Numbers "abs(A)";
    Min "minimum" Numbers "min(A, B)";
    Max "maximum" Numbers "max(A, B)";
    Clamp "clamp" Numbers "min(max(A, B), C)";
    And "and" Logic "A & B";
    Or "or" Logic "A | B";
    Xor "xor" Logic "A ^ B";
    Not "not" Logic "~A";
    Shl "shl" Integers "A << u32(B)";
    Shr "shr" Integers "A >> u32(B)";
    Eq "eq" Any "A == B";
    Ne "ne" Any "A != B";
    Lt "lt" Numbers "A < B";
    Le "le" Numbers "A <= B";
    Gt "gt" Numbers "A > B";
    Ge "ge" Numbers "A >= B";
    IsNan "is_nan" Floats "A != A";
    Select "select" Any "select(C, B, A)";
    MulAdd "mul_add" Floats "fma(A, B, C)";
    Sqrt "sqrt" Floats "sqrt(A)";
    Floor "floor" Floats "floor(A)";
    Ceil "ceil" Floats "ceil(A)";
    Trunc "trunc" Floats "trunc(A)";
    RoundTiesEven "round_ties_even" Floats "round(A)";
    Exp "exp" Maths "exp(A)";
    Exp2 "exp2" Maths "exp2(A)";
    Ln "ln" Maths "log(A)";
    Log2 "log2" Maths "log2(A)";
    Pow "pow" Maths "pow(A, B)";
    Sin "sin" Maths "sin(A)";
    Cos "cos" Maths "cos(A)";
    Tan "tan" Maths "tan(A)";
    Asin "asin" Maths "asin(A)";
    Acos "acos" Maths "acos(A)";
    Atan "atan" Maths "atan(A)";
    Atan2 "atan2" Maths "atan2(A, B)";
    Sinh "sinh" Maths "sinh(A)";
    Cosh "cosh" Maths "cosh(A)";
    Tanh "tanh" Maths "tanh(A)";
    Asinh "asinh" Maths "asinh(A)";
    Acosh "acosh" Maths "acosh(A)";
    Atanh "atanh" Maths "atanh(A)";
}

const fn arity(wgsl: &str) -> usize {
    let (mut rest, mut count) = (wgsl.as_bytes(), 0);
    while let [letter, later @ ..] = rest {
        if letter.is_ascii_uppercase() && *letter - b'A' >= count {
            count = *letter - b'A' + 1;
        }
        rest = later;
    }
    count as usize
}

impl Op {
    /// Its name, in lower case.
    pub const fn name(self) -> &'static str {
        self.row().0
    }

    /// The number of its operands.
    pub const fn arity(self) -> usize {
        self.row().3
    }

    /// The type that it gives for these operands.
    pub(super) fn result(self, mut operands: &[Scalar]) -> Result<Scalar> {
        let (_, domain, _, arity) = self.row();
        ensure!(operands.len() == arity, "{self} takes {arity} operands, not {}", operands.len());
        if self == Self::Select {
            ensure!(operands[0] == Scalar::Bool, "{self} needs a bool first, not {}", operands[0]);
            operands = &operands[1..];
        }
        let scalar = operands[0];
        for other in operands {
            ensure!(*other == scalar, "{self} has operands of {scalar} and {other}; cast one");
        }
        let (is_number, is_float) = (scalar != Scalar::Bool, scalar.is_float());
        let (suits, wanted) = match domain {
            Domain::Any => (true, ""),
            Domain::Numbers => (is_number, "numbers"),
            Domain::Signed => (is_float || scalar.is_signed(), "floats or signed integers"),
            Domain::Integers => (is_number && !is_float, "integers"),
            Domain::Logic => (!is_float, "integers or bools"),
            Domain::Floats => (is_float, "floats"),
            Domain::Maths => (is_float && scalar != Scalar::F64, "f32, f16 or bf16"),
        };
        ensure!(suits, "{self} takes {wanted}, not {scalar}; cast it first");
        use Op::{Eq, Ge, Gt, IsNan, Le, Lt, Ne};
        Ok(if matches!(self, Eq | Ne | Lt | Le | Gt | Ge | IsNan) { Scalar::Bool } else { scalar })
    }

    /// Its WGSL, where it gives `result`.
    pub(super) fn wgsl(self, result: Scalar, operands: &[String]) -> String {
        let template = match (self, result) {
            (Self::Xor, Scalar::Bool) => "A != B",
            (Self::Not, Scalar::Bool) => "!A",
            (Self::Shl, Scalar::I8 | Scalar::U8) => "A << (u32(B) & 7u)",
            (Self::Shr, Scalar::I8 | Scalar::U8) => "A >> (u32(B) & 7u)",
            _ => self.row().2,
        };
        let fill = |text: String, (blank, operand): (char, &String)| text.replace(blank, operand);
        ('A'..='C').zip(operands).fold(template.into(), fill)
    }

    /// Roughly how many simple instructions it takes.
    pub(super) fn cost(self) -> usize {
        match self {
            Self::Div | Self::Rem | Self::Sqrt => 8,
            _ if self.row().1 == Domain::Maths => 24,
            _ => 1,
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name())
    }
}
