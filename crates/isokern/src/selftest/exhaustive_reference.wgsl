// The maths functions in f64, to about 38 bits, for measuring errors on the device. They use
// Taylor series and identities, and share nothing with the functions that they judge.
// The host links in `reference(x, y)`.

enable wgpu_f64;

const LN_2 = 0.6931471805599453;
const PI = 3.141592653589793;

fn infinity() -> f64 { return f64(bitcast<f32>(INFINITY_BITS)); }
fn not_a_number() -> f64 { return f64(bitcast<f32>(0x7fc00000u)); }
fn with_sign(magnitude: f64, x: f64) -> f64 { return select(magnitude, -magnitude, x < 0.0); }
fn power_of_two(k: i64) -> f64 { return bitcast<f64>((k + 1023li) << 52u); }
fn exponent_of(x: f64) -> i64 { return (bitcast<i64>(abs(x)) >> 52u) - 1023li; }

// Keeps NaN, unlike `clamp`.
fn bound(x: f64, limit: f64) -> f64 { return select(x, with_sign(limit, x), abs(x) > limit); }

fn error(x: f32, y: f32, result: f32) -> f32 {
    let exact = reference(f64(x), f64(y));
    let per_ulp = power_of_two(23li - max(exponent_of(exact), -126li));
    let ulps = f32(abs(f64(result) - exact) * per_ulp);
    let overflowed = (result == f32(exact)) & (abs(f64(result)) == infinity());
    let right = overflowed | ((result != result) & (exact != exact));
    return select(select(bitcast<f32>(INFINITY_BITS), ulps, ulps == ulps), 0.0, right);
}

// `exp(x) - less`, where `less` is 0 or 1.
fn exp_less(x: f64, less: f64) -> f64 {
    let bounded = bound(x, 300.0);
    let rounded = bounded * (1.0 / LN_2) + 0x1.8p52;
    let r = bounded - (rounded - 0x1.8p52) * LN_2;
    let high = 1.0 / 40320 + r * (1.0 / 362880 + r * (1.0 / 3628800));
    let middle = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * high));
    let series = r * (1.0 + r * (0.5 + r * (1.0 / 6 + r * (1.0 / 24 + r * middle))));
    let scale = power_of_two(bitcast<i64>(rounded));
    return series * scale + (scale - less);
}

// `1 + z / 3 + z^2 / 5 + ...`
fn odd_reciprocals(z: f64) -> f64 {
    let high = 1.0 / 9 + z * (1.0 / 11 + z * (1.0 / 13 + z * (1.0 / 15 + z * (1.0 / 17))));
    return 1.0 + z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * high)));
}

fn exact_log(x: f64) -> f64 {
    let k = exponent_of(x * 1.4142);
    let m = x * power_of_two(-k);
    let s = (m - 1.0) / (m + 1.0);
    let finite = f64(i32(k)) * LN_2 + 2.0 * s * odd_reciprocals(s * s);
    let ordinary = select(finite, x, x == infinity());
    return select(select(not_a_number(), -infinity(), x == 0.0), ordinary, x > 0.0);
}

fn log_one_plus(u: f64) -> f64 {
    return select(exact_log(1.0 + u), u * (1.0 - u * (0.5 - u * (1.0 / 3))), abs(u) < 1e-4);
}

fn exact_pow(x: f64, y: f64) -> f64 {
    let magnitude = exp_less(y * exact_log(abs(x)), 0.0);
    let whole = floor(y) == y;
    let signed = select(magnitude, with_sign(magnitude, x), whole & (floor(y * 0.5) != y * 0.5));
    let undefined = (x < 0.0) & (x != -infinity()) & !whole;
    return select(select(signed, not_a_number(), undefined), 1.0, (x == 1.0) | (y == 0.0));
}

struct Angle { quadrants: f64, fraction: f64 }

fn add_quadrants(angle: Angle, quadrants: f64) -> Angle {
    let sum = angle.fraction + (quadrants - 4.0 * round(quadrants * 0.25));
    return Angle(angle.quadrants + round(sum), sum - round(sum));
}

// `sin(x + quadrants * pi / 2)`. Each product of an f32 and 28 bits of 2 / pi is exact.
fn exact_sin(x: f64, quadrants: f64) -> f64 {
    var angle = Angle(quadrants, 0.0);
    angle = add_quadrants(angle, x * 0x0.a2f9836p0);
    angle = add_quadrants(angle, x * 0x0.e4e4415p-28);
    angle = add_quadrants(angle, x * 0x0.29fc275p-56);
    angle = add_quadrants(angle, x * 0x0.7d1f534p-84);
    angle = add_quadrants(angle, x * 0x0.ddc0db6p-112);
    angle = add_quadrants(angle, x * 0x0.295993cp-140);
    angle = add_quadrants(angle, x * 0x0.439041fp-168);
    angle = add_quadrants(angle, x * 0x0.e5163abp-196);
    let r = angle.fraction * (PI / 2);
    let z = r * r;
    let high = 1.0 / 5040 - z * (1.0 / 362880 - z * (1.0 / 39916800 - z * (1.0 / 6227020800)));
    let sine = r * (1.0 - z * (1.0 / 6 - z * (1.0 / 120 - z * high)));
    let quadrant = angle.quadrants - 4.0 * floor(angle.quadrants * 0.25);
    let magnitude = select(sine, sqrt(1.0 - sine * sine), (quadrant == 1.0) | (quadrant == 3.0));
    return select(magnitude, -magnitude, quadrant >= 2.0);
}

fn exact_tan(x: f64) -> f64 { return exact_sin(x, 0.0) / exact_sin(x, 1.0); }

fn halve_angle(tangent: f64) -> f64 { return tangent / (1.0 + sqrt(1.0 + tangent * tangent)); }

fn exact_atan(x: f64) -> f64 {
    let t = halve_angle(halve_angle(halve_angle(bound(x, 1e100))));
    return 8.0 * t * odd_reciprocals(-t * t);
}

fn exact_asin(x: f64) -> f64 { return exact_atan(x / sqrt((1.0 - x) * (1.0 + x))); }
fn exact_acos(x: f64) -> f64 { return 2.0 * exact_atan(sqrt((1.0 - x) / (1.0 + x))); }

fn exact_atan2(y: f64, x: f64) -> f64 {
    let half_turn = select(f64(PI), f64(-PI), bitcast<i64>(y) < 0li);
    return exact_atan(select(y / x, y, (y == 0.0) & (x == 0.0))) + select(0.0, half_turn, bitcast<i64>(x) < 0li);
}

fn exact_sinh(x: f64) -> f64 {
    let e = exp_less(abs(x), 1.0);
    return with_sign(0.5 * (e + e / (e + 1.0)), x);
}

fn exact_cosh(x: f64) -> f64 {
    let e = exp_less(x, 0.0);
    return 0.5 * (e + 1.0 / e);
}

fn exact_tanh(x: f64) -> f64 {
    let e = exp_less(2.0 * x, 1.0);
    return e / (e + 2.0);
}

fn exact_asinh(x: f64) -> f64 {
    let a = abs(x);
    return with_sign(log_one_plus(a + a * halve_angle(bound(a, 1e100))), x);
}

fn exact_acosh(x: f64) -> f64 {
    return select(not_a_number(), exact_log(x + sqrt(x * x - 1.0)), x >= 1.0);
}

fn exact_atanh(x: f64) -> f64 {
    return with_sign(0.5 * log_one_plus(2.0 * abs(x) / (1.0 - abs(x))), x);
}
