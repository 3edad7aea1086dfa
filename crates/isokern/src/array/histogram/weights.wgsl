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

// A workgroup with slots first sums the weights from 2^-63 to 2^57 by itself. For each run of eight
// exponents it has a signed word, so that a weight takes one addition, and a count of its overflows.
const LOWEST = 64u;
const RUNS = 15u;
const SLOT_WORDS = 2u * RUNS + 1u;
var<workgroup> partial: array<atomic<i32>, max(SLOTS, 1u) * SLOT_WORDS>;

struct Element { bin: Bits, weight: u32 }

// The exponent less the lowest, above the fraction.
fn windowed(weight: u32) -> u32 { return (weight << 1u) - (LOWEST << 24u); }
fn is_local(element: Element) -> bool { return (element.bin < Bits(SLOTS)) & (windowed(element.weight) < RUNS << 27u); }
fn sign_of(weight: u32) -> i32 { return (i32(weight) >> 31u) | 1; }

fn word_of(element: Element) -> u32 {
    return u32(min(element.bin, Bits(max(SLOTS, 1u) - 1u))) * SLOT_WORDS + min(windowed(element.weight) >> 27u, RUNS - 1u);
}

// The additions have no branch between them, so that they overlap.
fn add_batch(batch: array<Element, BATCH>) {
    var overflows: array<i32, BATCH>;
    var has_strays = SLOTS == 0u;
    for (var k = 0u; k < BATCH && SLOTS > 0u; k++) {
        let weight = batch[k].weight;
        let scaled = i32((weight & 0x7fffffu) | 0x800000u) * (sign_of(weight) << ((weight >> 23u) % 8u));
        let amount = select(0, scaled, is_local(batch[k]));
        let before = atomicAdd(&partial[word_of(batch[k])], amount);
        overflows[k] = (before ^ (before + amount)) & (amount ^ (before + amount));
        has_strays |= !is_local(batch[k]);
    }
    for (var k = 0u; k < BATCH; k++) {
        if overflows[k] < 0 { atomicAdd(&partial[word_of(batch[k]) + RUNS], sign_of(batch[k].weight)); }
    }
    if !has_strays { return; }
    for (var k = 0u; k < BATCH; k++) {
        if !is_local(batch[k]) && batch[k].bin < Bits(bin_count) { add_directly(u32(batch[k].bin), batch[k].weight); }
    }
}

fn load_batch(first: Index) -> array<Element, BATCH> {
    var batch: array<Element, BATCH>;
    if first + Index(THREADS * (BATCH - 1u)) < count {
        for (var k = 0u; k < BATCH; k++) { batch[k] = element_at(first + Index(k * THREADS)); }
        return batch;
    }
    for (var k = 0u; k < BATCH; k++) {
        if first + Index(k * THREADS) < count { batch[k] = element_at(first + Index(k * THREADS)); }
    }
    return batch;
}

fn element_at(i: Index) -> Element { return Element(Bits(bins[i]), bitcast<u32>(f32(weights[i]))); }

@compute @workgroup_size(THREADS)
fn sum_weights(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let step = Index(groups.x) * Index(THREADS * BATCH);
    for (var first = Index(group.x) * Index(THREADS * BATCH) + Index(thread); first < count; first += step) {
        add_batch(load_batch(first));
    }
    workgroupBarrier();
    for (var at = thread; at < min(bin_count, SLOTS) * SLOT_WORDS; at += THREADS) {
        let word = atomicLoad(&partial[at]);
        let place = at % SLOT_WORDS;
        let shift = LOWEST + 8u * (place % RUNS) + 32u * (place / RUNS);
        if word != 0 { add_to_total(at / SLOT_WORDS, word < 0, u32(abs(word)), shift); }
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
