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

// With no slots, bins are in `totals` only.
var<workgroup> partial: array<atomic<u32>, max(SLOTS * BIN_WORDS, 1u)>;

// Tells whether the word overflowed.
fn add_word(to_totals: bool, at: u32, amount: u32) -> bool {
    if to_totals { return atomicAdd(&totals[at], amount) > ~amount; }
    return atomicAdd(&partial[at], amount) > ~amount;
}

fn add_carrying(to_totals: bool, at: u32, amount: u32) {
    if !add_word(to_totals, at, amount) { return; }
    for (var next = at + 1u; add_word(to_totals, next, 1u); next++) {}
}

fn add_weight(bin: u32, bits: u32) {
    let exponent = (bits >> 23u) & 255u;
    let first = bin * BIN_WORDS;
    if exponent == 255u {
        let infinity = select(SAW_INFINITY, SAW_MINUS_INFINITY, bits >= MINUS);
        atomicOr(&totals[first + 2u * LIMBS], u32(select(SAW_NAN, infinity, bits << 9u == 0u)));
        return;
    }
    let mantissa = (bits & 0x7fffffu) | select(0x800000u, 0u, exponent == 0u);
    let shift = max(exponent, 1u);
    let at = first + (bits >> 31u) * LIMBS + shift / 32u;
    let overflows = add_word(SLOTS == 0u, at, mantissa << (shift % 32u));
    let high = (mantissa >> 1u >> (31u - shift % 32u)) + u32(overflows);
    if high != 0u { add_carrying(SLOTS == 0u, at + 1u, high); }
}

@compute @workgroup_size(THREADS)
fn sum_weights(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let step = Index(groups.x) * Index(THREADS * BATCH);
    for (var first = Index(group.x) * Index(THREADS * BATCH) + Index(thread); first < count; first += step) {
        var fetched_bins: array<Bits, BATCH>;
        var fetched_weights: array<f32, BATCH>;
        for (var k = 0u; k < BATCH; k++) {
            let i = first + Index(k * THREADS);
            fetched_bins[k] = ~Bits();
            if i < count {
                fetched_bins[k] = Bits(bins[i]);
                fetched_weights[k] = f32(weights[i]);
            }
        }
        for (var k = 0u; k < BATCH; k++) {
            if fetched_bins[k] < Bits(bin_count) { add_weight(u32(fetched_bins[k]), bitcast<u32>(fetched_weights[k])); }
        }
    }
    workgroupBarrier();
    for (var at = thread; at < min(bin_count, SLOTS) * BIN_WORDS; at += THREADS) {
        let amount = atomicLoad(&partial[at]);
        if amount != 0u { add_carrying(true, at, amount); }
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
