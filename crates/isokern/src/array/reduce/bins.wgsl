// One invocation's part of an exact sum: an i64 for each run of 16 exponents.

const BINS = 16u;
var<workgroup> bins: array<i64, BINS * GROUP_SIZE>;

// The greatest bits as a signed and as an unsigned number tell all that the flags need.
struct Extremes { signed: i32, unsigned: u32 }

fn flags_of(seen: Extremes) -> i32 {
    let saw_nan = (seen.signed > i32(INFINITY)) | (seen.unsigned > (MINUS | INFINITY));
    return i32(seen.signed >= 0) * SAW_CLEAR_SIGN
        + i32(seen.signed == i32(INFINITY)) * SAW_INFINITY
        + i32(seen.unsigned == (MINUS | INFINITY)) * SAW_MINUS_INFINITY
        + i32(saw_nan) * SAW_NAN;
}

fn add_to_bin(term: f32, thread: u32) {
    let bits = bitcast<u32>(term);
    // The term is mantissa * 2^(exponent - 150). A subnormal's is twice its fraction.
    let mantissa = min((bits & 0x7fffffu) | 0x800000u, bits << 1u);
    let factor = ((i32(bits) >> 31u) | 1) << ((bits >> 23u) & 15u);
    let bin = (bits >> (27u - firstLeadingBit(u32(GROUP_SIZE)))) & (15u * GROUP_SIZE);
    bins[bin | thread] += i64(i32(mantissa)) * i64(factor);
}

fn add_term(term: f32, thread: u32, seen: ptr<function, Extremes>) {
    *seen = Extremes(max(seen.signed, bitcast<i32>(term)), max(seen.unsigned, bitcast<u32>(term)));
    add_to_bin(term, thread);
}

const TERMS = 16u;
alias Terms = array<f32, TERMS>;

// Terms of like size are first made into a few floats with the same sum, which is quicker than
// binning each. Adding a term to a much larger total rounds it to that total's last place. What was
// rounded off is a float too, and goes on to a total 2^19 times smaller; the last total is small
// enough to take it whole. This is the extraction of Rump, Ogita and Oishi (2008).
const LEVELS = 3u;
const LEVEL_STEP = 19u;
const HEADROOM = 6u;
const WIDEST_SPREAD = 15u + LEVEL_STEP * (LEVELS - 2u);
// Between these biased exponents, no total overflows and nothing is subnormal.
const LOWEST_TOP = 24u + WIDEST_SPREAD;
const HIGHEST_TOP = 253u - HEADROOM;

fn add_terms(given: Terms, thread: u32, seen: ptr<function, Extremes>) {
    var terms = given;
    var least = 0xffffffffu;
    var most = LOWEST_TOP << 24u;
    var signs = -1;
    for (var k = 0u; k < TERMS; k++) {
        let size = bitcast<u32>(terms[k]) << 1u;
        // Taking one leaves zeros out.
        least = min(least, size - 1u);
        most = max(most, size);
        signs &= bitcast<i32>(terms[k]);
    }
    let top = most >> 24u;
    let is_alike = (top <= HIGHEST_TOP) & ((least >> 24u) + WIDEST_SPREAD >= top);
    if !ROUNDS_AS_WRITTEN || !all_agree(is_alike) {
        for (var k = 0u; k < TERMS; k++) { add_term(terms[k], thread, seen); }
        return;
    }
    seen.signed = max(seen.signed, signs >> 31u);
    for (var level = 0u; level < LEVELS - 1u; level++) {
        let start = bitcast<f32>(((top + HEADROOM - level * LEVEL_STEP) << 23u) | 0x400000u);
        var total = start;
        for (var k = 0u; k < TERMS; k++) {
            let next = total + terms[k];
            terms[k] -= next - total;
            total = next;
        }
        add_to_bin(total - start, thread);
    }
    var rest = terms[0];
    for (var k = 1u; k < TERMS; k++) { rest += terms[k]; }
    add_to_bin(rest, thread);
}
