// Sums the weights of each bin exactly, so that their order cannot matter.
//
// A bin has two unsigned integers of ten words, for its positive and its negative weights in units
// of 2^-150, and then a word of flags. Whoever overflows a word carries into the next.

const THREADS = 256u;
const LIMBS = 10u;
const BIN_WORDS = 2u * LIMBS + 1u;
const BATCH = 4u;

@group(1) @binding(0) var<storage> bins: array<Stored>;
@group(1) @binding(1) var<storage> weights: array<WEIGHT_Stored>;
@group(1) @binding(2) var<storage, read_write> totals: array<atomic<u32>>;
@group(1) @binding(3) var<uniform> count: Index;
@group(1) @binding(4) var<uniform> bin_count: u32;

// Tells whether the word overflowed.
fn add_word(at: u32, amount: u32) -> bool { return atomicAdd(&totals[at], amount) > ~amount; }

// Adds `size * 2^shift` units.
fn add_to_total(bin: u32, is_negative: bool, size: u32, shift: u32) {
    let at = bin * BIN_WORDS + u32(is_negative) * LIMBS + shift / 32u;
    var high = (size >> 1u >> (31u - shift % 32u)) + u32(add_word(at, size << (shift % 32u)));
    for (var next = at + 1u; high != 0u; next++) { high = u32(add_word(next, high)); }
}

fn add_directly(bin: u32, bits: u32) {
    let exponent = (bits >> 23u) & 255u;
    if exponent == 255u {
        let infinity = select(SAW_INFINITY, SAW_MINUS_INFINITY, bits >= MINUS);
        atomicOr(&totals[bin * BIN_WORDS + 2u * LIMBS], u32(select(SAW_NAN, infinity, bits << 9u == 0u)));
    } else if bits << 1u != 0u {
        let mantissa = (bits & 0x7fffffu) | select(0x800000u, 0u, exponent == 0u);
        add_to_total(bin, bits >= MINUS, mantissa, max(exponent, 1u));
    }
}

// A workgroup with slots first sums the weights from 2^-63 to 2^65 by itself. It has a signed word
// for each run of eight exponents, so a weight takes one addition. A word that overflows carries
// into the fourth from it, and the last words take only carries.
const LOWEST = 64u;
const EXPONENTS = 128u;
var<workgroup> partial: array<atomic<i32>, max(SLOTS * BIN_WORDS, 1u)>;

fn add_weight(bin: u32, bits: u32) {
    let exponent = ((bits >> 23u) & 255u) - LOWEST;
    if SLOTS == 0u || exponent >= EXPONENTS {
        add_directly(bin, bits);
        return;
    }
    var amount = i32((bits & 0x7fffffu) | 0x800000u) * (((i32(bits) >> 31u) | 1) << (exponent % 8u));
    var at = bin * BIN_WORDS + exponent / 8u;
    loop {
        let before = atomicAdd(&partial[at], amount);
        if ((before ^ (before + amount)) & (amount ^ (before + amount))) >= 0 { break; }
        amount = (amount >> 31u) | 1;
        at += 4u;
    }
}

fn add_element(bin: Bits, weight: f32) {
    // Testing the slots too spares their bounds checks.
    if bin < Bits(select(min(bin_count, SLOTS), bin_count, SLOTS == 0u)) { add_weight(u32(bin), bitcast<u32>(weight)); }
}

@compute @workgroup_size(THREADS)
fn sum_weights(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let step = Index(groups.x) * Index(THREADS * BATCH);
    var first = Index(group.x) * Index(THREADS * BATCH) + Index(thread);
    for (; first + Index(THREADS * (BATCH - 1u)) < count; first += step) {
        var fetched_bins: array<Bits, BATCH>;
        var fetched_weights: array<f32, BATCH>;
        for (var k = 0u; k < BATCH; k++) {
            fetched_bins[k] = Bits(bins[first + Index(k * THREADS)]);
            fetched_weights[k] = f32(weights[first + Index(k * THREADS)]);
        }
        for (var k = 0u; k < BATCH; k++) { add_element(fetched_bins[k], fetched_weights[k]); }
    }
    for (; first < count; first += Index(THREADS)) { add_element(Bits(bins[first]), f32(weights[first])); }
    workgroupBarrier();
    for (var at = thread; at < min(bin_count, SLOTS) * BIN_WORDS; at += THREADS) {
        let word = atomicLoad(&partial[at]);
        if word != 0 { add_to_total(at / BIN_WORDS, word < 0, u32(abs(word)), LOWEST + 8u * (at % BIN_WORDS)); }
    }
}

@group(1) @binding(5) var<storage, read_write> sums: array<u32>;

const divisor = 1lu;
var<private> sum: array<i32, WORDS>;

@compute @workgroup_size(64)
fn round_bins(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= bin_count { return; }
    let first = id.x * BIN_WORDS;
    for (var k = 0u; k < DIGITS; k++) {
        let words = vec2(atomicLoad(&totals[first + k / 2u]), atomicLoad(&totals[first + LIMBS + k / 2u]));
        let digits = (words >> vec2(16u * (k % 2u))) & vec2(select(0xffffu, ~0u, k == DIGITS - 1u));
        sum[k] = i32(digits.x - digits.y);
    }
    sum[DIGITS] = i32(atomicLoad(&totals[first + 2u * LIMBS])) | SAW_CLEAR_SIGN;
    sums[id.x] = rounded_sum();
}
