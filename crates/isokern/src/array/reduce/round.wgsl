// Divides an exact sum and rounds it once, on the bits, as `ExactSum` does on the host.
// Another source declares the `sum`, in digits, and the `divisor`.

// Enough for the carries out of the last digit.
const PLACES = DIGITS + 2u;

var<private> places: array<u32, PLACES>;

// Carries the sum times `sign` into `places`, and says whether that is negative.
fn carry_digits(sign: i64) -> bool {
    var carry = 0li;
    for (var k = 0u; k < PLACES; k++) {
        if k < DIGITS { carry += sign * i64(sum[k]); }
        places[k] = u32(carry) & 0xffffu;
        carry >>= 16u;
    }
    return carry < 0;
}

// The magnitude of the quotient. Its leading 32 bits or more are kept, and the rest only counted.
fn rounded_quotient() -> u32 {
    var leading = 0lu;
    var remainder = 0lu;
    var dropped = 0u;
    var inexact = false;
    for (var k = PLACES; k > 0u; k--) {
        let dividend = (remainder << 16u) | u64(places[k - 1u]);
        if leading < 0x100000000lu {
            var digit = dividend;
            if divisor != 1 { digit /= divisor; }
            leading = (leading << 16u) | digit;
            remainder = dividend - digit * divisor;
        } else {
            dropped += 16u;
            inexact |= places[k - 1u] != 0u;
        }
    }
    let shift = max(64u - u32(countLeadingZeros(leading)), 25u) - 24u;
    let mantissa = u32(leading >> shift);
    let twice_rest = ((leading - (u64(mantissa) << shift)) << 1u) | u64(inexact || remainder != 0);
    let up = twice_rest + u64(mantissa & 1u) > (1lu << shift);
    return min((min(shift + dropped - 1u, 255u) << 23u) + mantissa + u32(up), INFINITY);
}

// The bits of the f32.
fn rounded_sum() -> u32 {
    let flags = sum[DIGITS];
    let special = flags & ~SAW_CLEAR_SIGN;
    if special == SAW_INFINITY { return INFINITY; }
    if special == SAW_MINUS_INFINITY { return MINUS | INFINITY; }
    if special != 0 { return 0x7fc00000u; }
    let is_negative = carry_digits(1);
    if is_negative { _ = carry_digits(-1); }
    return rounded_quotient() | select(0u, MINUS, is_negative || flags == 0);
}
