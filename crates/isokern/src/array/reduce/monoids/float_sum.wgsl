alias Partial = f32;

// -0, so that a sum of nothing but -0 keeps its sign.
fn no_partial() -> f32 { return from_bits(SIGN_BIT); }
fn lift(value: f32, position: u64) -> f32 { return value; }

fn merged(a: f32, b: f32) -> f32 {
    // From 2^-100 up, a subnormal can neither change the sum nor be it.
    if FLUSHES && max(magnitude(a), magnitude(b)) < 0x0d800000u {
        return from_units(to_units(a) + to_units(b));
    }
    return a + b;
}

fn finished(sum: f32, count: u64) -> f32 {
    if !IS_MEAN { return select(sum, 0.0, count == 0); }
    return sum / f32(count);
}

fn magnitude(x: f32) -> u32 { return to_bits(x) & ~SIGN_BIT; }
fn with_sign(size: u32, x: f32) -> f32 { return from_bits(size | (to_bits(x) & SIGN_BIT)); }

// A tiny number as a multiple of the least subnormal, and back, with no arithmetic on subnormals.
const UNIT_SHIFT = 149u << 23u;

fn to_units(x: f32) -> f32 {
    let size = magnitude(x);
    return with_sign(select(size + UNIT_SHIFT, to_bits(f32(size)), size < 0x800000u), x);
}

fn from_units(x: f32) -> f32 {
    return with_sign(select(magnitude(x) - UNIT_SHIFT, u32(abs(x)), abs(x) < 0x1p23f), x);
}
