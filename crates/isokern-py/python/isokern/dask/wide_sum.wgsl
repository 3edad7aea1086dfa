// The exact sum of f64 terms, from their bits. Each invocation writes one row of counters, and the
// sums of the columns are the total. The host defines DIGITS.
//
// A term is a whole number of 2^-1074. It adds its 32-bit digits to three of the first DIGITS
// counters, which have room for 2^31 terms. The rest count terms of the kinds below.

const NAN = DIGITS;
const INFINITY = DIGITS + 1;
const MINUS_INFINITY = DIGITS + 2;
const MINUS_ZERO = DIGITS + 3;
const COUNTERS = DIGITS + 4;

@group(0) @binding(0) var<storage> terms: array<vec2u>;
@group(0) @binding(1) var<storage, read_write> rows: array<array<i64, COUNTERS>>;
// The most terms of one invocation.
@group(0) @binding(2) var<uniform> share: u32;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var counters: array<i64, COUNTERS>;
    for (var n = 0u; n < share; n++) {
        let index = (group.x * share + n) * 64u + lane;
        if index >= arrayLength(&terms) { break; }
        let term = terms[index];
        let is_negative = (term.y >> 31u) == 1u;
        let exponent = (term.y >> 20u) & 0x7ffu;
        let fraction = (u64(term.y & 0xfffffu) << 32u) | u64(term.x);
        if exponent == 0x7ffu {
            counters[select(u32(NAN), u32(INFINITY) + u32(is_negative), fraction == 0)] += 1;
        } else if exponent == 0u && fraction == 0 {
            counters[MINUS_ZERO] += i64(is_negative);
        } else {
            let significand = fraction | (u64(exponent != 0u) << 52u);
            let position = max(exponent, 1u) - 1u;
            let digit = position / 32u;
            let shift = position % 32u;
            let upper = significand >> (32u - shift);
            let sign = select(1li, -1li, is_negative);
            counters[digit] += sign * i64(u32(significand << shift));
            counters[digit + 1u] += sign * i64(u32(upper));
            counters[digit + 2u] += sign * i64(upper >> 32u);
        }
    }
    rows[group.x * 64u + lane] = counters;
}
