//! Element types: checking them, and giving a kernel its WGSL for one.

use crate::error::ensure;
use crate::{DynBuffer, Error, Program, Result, Scalar};

/// The type of a buffer's elements, which must be plain numbers.
pub(super) fn number_type(buffer: &DynBuffer) -> Result<Scalar> {
    let is_number = |s: &Scalar| *s != Scalar::Bool && s.size() as usize == buffer.element_size();
    let refusal = || Error::Call(format!("{buffer:?} does not hold plain numbers; cast it first"));
    buffer.scalar().filter(is_number).ok_or_else(refusal)
}

/// Refuses buffers that cannot be paired element by element.
pub(super) fn ensure_paired(a: &DynBuffer, b: &DynBuffer) -> Result<()> {
    ensure!(a.device() == b.device(), "{a:?} and {b:?} belong to different devices");
    ensure!(a.len() == b.len(), "{a:?} and {b:?} differ in length");
    Ok(())
}

/// The same buffer as unsigned integers, for moving elements without looking at them.
pub(super) fn as_bits(buffer: &DynBuffer) -> Result<(Scalar, DynBuffer)> {
    let unsigned = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64];
    let scalar = unsigned[number_type(buffer)?.size().ilog2() as usize];
    Ok((scalar, buffer.cast_to(scalar)?))
}

/// The type in which a running sum is kept: narrower ones widen to 32 bits.
pub(super) fn running_type(scalar: Scalar) -> Scalar {
    match scalar {
        _ if scalar.size() >= 4 => scalar,
        _ if scalar.is_float() => Scalar::F32,
        _ => Scalar::U32,
    }
}

/// The directive that WGSL which names this type starts with.
pub(super) fn directive(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F16 => "enable f16;",
        Scalar::I16 | Scalar::U16 => "enable wgpu_int16;",
        Scalar::F64 => "enable wgpu_f64;",
        _ => "",
    }
}

/// Links `element.wgsl` for a type, with `prefix` before each name that it declares.
pub(super) fn link_element(program: Program, prefix: &str, scalar: Scalar) -> Program {
    use Scalar::*;
    const ROUND_TO_BF16: &str = "let bits = bitcast<u32>(value);
    let rounded = (bits + 0x7fffu + (bits >> 16u & 1u)) >> 16u;
    return select(rounded, 0x7fc0u, (bits & 0x7fffffffu) > 0x7f800000u);";
    let (from, to) = match scalar {
        Bool => ("(bits & 0xffu) != 0u", "return u32(value);"),
        I8 => ("i32(bits << 24u) >> 24u", "return u32(value) & 0xffu;"),
        U8 => ("bits & 0xffu", "return value & 0xffu;"),
        I16 | U16 => ("$Value(bits)", "return u32(value) & 0xffffu;"),
        F16 => ("bitcast<vec2h>(bits).x", "return bitcast<u32>(vec2h(value, 0.0));"),
        Bf16 => ("bitcast<f32>(bits << 16u)", ROUND_TO_BF16),
        _ => ("bitcast<$Value>(bits)", "return bitcast<$Bits>(value);"),
    };
    let infinity = match scalar {
        F16 => "0x7c00u",
        Bf16 => "0x7f80u",
        F32 => "0x7f800000u",
        F64 => "0x7ff0000000000000lu",
        _ => "$ALL_BITS",
    };
    let stored = stored_type(scalar);
    let top = 1u64 << (8 * stored.size() - 1);
    let literal = |bits: u64| format!("{bits:#x}{}", if stored.size() == 8 { "lu" } else { "u" });
    let blanks = [
        ("$DIRECTIVE", directive(scalar)),
        ("$STORED", stored.name()),
        ("$VALUE", scalar.widened().name()),
        ("$BITS", if scalar.size() == 8 { "u64" } else { "u32" }),
        ("$SIZE", &stored.size().to_string()),
        ("$FROM", from),
        ("$TO", to),
        ("$EXACT", if scalar == Bf16 { "bitcast<u32>(value) >> 16u" } else { "$to_bits(value)" }),
        ("$IS_FLOAT", &scalar.is_float().to_string()),
        ("$HIGHEST", &literal(top)),
        ("$MASK", &literal(top | (top - 1))),
        ("$FLIP", &literal(if scalar.is_float() || scalar.is_signed() { top } else { 0 })),
        ("$INFINITY", infinity),
        ("$", prefix),
    ];
    let template = include_str!("element.wgsl").to_owned();
    let text = blanks.iter().fold(template, |text, (blank, filling)| text.replace(blank, filling));
    program.link(format!("element.wgsl for {scalar}"), text)
}

/// A truth value is stored as a byte that is 0 or 1.
pub(super) fn stored_type(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::U8 } else { scalar }
}

#[test]
fn every_type_has_valid_wgsl() {
    let entry = Program::new("main.wgsl", "@compute @workgroup_size(1) fn main() {}");
    let link = |program, scalar| link_element(program, &format!("{scalar}_"), scalar);
    let program = Scalar::ALL.into_iter().fold(link_element(entry, "", Scalar::U8), link);
    crate::emit(&program, crate::Emit::Ir).unwrap_or_else(|error| panic!("{error}"));
}
