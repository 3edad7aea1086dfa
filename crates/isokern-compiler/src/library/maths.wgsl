// WGSL's f32 maths functions, from correctly rounded operations and integers alone, so that every
// device gives the same bits. docs/numerics.md lists their errors. The `_polynomial` functions
// at the end are generated.
//
// Lowering calls `NAME_f32`, keeps `_rare` functions as calls and inlines the rest. The order of
// operations matters everywhere. Where a name has a `_low` partner, their sum is the value meant.

const SIGN = 0x80000000u;
const INFINITY_BITS = 0x7f800000u;
const ONE_BITS = 0x3f800000u;
const LEAST_NORMAL = 0x1p-126f;
const GREATEST = 0x1.fffffep127f;
// Adding this rounds a small number to an integer, which then stands in the sum's low bits.
const ROUNDER = 0x1.8p23f;

const LN_2 = 0x1.62e43p-1f;
const LN_2_LOW = -0x1.05c61p-29f;
const LOG2_E = 0x1.715476p0f;
const LOG2_E_LOW = 0x1.4ae0cp-26f;
const HALF_PI = 0x1.921fb6p0f;
const HALF_PI_LOW = -0x1.777a5cp-25f;
const HALF_PI_LOWEST = -0x1.ee59dap-50f;

// Lowering puts the instruction in place of this.
fn mulHigh(a: u32, b: u32) -> u32 { return 0u; }

fn bits(x: f32) -> u32 { return bitcast<u32>(x); }
fn from_bits(x: u32) -> f32 { return bitcast<f32>(x); }
fn infinity() -> f32 { return from_bits(INFINITY_BITS); }
fn not_a_number() -> f32 { return from_bits(0x7fc00000u); }
fn power_of_two(exponent: i32) -> f32 { return from_bits(u32(exponent + 127) << 23u); }

// `x`, negated if the top bit of `sign` is set.
fn flip(x: f32, sign: u32) -> f32 { return from_bits(bits(x) ^ (sign & SIGN)); }

// Exponentials

// Like ROUNDER, but the low bits also hold two exponent biases.
const EXP_ROUNDER = ROUNDER + 254.0f;

// `x * 2^k`, where `rounded` is EXP_ROUNDER + k. Two factors let it overflow and underflow.
fn scale(x: f32, rounded: f32) -> f32 {
    let half = (bits(rounded) >> 1u) << 23u;
    return x * from_bits(half) * from_bits((bits(rounded) << 23u) - half);
}

// EXP_ROUNDER plus the integer nearest `x * factor`, or 130 if that is less. Past there the
// remainder grows instead, and the polynomials, whose terms are all positive, overflow with it.
fn exp_exponent(x: f32, factor: f32) -> f32 {
    return from_bits(min(bits(fma(x, factor, EXP_ROUNDER)), bits(EXP_ROUNDER + 130.0f)));
}

fn exp_reduced(r: f32) -> f32 { return fma(fma(exp_polynomial(r), r, 1.0), r, 1.0); }

// `exp(x) * 2^shift`, for x from -104 up.
fn exp_shifted(x: f32, shift: i32) -> f32 {
    let rounded = exp_exponent(x, LOG2_E);
    let k = rounded - EXP_ROUNDER;
    let r = fma(k, -LN_2_LOW, fma(k, -LN_2, x));
    return scale(exp_reduced(r), from_bits(bits(rounded) + u32(shift)));
}

fn exp_f32(x: f32) -> f32 { return exp_shifted(select(x, -104.0, x < -104.0), 0); }

fn exp2_f32(x: f32) -> f32 {
    let bounded = select(x, -151.0, x < -151.0);
    let rounded = exp_exponent(bounded, 1.0);
    let r = bounded - (rounded - EXP_ROUNDER);
    return scale(fma(exp2_polynomial(r), r, 1.0), rounded);
}

// Logarithms

// 11 / 16 gives `log` its least error.
const LOG_LEAST_BITS = 0x3f300000u;
const ROOT_HALF_BITS = 0x3f3504f3u;

// The k, shifted to where exponents stand, that puts `x / 2^k` in [least, 2 * least).
fn log_exponent(x: f32, least: u32) -> u32 { return (bits(x) - least) & 0xff800000u; }

fn exponent_value(exponent: u32, shift: f32) -> f32 {
    return fma(f32(i32(exponent)), 0x1p-23f, shift);
}

fn is_positive_normal(x: f32) -> bool { return bits(x) - 0x00800000u < 0x7f000000u; }

// ln(2) for each unit of an exponent that stands in place.
const LOG_STEP = LN_2 * 0x1p-23f;
const LOG_STEP_LOW = LN_2_LOW * 0x1p-23f;

// `steps * LOG_STEP + log(1 + f) + low`, where `low` is tiny.
fn log_reduced(steps: f32, f: f32, low: f32) -> f32 {
    return fma(steps, LOG_STEP, f + fma(fma(log_polynomial(f), f, -0.5), f * f, low));
}

// `log(x * 2^shift)` for a positive normal x.
fn log_shifted(x: f32, shift: i32) -> f32 {
    let exponent = log_exponent(x, LOG_LEAST_BITS);
    let steps = f32(i32(exponent) + (shift << 23u));
    return log_reduced(steps, from_bits(bits(x) - exponent) - 1.0, steps * LOG_STEP_LOW);
}

fn log2_shifted(x: f32, shift: f32) -> f32 {
    let exponent = log_exponent(x, ROOT_HALF_BITS);
    let f = from_bits(bits(x) - exponent) - 1.0;
    let k = exponent_value(exponent, shift);
    let head = k + f * LOG2_E;
    return head + fma(f, fma(log2_polynomial(f), f, LOG2_E_LOW), fma(f, LOG2_E, k - head));
}

// A logarithm of x, given what it is if x is positive and finite.
fn log_limits(x: f32, ordinary: f32) -> f32 {
    let positive = select(ordinary, x, x > GREATEST);
    return select(select(not_a_number(), -infinity(), x == 0.0), positive, x > 0.0);
}

fn log_rare(x: f32) -> f32 { return log_limits(x, log_shifted(x * 0x1p23f, -23)); }
fn log2_rare(x: f32) -> f32 { return log_limits(x, log2_shifted(x * 0x1p23f, -23.0)); }

fn log_f32(x: f32) -> f32 {
    var result = log_shifted(x, 0);
    if !is_positive_normal(x) { result = log_rare(x); }
    return result;
}

fn log2_f32(x: f32) -> f32 {
    var result = log2_shifted(x, 0.0);
    if !is_positive_normal(x) { result = log2_rare(x); }
    return result;
}

// `log((1 + u + u_low) * 2^shift)` for u from 0 to 2^126.
fn log_one_plus(u: f32, u_low: f32, shift: u32) -> f32 {
    let exponent = log_exponent(u + 1.0, LOG_LEAST_BITS);
    let factor = from_bits(ONE_BITS - exponent);
    let f = fma(u, factor, factor - 1.0);
    let f_low = fma(u_low, factor, fma(u, factor, (factor - 1.0) - f));
    let steps = f32(i32(exponent + (shift << 23u)));
    return log_reduced(steps, f, fma(steps, LOG_STEP_LOW, fma(-f_low, f, f_low)));
}

// Powers

// Both roundings together stay within 1.5 ulp.
fn inverse_sqrt_f32(x: f32) -> f32 { return 1.0 / sqrt(x); }

// `a^y` for a positive finite a. The logarithm, `k ln(2) + 2 atanh(q)`, is carried to 32 bits.
fn pow_positive(a: f32, y: f32) -> f32 {
    let subnormal = a < LEAST_NORMAL;
    let normal = select(a, a * 0x1p23f, subnormal);
    let exponent = log_exponent(normal, ROOT_HALF_BITS);
    let k = exponent_value(exponent, select(0.0f, -23.0f, subnormal));
    let m = from_bits(bits(normal) - exponent);
    let f = m - 1.0;
    let reciprocal = 1.0 / (m + 1.0);
    let q = f * reciprocal;
    let q_low = fma(-q, f, fma(q, -2.0, f)) * reciprocal;

    let z = q * q;
    let cube = z * q;
    let cube_low = fma(fma(q, q, -z), q, fma(z, q, -cube));
    let third = 0x1.555556p-2f;
    let third_low = -0x1.555556p-27f;
    let errors = fma(cube_low, third, fma(q_low, z, q_low));
    let rest = fma(cube, fma(pow_polynomial(z), z, third_low), errors);
    let head = fma(cube, third, q);
    let head_low = fma(cube, third, q - head) + rest;

    // This much of ln(2) has an exact product with k.
    let whole = k * 0x1.62e4p-1f;
    let sum = fma(head, 2.0, whole);
    let sum_low = fma(k, 0x1.7f7d1cp-20f, fma(head_low, 2.0, fma(head, 2.0, whole - sum)));

    let product = y * (sum + sum_low);
    let in_range = abs(product) < 104.0;
    let rounded = fma(product, LOG2_E, EXP_ROUNDER);
    let n = rounded - EXP_ROUNDER;
    let leading = y * sum;
    let r = fma(n, -LN_2, leading) + fma(n, -LN_2_LOW, fma(y, sum_low, fma(y, sum, -leading)));
    return select(select(0.0, infinity(), product > 0.0), scale(exp_reduced(r), rounded), in_range);
}

fn pow_f32(x: f32, y: f32) -> f32 {
    let a = abs(x);
    var result = pow_positive(a, y);
    if !is_positive_normal(x) | !(abs(y) <= GREATEST) {
        let whole = trunc(y) == y;
        let odd = whole & (trunc(y * 0.5) * 2.0 != y);
        let extreme = (a == 0.0) | (a > GREATEST);
        result = select(result, select(0.0, infinity(), (a == 0.0) == (y < 0.0)), extreme);
        result = select(result, 1.0, a == 1.0);
        result = select(result, flip(result, bits(x)), odd);
        let undefined = (x != x) | (y != y) | ((x < 0.0) & !whole & !extreme);
        result = select(select(result, not_a_number(), undefined), 1.0, (x == 1.0) | (y == 0.0));
    }
    return result;
}

// Circular functions

// `quadrant * pi / 2 + r + r_low`, give or take whole turns, with |r| < 0.79.
struct Angle { quadrant: u32, r: f32, r_low: f32 }

const NEAR_ANGLE = 0x1p16f;

// Cody and Waite's reduction, for `a` up to NEAR_ANGLE.
fn near_angle(a: f32) -> Angle {
    let rounded = fma(a, 0x1.45f306p-1f, ROUNDER);
    let k = rounded - ROUNDER;
    let exact = fma(k, -HALF_PI, a);
    let r = exact - k * HALF_PI_LOW;
    return Angle(bits(rounded), r, fma(k, -HALF_PI_LOWEST, fma(k, -HALF_PI_LOW, exact - r)));
}

// The bits of 2 / pi, after a word for its integer part.
const TWO_OVER_PI = array<u32, 8>(
    0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu,
);

fn two_over_pi_word(position: u32) -> u32 {
    let word = (position >> 5u) & 7u;
    let shift = position & 31u;
    return (TWO_OVER_PI[word] << shift) | ((TWO_OVER_PI[(word + 1u) & 7u] >> 1u) >> (31u - shift));
}

// Payne and Hanek's reduction, for `a` from NEAR_ANGLE up.
fn far_angle(a: f32) -> Angle {
    // Earlier bits of 2 / pi only add whole turns. `high` and `low` count 2^-62 of a quadrant.
    let position = (bits(a) >> 23u) - 120u;
    let mantissa = (bits(a) & 0x7fffffu) | 0x800000u;
    let middle = two_over_pi_word(position + 32u);
    let part = mantissa * middle;
    let low = part + mulHigh(mantissa, two_over_pi_word(position + 64u));
    let high = mantissa * two_over_pi_word(position) + mulHigh(mantissa, middle) + u32(low < part);

    let top = f32(i32(high << 2u) >> 10u) * 0x1p-22f;
    let next = f32(i32(((high & 0xffu) << 16u) | (low >> 16u))) * 0x1p-46f;
    let f = top + next;
    let f_low = fma(f32(i32(low & 0xffffu)), 0x1p-62f, (top - f) + next);
    let r = f * HALF_PI;
    let r_low = fma(f_low, HALF_PI, fma(f, HALF_PI_LOW, fma(f, HALF_PI, -r)));
    return Angle((high + 0x20000000u) >> 30u, select(r, not_a_number(), a > GREATEST), r_low);
}

// The sine of an angle, `quadrants` further on.
fn sine(angle: Angle, quadrants: u32) -> f32 {
    let r = angle.r;
    let z = r * r;
    let odd = r + fma(r * z, sin_polynomial(z), angle.r_low);
    let even = 1.0 + fma(z, fma(cos_polynomial(z), z, -0.5), -r * angle.r_low);
    let quadrant = angle.quadrant + quadrants;
    return flip(select(odd, even, (quadrant & 1u) != 0u), quadrant << 30u);
}

fn tangent(angle: Angle) -> f32 {
    let r = angle.r;
    let z = r * r;
    let tail = fma(r * z, tan_polynomial(z), fma(angle.r_low, z, angle.r_low));
    let t = r + tail;
    let q = -1.0 / t;
    let refined = fma(q, fma(q, (r - t) + tail, fma(q, t, 1.0)), q);
    return select(t, refined, (angle.quadrant & 1u) != 0u);
}

fn sine_rare(a: f32, quadrants: u32) -> f32 { return sine(far_angle(a), quadrants); }
fn tangent_rare(a: f32) -> f32 { return tangent(far_angle(a)); }

fn sine_of_magnitude(a: f32, quadrants: u32) -> f32 {
    var result = sine(near_angle(a), quadrants);
    if a > NEAR_ANGLE { result = sine_rare(a, quadrants); }
    return result;
}

fn sin_f32(x: f32) -> f32 { return flip(sine_of_magnitude(abs(x), 0u), bits(x)); }
fn cos_f32(x: f32) -> f32 { return sine_of_magnitude(abs(x), 1u); }

fn tan_f32(x: f32) -> f32 {
    let a = abs(x);
    var result = tangent(near_angle(a));
    if a > NEAR_ANGLE { result = tangent_rare(a); }
    return flip(result, bits(x));
}

// `quadrants * pi / 2 + factor * asin(s)`, where s is `a` up to 1 / 2, then `sqrt((1 - a) / 2)`.
fn arcsine(a: f32, quadrants: f32, factor: f32) -> f32 {
    let z = select(a * a, fma(a, -0.5, 0.5), a > 0.5);
    let s = select(a, sqrt(z), a > 0.5);
    let term = factor * s;
    let head = fma(quadrants, HALF_PI, term);
    let head_low = fma(quadrants, HALF_PI_LOW, fma(quadrants, HALF_PI, -head) + term);
    return head + fma(term * z, asin_polynomial(z), head_low);
}

fn asin_f32(x: f32) -> f32 {
    let a = abs(x);
    return flip(arcsine(a, select(0.0f, 1.0f, a > 0.5), select(1.0f, -2.0f, a > 0.5)), bits(x));
}

fn acos_f32(x: f32) -> f32 {
    let a = abs(x);
    let quadrants = select(1.0f, select(0.0f, 2.0f, x < 0.0), a > 0.5);
    return arcsine(a, quadrants, flip(select(-1.0f, 2.0f, a > 0.5), bits(x)));
}

// `quadrants * pi / 2 + atan(t)` for |t| up to 1.
fn arctangent(t: f32, quadrants: f32) -> f32 {
    let z = t * t;
    return fma(quadrants, HALF_PI, t + fma(t * z, atan_polynomial(z), quadrants * HALF_PI_LOW));
}

fn atan_f32(x: f32) -> f32 {
    let a = abs(x);
    return flip(arctangent(select(a, -1.0 / a, a > 1.0), select(0.0f, 1.0f, a > 1.0)), bits(x));
}

fn atan2_f32(y: f32, x: f32) -> f32 {
    let across = abs(x);
    let up = abs(y);
    let steep = up > across;
    let ratio = select(up, across, steep) / select(across, up, steep);
    // Two zeros lie along the axis, and two infinities along the diagonal.
    let t = select(ratio, select(1.0f, 0.0f, up == 0.0), up == across);
    let left = bits(x) >= SIGN;
    let quadrants = select(select(0.0f, 2.0f, left), 1.0f, steep);
    return flip(arctangent(select(t, -t, left != steep), quadrants), bits(y));
}

// Hyperbolic functions

fn sinh_f32(x: f32) -> f32 {
    let a = abs(x);
    let z = a * a;
    let half = exp_shifted(a, -1);
    let near = fma(a * z, sinh_polynomial(z), a);
    return flip(select(near, fma(1.0 / half, -0.25, half), a > 1.0), bits(x));
}

fn cosh_f32(x: f32) -> f32 {
    let half = exp_shifted(abs(x), -1);
    return fma(1.0 / half, 0.25, half);
}

// Past 1, `u = exp(-2a)` is small enough for a polynomial to stand in for the division.
fn tanh_f32(x: f32) -> f32 {
    let a = abs(x);
    let z = a * a;
    let bounded = from_bits(min(bits(a), bits(10.0)));
    let rounded = fma(bounded, -2.0 * LOG2_E, ROUNDER);
    let r = fma(bounded, -2.0 * LOG2_E, ROUNDER - rounded);
    let u = from_bits(bits(fma(exp2_short_polynomial(r), r, 1.0)) + (bits(rounded) << 23u));
    let near = fma(a, z * tanh_near_polynomial(z), a);
    return flip(select(near, fma(u, tanh_far_polynomial(u), 1.0), a > 1.0), bits(x));
}

// From here up, asinh(a) and acosh(a) are log(2a).
const LARGE_AREA = 0x1p32f;

// `log(1 + greater + lesser)`, or `log(2a)` if `a` is large.
fn area(a: f32, greater: f32, lesser: f32) -> f32 {
    let u = greater + lesser;
    let large = a > LARGE_AREA;
    let u_low = select((greater - u) + lesser, 0.0, large);
    let result = log_one_plus(select(u, a * 0x1p-3f, large), u_low, select(0u, 4u, large));
    return select(a, result, a <= GREATEST);
}

fn asinh_f32(x: f32) -> f32 {
    let a = abs(x);
    return flip(area(a, a, a * a / (1.0 + sqrt(fma(a, a, 1.0)))), bits(x));
}

fn acosh_f32(x: f32) -> f32 {
    let t = x - 1.0;
    return select(not_a_number(), area(x, sqrt(fma(t, t, t + t)), t), x >= 1.0);
}

// Half of `log(1 + 2a / (1 - a))`.
fn atanh_f32(x: f32) -> f32 {
    let a = abs(x);
    let d = 1.0 - a;
    let reciprocal = 1.0 / d;
    let u = (a + a) * reciprocal;
    let u_low = fma(-u, (1.0 - d) - a, fma(-u, d, a + a)) * reciprocal;
    let limit = select(not_a_number(), infinity(), a == 1.0);
    return flip(select(limit, 0.5 * log_one_plus(u, u_low, 0u), a < 1.0), bits(x));
}

// Exact functions

// The largest step comes last, so an earlier one rounds only if the result is zero anyway.
fn ldexp_f32(x: f32, e: i32) -> f32 {
    let last = clamp(e, -126, 127);
    let second = clamp(e - last, -126, 127);
    let first = clamp(e - last - second, -126, 127);
    return x * power_of_two(first) * power_of_two(second) * power_of_two(last);
}

fn is_finite_nonzero(x: f32) -> bool { return (bits(x) & ~SIGN) - 1u < INFINITY_BITS - 1u; }

// How far a subnormal's leading bit is below a normal's.
fn subnormal_shift(x: f32) -> u32 { return max(countLeadingZeros(bits(x) & ~SIGN), 8u) - 8u; }

fn frexp_fraction_f32(x: f32) -> f32 {
    let fraction = from_bits(((bits(x) << subnormal_shift(x)) & 0x7fffffu) | bits(0.5));
    return select(x, flip(fraction, bits(x)), is_finite_nonzero(x));
}

fn frexp_exponent_f32(x: f32) -> i32 {
    let biased = max((bits(x) & ~SIGN) >> 23u, 1u);
    return select(0, i32(biased - subnormal_shift(x)) - 126, is_finite_nonzero(x));
}

// `a mod b`, if their quotient is below 2^22. Rounding then makes it at most one too large; only
// an approximate division, in fast mode, can make it too small.
fn remainder_step(a: f32, b: f32, quotient: f32) -> f32 {
    let r = fma(-trunc(quotient), b, a);
    return select(select(r, r - b, r >= b), r + b, r < 0.0);
}

fn remainder_rare(a: f32, b: f32) -> f32 {
    if !((a <= GREATEST) & (b > 0.0)) { return not_a_number(); }
    var r = a;
    while r >= b {
        let divisor = ldexp_f32(b, max(frexp_exponent_f32(r) - frexp_exponent_f32(b) - 20, 0));
        r = remainder_step(r, divisor, r / divisor);
    }
    return r;
}

// C's fmod: `x - y * trunc(x / y)` with nothing rounded.
fn remainder_f32(x: f32, y: f32) -> f32 {
    let a = abs(x);
    let b = abs(y);
    let quotient = a / b;
    var result = remainder_step(a, b, quotient);
    if !((quotient < 0x1p22f) & (b <= GREATEST)) { result = remainder_rare(a, b); }
    return flip(result, bits(x));
}

// Written by tools/maths/polynomials.sollya. Errors are relative, before any rounding.

// exp(r) = 1 + r + r^2 p(r) for |r| < ln(2) / 2, to 2^-28.
fn exp_polynomial(x: f32) -> f32 {
    let p4 = 0x1.694cd2p-10f;
    let p3 = fma(p4, x, 0x1.123988p-7f);
    let p2 = fma(p3, x, 0x1.555a26p-5f);
    let p1 = fma(p2, x, 0x1.555492p-3f);
    return fma(p1, x, 0x1.fffffap-2f);
}

// exp2(r) = 1 + r p(r) for |r| < 1 / 2, to 2^-28.
fn exp2_polynomial(x: f32) -> f32 {
    let p5 = 0x1.3fa206p-13f;
    let p4 = fma(p5, x, 0x1.5f0b82p-10f);
    let p3 = fma(p4, x, 0x1.3b30ap-7f);
    let p2 = fma(p3, x, 0x1.c6af76p-5f);
    let p1 = fma(p2, x, 0x1.ebfbd8p-3f);
    return fma(p1, x, 0x1.62e43p-1f);
}

// The same, with a term less, to 2^-23.
fn exp2_short_polynomial(x: f32) -> f32 {
    let p4 = 0x1.5bfd58p-10f;
    let p3 = fma(p4, x, 0x1.3ceaf8p-7f);
    let p2 = fma(p3, x, 0x1.c6b69ap-5f);
    let p1 = fma(p2, x, 0x1.ebf9bap-3f);
    return fma(p1, x, 0x1.62e42ap-1f);
}

// log(1 + f) / f = 1 - f / 2 + f^2 p(f) for f from -5 / 16 to 3 / 8, to 2^-27.
fn log_polynomial(x: f32) -> f32 {
    let p7 = -0x1.938064p-4f;
    let p6 = fma(p7, x, 0x1.1684a4p-3f);
    let p5 = fma(p6, x, -0x1.06395p-3f);
    let p4 = fma(p5, x, 0x1.202d22p-3f);
    let p3 = fma(p4, x, -0x1.54d04ap-3f);
    let p2 = fma(p3, x, 0x1.99bef2p-3f);
    let p1 = fma(p2, x, -0x1.00016cp-2f);
    return fma(p1, x, 0x1.555526p-2f);
}

// log2(1 + f) / f = LOG2_E + LOG2_E_LOW + f p(f) for 1 + f within sqrt(2) of 1, to 2^-30.
fn log2_polynomial(x: f32) -> f32 {
    let p9 = 0x1.86f55ap-4f;
    let p8 = fma(p9, x, -0x1.570cap-3f);
    let p7 = fma(p8, x, 0x1.6032b4p-3f);
    let p6 = fma(p7, x, -0x1.6f0952p-3f);
    let p5 = fma(p6, x, 0x1.a40d2p-3f);
    let p4 = fma(p5, x, -0x1.ec6f2p-3f);
    let p3 = fma(p4, x, 0x1.277f38p-2f);
    let p2 = fma(p3, x, -0x1.7154b6p-2f);
    let p1 = fma(p2, x, 0x1.ec7088p-2f);
    return fma(p1, x, -0x1.715476p-1f);
}

// atanh(q) / q = 1 + z / 3 + z^2 p(z) for z = q^2, |q| < 3 - sqrt(8), to 2^-36.
fn pow_polynomial(x: f32) -> f32 {
    let p2 = 0x1.dfa11ep-4f;
    let p1 = fma(p2, x, 0x1.24528p-3f);
    return fma(p1, x, 0x1.999ap-3f);
}

// sin(r) / r = 1 + z p(z) for z = r^2, |r| < 0.79, to 2^-27.
fn sin_polynomial(x: f32) -> f32 {
    let p2 = -0x1.992462p-13f;
    let p1 = fma(p2, x, 0x1.1106d6p-7f);
    return fma(p1, x, -0x1.555544p-3f);
}

// cos(r) = 1 - z / 2 + z^2 p(z), likewise, to 2^-32.
fn cos_polynomial(x: f32) -> f32 {
    let p2 = 0x1.99e334p-16f;
    let p1 = fma(p2, x, -0x1.6c0c1ep-10f);
    return fma(p1, x, 0x1.55554ap-5f);
}

// tan(r) / r = 1 + z p(z), likewise, to 2^-29.
fn tan_polynomial(x: f32) -> f32 {
    let p6 = 0x1.23894ap-8f;
    let p5 = fma(p6, x, -0x1.d60a14p-15f);
    let p4 = fma(p5, x, 0x1.66d2p-7f);
    let p3 = fma(p4, x, 0x1.5bf63cp-6f);
    let p2 = fma(p3, x, 0x1.baee0ep-5f);
    let p1 = fma(p2, x, 0x1.110d24p-3f);
    return fma(p1, x, 0x1.555562p-2f);
}

// asin(s) / s = 1 + z p(z) for z = s^2 < 1 / 4, to 2^-27.
fn asin_polynomial(x: f32) -> f32 {
    let p4 = 0x1.5959aap-5f;
    let p3 = fma(p4, x, 0x1.8c415ap-6f);
    let p2 = fma(p3, x, 0x1.747b72p-5f);
    let p1 = fma(p2, x, 0x1.330206p-4f);
    return fma(p1, x, 0x1.5555c8p-3f);
}

// atan(t) / t = 1 + z p(z) for z = t^2 < 1, to 2^-28.
fn atan_polynomial(x: f32) -> f32 {
    let p8 = -0x1.d5a1aap-10f;
    let p7 = fma(p8, x, 0x1.6551e2p-7f);
    let p6 = fma(p7, x, -0x1.fe7d24p-6f);
    let p5 = fma(p6, x, 0x1.da9c2ep-5f);
    let p4 = fma(p5, x, -0x1.5825f2p-4f);
    let p3 = fma(p4, x, 0x1.c0946cp-4f);
    let p2 = fma(p3, x, -0x1.24211ap-3f);
    let p1 = fma(p2, x, 0x1.9991ecp-3f);
    return fma(p1, x, -0x1.55553ep-2f);
}

// sinh(a) / a = 1 + z p(z) for z = a^2 < 1, to 2^-31.
fn sinh_polynomial(x: f32) -> f32 {
    let p3 = 0x1.76771ep-19f;
    let p2 = fma(p3, x, 0x1.a01c22p-13f);
    let p1 = fma(p2, x, 0x1.1110eap-7f);
    return fma(p1, x, 0x1.555556p-3f);
}

// tanh(a) / a = 1 + z p(z) for z = a^2 < 1, to 2^-27.
fn tanh_near_polynomial(x: f32) -> f32 {
    let p6 = -0x1.7806d8p-12f;
    let p5 = fma(p6, x, 0x1.2db79ep-9f);
    let p4 = fma(p5, x, -0x1.04675p-7f);
    let p3 = fma(p4, x, 0x1.600bd6p-6f);
    let p2 = fma(p3, x, -0x1.b96288p-5f);
    let p1 = fma(p2, x, 0x1.110be6p-3f);
    return fma(p1, x, -0x1.55553cp-2f);
}

// (1 - u) / (1 + u) = 1 + u p(u) for 0 < u < exp(-2), to 2^-27.
fn tanh_far_polynomial(x: f32) -> f32 {
    let p4 = -0x1.5dae42p0f;
    let p3 = fma(p4, x, 0x1.e9b04ep0f);
    let p2 = fma(p3, x, -0x1.fe8c22p0f);
    let p1 = fma(p2, x, 0x1.fff54p0f);
    return fma(p1, x, -0x1.ffffe6p0f);
}
