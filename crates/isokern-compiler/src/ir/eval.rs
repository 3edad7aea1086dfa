//! The definition of every pure operation, shared by the interpreter and constant folding.

use half::f16;

use super::{AtomicOp, Pure, Type};

/// Applies `op` to zero-extended bits. `from` is the first argument's type, `to` the result's.
///
/// Arguments past the operation's arity are ignored. Positions such as [`Pure::LocalIndex`] are
/// not functions of their arguments, and give zero.
#[inline(always)]
pub fn evaluate(op: Pure, from: Type, to: Type, [a, b, c]: [u64; 3]) -> u64 {
    use Pure::*;
    let (sa, sb) = (from.signed(a), from.signed(b));
    let (x, y) = (|| from.to_f64(a), || from.to_f64(b));
    let shift = b as u32 & (from.bits() - 1);
    let dot = |byte: fn(u8) -> i64| {
        let product = |i: u64| byte((a >> (8 * i)) as u8) * byte((b >> (8 * i)) as u8);
        c.wrapping_add((0..4).map(product).sum::<i64>() as u64)
    };
    // f64 has over twice the digits of the narrower types, so for one + - * / or square root,
    // rounding to f64 and then to the narrower type is the same as rounding once.
    let float = |value: f64| to.round(value);
    let bits = match op {
        LocalIndex | LocalId(_) | GroupId(_) | GroupCount(_) => 0,
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UMulHigh => ((u128::from(a) * u128::from(b)) >> from.bits()) as u64,
        SMulHigh => ((i128::from(sa) * i128::from(sb)) >> from.bits()) as u64,
        UDiv => a.checked_div(b).unwrap_or(0),
        SDiv => sa.checked_div(sb).unwrap_or(0) as u64,
        URem => a.checked_rem(b).unwrap_or(0),
        SRem => sa.checked_rem(sb).unwrap_or(0) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => sa.min(sb) as u64,
        SMax => sa.max(sb) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not => !a,
        Shl => a << shift,
        UShr => a >> shift,
        SShr => (sa >> shift) as u64,
        LeadingZeros => (a as u32).leading_zeros().into(),
        CountOnes => a.count_ones().into(),
        ReverseBits => (a as u32).reverse_bits().into(),
        UDot4 => dot(i64::from),
        SDot4 => dot(|byte| (byte as i8).into()),
        FAdd => float(x() + y()),
        FSub => float(x() - y()),
        FMul => float(x() * y()),
        FDiv => float(x() / y()),
        Fma => fused(from, x(), y(), from.to_f64(c)),
        Sqrt => float(x().sqrt()),
        FNeg => a ^ from.sign_bit(),
        FAbs => a & !from.sign_bit(),
        FMin | FMax if x().is_nan() => b,
        FMin | FMax if y().is_nan() => a,
        FMin | FMax if x().total_cmp(&y()).is_lt() == (op == FMin) => a,
        FMin | FMax => b,
        Floor => float(x().floor()),
        Ceil => float(x().ceil()),
        Trunc => float(x().trunc()),
        RoundEven => float(x().round_ties_even()),
        ApproxExp2 => float(x().exp2()),
        ApproxLog2 => float(x().log2()),
        ApproxSin => float(x().sin()),
        ApproxCos => float(x().cos()),
        ApproxInverseSqrt => float(x().sqrt().recip()),
        Eq => (a == b).into(),
        Ne => (a != b).into(),
        ULt => (a < b).into(),
        ULe => (a <= b).into(),
        SLt => (sa < sb).into(),
        SLe => (sa <= sb).into(),
        FEq => (x() == y()).into(),
        FNe => (x() != y()).into(),
        FLt => (x() < y()).into(),
        FLe => (x() <= y()).into(),
        Select if a != 0 => b,
        Select => c,
        ZeroExtend | Truncate | Bitcast => a,
        SignExtend => sa as u64,
        // An integer too long for f64 overflows f16 anyway, but would round twice to f32.
        UToFloat if to == Type::F32 => (a as f32).to_bits().into(),
        SToFloat if to == Type::F32 => (sa as f32).to_bits().into(),
        UToFloat => float(a as f64),
        SToFloat => float(sa as f64),
        FloatToU => (x() as u64).min(to.mask()),
        FloatToS => (x() as i64).clamp(to.signed(to.sign_bit()), (to.mask() >> 1) as i64) as u64,
        FloatToFloat => float(x()),
    };
    bits & to.mask()
}

/// What an atomic operation leaves in memory that held `old`.
pub fn atomic_update(op: AtomicOp, ty: Type, old: u64, [first, second]: [u64; 2]) -> u64 {
    match op {
        AtomicOp::Combine(reduction) => evaluate(reduction.pure(), ty, ty, [old, first, 0]),
        AtomicOp::Exchange => first,
        AtomicOp::CompareExchange if old == first => second,
        AtomicOp::CompareExchange => old,
    }
}

fn fused(ty: Type, x: f64, y: f64, z: f64) -> u64 {
    match ty {
        Type::F32 => (x as f32).mul_add(y as f32, z as f32).to_bits().into(),
        // For f16, a sum too long for f64 is too far from a tie for its first rounding to matter.
        _ => ty.round(x.mul_add(y, z)),
    }
}

impl Type {
    /// The number that the bits of a float of this type stand for.
    #[inline(always)]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float of this type that is nearest to `value`.
    #[inline(always)]
    pub fn round(self, value: f64) -> u64 {
        match self {
            // `half` drops an f64's low bits before it rounds, so round to odd on the way.
            Self::F16 => {
                let near = value as f32;
                let inexact = f64::from(near) != value && !value.is_nan();
                let outward = f64::from(near).abs() > value.abs();
                let odd = (near.to_bits() - u32::from(outward)) | u32::from(inexact);
                f16::from_f32(f32::from_bits(odd)).to_bits().into()
            }
            Self::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}
