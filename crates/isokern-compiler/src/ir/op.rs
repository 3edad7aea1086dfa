//! Value types and the operations on them. [`evaluate`](super::evaluate) defines the pure ones.

use crate::Scalar;

/// The type of a value. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Type {
    Bool,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Type {
    /// What loading a scalar gives. Narrow storage travels as bits in an `I32`.
    pub const fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool,
            Scalar::I16 | Scalar::U16 => Self::I16,
            Scalar::I8 | Scalar::U8 | Scalar::Bf16 | Scalar::I32 | Scalar::U32 => Self::I32,
            Scalar::I64 | Scalar::U64 => Self::I64,
            Scalar::F16 => Self::F16,
            Scalar::F32 => Self::F32,
            Scalar::F64 => Self::F64,
        }
    }

    /// The scalar that holds such a value in memory; integers are unsigned.
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::Bool,
            Self::I16 => Scalar::U16,
            Self::I32 => Scalar::U32,
            Self::I64 => Scalar::U64,
            Self::F16 => Scalar::F16,
            Self::F32 => Scalar::F32,
            Self::F64 => Scalar::F64,
        }
    }

    /// The width in bits.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    /// Every bit set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Only the highest bit set.
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of a value, read as a signed integer.
    pub const fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.bits())) as i64 >> (64 - self.bits())
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is an integer type.
    pub const fn is_int(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }

    /// The integer type of the same width.
    pub const fn as_int(self) -> Self {
        match self {
            Self::F16 => Self::I16,
            Self::F32 => Self::I32,
            Self::F64 => Self::I64,
            other => other,
        }
    }
}

/// An operation whose result depends on its arguments and the invocation's position alone.
///
/// Unless noted, arguments and result have one type. Integer arithmetic wraps. Float arithmetic
/// rounds to nearest even and keeps subnormals; the sign and payload of a NaN result are open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the rest are as in any instruction set")]
pub enum Pure {
    /// The invocation's index in its workgroup: x varies fastest. These four are `I32`.
    LocalIndex,
    LocalId(u8),
    GroupId(u8),
    GroupCount(u8),

    Add,
    Sub,
    Mul,
    /// The high half of the double-width product; `I32` and `I64` only.
    UMulHigh,
    SMulHigh,
    /// Division by zero, or of the least value by -1, gives any value; lowering avoids both.
    UDiv,
    SDiv,
    URem,
    SRem,
    UMin,
    UMax,
    SMin,
    SMax,
    /// These four also take `Bool`.
    And,
    Or,
    Xor,
    Not,
    /// The count is an `I32`. From the width up it gives any value; lowering masks it.
    Shl,
    UShr,
    SShr,
    /// These three take `I32` only.
    LeadingZeros,
    CountOnes,
    ReverseBits,
    /// The dot product of the bytes of two `I32`, added to a third.
    UDot4,
    SDot4,

    FAdd,
    FSub,
    FMul,
    FDiv,
    Fma,
    Sqrt,
    /// These two touch only the sign bit of a number.
    FNeg,
    FAbs,
    /// These two ignore one NaN, and order -0 below +0.
    FMin,
    FMax,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// Hardware approximations on `F32`, only in fast mode on a target that has them.
    ApproxExp2,
    ApproxLog2,
    ApproxSin,
    ApproxCos,
    ApproxInverseSqrt,

    /// Comparisons give `Bool`. The first six take integers.
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    FEq,
    /// True if either is NaN; the other three are then false.
    FNe,
    FLt,
    FLe,
    /// A `Bool`, the value if it is true, and the value if it is false.
    Select,

    /// To a wider integer type, or from `Bool` to 0 or 1.
    ZeroExtend,
    SignExtend,
    /// To a narrower integer type.
    Truncate,
    UToFloat,
    SToFloat,
    /// Towards zero, saturating; NaN gives 0.
    FloatToU,
    FloatToS,
    /// To another float type, rounding once.
    FloatToFloat,
    /// Between an integer and a float of one width.
    Bitcast,
}

impl Pure {
    /// How many arguments it takes.
    pub const fn arity(self) -> usize {
        use Pure::*;
        match self {
            LocalIndex | LocalId(_) | GroupId(_) | GroupCount(_) => 0,
            Not | LeadingZeros | CountOnes | ReverseBits | Sqrt | FNeg | FAbs | Floor | Ceil
            | Trunc | RoundEven => 1,
            _ if self.is_conversion() || self.is_approximation() => 1,
            UDot4 | SDot4 | Fma | Select => 3,
            _ => 2,
        }
    }

    /// Whether it compares two values.
    pub const fn is_comparison(self) -> bool {
        use Pure::*;
        matches!(self, Eq | Ne | ULt | ULe | SLt | SLe | FEq | FNe | FLt | FLe)
    }

    /// Whether the result's type is chosen apart from the argument's.
    pub const fn is_conversion(self) -> bool {
        use Pure::*;
        matches!(self, ZeroExtend | SignExtend | Truncate | Bitcast)
            || matches!(self, UToFloat | SToFloat | FloatToU | FloatToS | FloatToFloat)
    }

    /// Whether the hardware decides its exact result.
    pub const fn is_approximation(self) -> bool {
        use Pure::*;
        matches!(self, ApproxExp2 | ApproxLog2 | ApproxSin | ApproxCos | ApproxInverseSqrt)
    }

    /// Whether its two arguments can change places.
    pub const fn is_commutative(self) -> bool {
        use Pure::*;
        matches!(self, Add | Mul | UMulHigh | SMulHigh | UMin | UMax | SMin | SMax)
            || matches!(self, And | Or | Xor | Eq | Ne | FAdd | FMul | FMin | FMax | FEq | FNe)
    }
}

/// A read-modify-write. It takes one argument, except for `CompareExchange`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Stores `old op argument`.
    Combine(Reduction),
    /// Stores the argument.
    Exchange,
    /// Stores the second argument if the old integer equals the first. It never fails spuriously.
    CompareExchange,
}

/// A commutative operation with an identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the `Pure` operation of that name")]
pub enum Reduction {
    Add,
    UMin,
    UMax,
    SMin,
    SMax,
    And,
    Or,
    Xor,
    /// Only as an atomic, where a device may flush subnormals.
    FAdd,
}

impl Reduction {
    /// Those that take integers.
    pub const INTEGER: [Self; 8] =
        [Self::Add, Self::UMin, Self::UMax, Self::SMin, Self::SMax, Self::And, Self::Or, Self::Xor];

    /// The operation that combines two values.
    pub const fn pure(self) -> Pure {
        match self {
            Self::Add => Pure::Add,
            Self::UMin => Pure::UMin,
            Self::UMax => Pure::UMax,
            Self::SMin => Pure::SMin,
            Self::SMax => Pure::SMax,
            Self::And => Pure::And,
            Self::Or => Pure::Or,
            Self::Xor => Pure::Xor,
            Self::FAdd => Pure::FAdd,
        }
    }
}

/// An operation among the active lanes of a subgroup. Masks are `I32`, with a bit for each lane.
///
/// A back end needs only the first three; [`expand`](crate::passes::expand) writes the others,
/// and lowering writes all of WGSL's, in terms of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubgroupOp {
    /// The mask of the active lanes whose `Bool` is true.
    Ballot,
    /// The first argument, an `I32` or `F32`, in the lane that the second names. The lane is below
    /// 32; if it is not active, the result is any value.
    Shuffle,
    /// Orders the active lanes' memory accesses. It has no argument or result.
    Barrier,
    /// The mask of the active lanes whose `I32` equals this lane's.
    Match,
    /// The active lanes' `I32` combined.
    Reduce(Reduction),
    /// `a * b + c` over matrices of this size, with a whole subgroup. The arguments are the three
    /// [`Fragment`]s one after another, and the results are a fragment like `c`.
    MatrixMulAdd(u32),
}

/// The part of a square cooperative matrix that one lane holds, as `size * size / 32` values.
///
/// Lane `4g + t` holds two elements of each 8 x 8 block: `(g, 2t)` and `(g, 2t + 1)` as (row,
/// column), or as (column, row) for `B`. The blocks go down the left half, then down the right.
/// That is how NVIDIA's matrix instructions take them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fragment {
    /// The left factor.
    A,
    /// The right factor.
    B,
    /// The accumulator.
    C,
}

impl Fragment {
    /// What the `index`th value adds to the row and column of a lane's first.
    pub const fn offset(self, index: u32) -> (u32, u32) {
        let (row, column) = ((index >> 1 & 1) * 8, (index >> 2) * 8);
        match self {
            Self::B => (row + (index & 1), column),
            Self::A | Self::C => (row, column + (index & 1)),
        }
    }
}
