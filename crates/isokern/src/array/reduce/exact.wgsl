// The exact sum of f32 values. Integer addition has no order, so any schedule gives the same bits.
//
// An invocation keeps an i64 for each run of 16 exponents. A term is below 2^39 there, so a
// workgroup may take 2^24 of them, and 2^13 workgroups may add their digits together.

const BINS = 16u;
const SHARERS = GROUP_SIZE / BINS;

struct Summing {
    packets: Index,
    // The workgroups of this launch, and of all that add to the same totals.
    groups: u32,
    arrivals: u32,
}

@group(0) @binding(0) var<uniform> summing: Summing;
// The digits, the flags and a count of the workgroups that have arrived. They are left zero.
@group(0) @binding(1) @coherent var<storage, read_write> totals: array<atomic<i32>, WORDS + 1u>;
@group(0) @binding(2) var<storage, read_write> sum: array<i32, WORDS>;

var<workgroup> bins: array<i64, BINS * GROUP_SIZE>;
var<workgroup> group_flags: atomic<i32>;

// The greatest bits as a signed and as an unsigned number tell all that the flags need.
struct Extremes { signed: i32, unsigned: u32 }

fn add_packet(fetched: Fetched, thread: u32, seen: ptr<function, Extremes>) {
    var terms = values(fetched);
    for (var lane = 0u; lane < WIDTH; lane++) {
        let bits = bitcast<u32>(terms[lane]);
        *seen = Extremes(max(seen.signed, i32(bits)), max(seen.unsigned, bits));
        // The term is mantissa * 2^(exponent - 150). A subnormal's is twice its fraction.
        let mantissa = min((bits & 0x7fffffu) | 0x800000u, bits << 1u);
        let factor = ((i32(bits) >> 31u) | 1) << ((bits >> 23u) & 15u);
        let bin = (bits >> (27u - firstLeadingBit(u32(GROUP_SIZE)))) & (15u * GROUP_SIZE);
        bins[bin | thread] += i64(i32(mantissa)) * i64(factor);
    }
}

fn flags_of(seen: Extremes) -> i32 {
    let saw_nan = (seen.signed > i32(INFINITY)) | (seen.unsigned > (MINUS | INFINITY));
    return i32(seen.signed >= 0) * SAW_CLEAR_SIGN
        + i32(seen.signed == i32(INFINITY)) * SAW_INFINITY
        + i32(seen.unsigned == (MINUS | INFINITY)) * SAW_MINUS_INFINITY
        + i32(saw_nan) * SAW_NAN;
}

// Sums this workgroup's terms, and gives each of the first WORDS invocations its word.
fn sum_group(group: u32, thread: u32) -> i32 {
    var seen = Extremes(-1, 0u);
    let stride = Index(summing.groups) * (GROUP_SIZE * UNROLL);
    var at = Index(group) * (GROUP_SIZE * UNROLL);
    for (; at + GROUP_SIZE * UNROLL <= summing.packets; at += stride) {
        var fetched: array<Fetched, UNROLL>;
        for (var k = 0u; k < UNROLL; k++) { fetched[k] = fetch(at + Index(k * GROUP_SIZE + thread)); }
        for (var k = 0u; k < UNROLL; k++) { add_packet(fetched[k], thread, &seen); }
    }
    for (at += Index(thread); at < summing.packets; at += GROUP_SIZE) {
        add_packet(fetch(at), thread, &seen);
    }
    let flags = flags_of(seen);
    if flags != 0 { atomicOr(&group_flags, flags); }
    workgroupBarrier();

    // Each bin's total ends up in its first element, in two steps.
    let first = thread / SHARERS * GROUP_SIZE + thread % SHARERS;
    var total = 0li;
    for (var k = 0u; k < BINS; k++) { total += bins[first + k * SHARERS]; }
    bins[first] = total;
    workgroupBarrier();
    if thread % SHARERS == 0u {
        for (var k = 1u; k < SHARERS; k++) { total += bins[first + k]; }
        bins[first] = total;
    }
    workgroupBarrier();

    var digit = 0;
    for (var place = 0u; place < 4u; place++) {
        let bin = thread - place;
        if bin < BINS {
            let part = i32(bins[bin * GROUP_SIZE] >> (16u * place));
            digit += select(part & 0xffff, part, place == 3u);
        }
    }
    if thread == DIGITS { digit = atomicLoad(&group_flags); }
    return digit;
}

fn add_to_totals(thread: u32, word: i32) {
    if thread < DIGITS && word != 0 { atomicAdd(&totals[thread], word); }
    if thread == DIGITS { atomicOr(&totals[thread], word); }
}

fn take_totals(thread: u32) {
    if thread <= WORDS {
        let word = atomicExchange(&totals[thread], 0);
        if thread < WORDS { sum[thread] = word; }
    }
}

// For a sum that is one workgroup.
@compute @workgroup_size(GROUP_SIZE)
fn sum_alone(@builtin(local_invocation_index) thread: u32) {
    let word = sum_group(0u, thread);
    if thread < WORDS { sum[thread] = word; }
}

var<workgroup> is_last: bool;

// The last workgroup to arrive writes the sum.
@compute @workgroup_size(GROUP_SIZE)
fn sum_together(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    add_to_totals(thread, sum_group(group.x, thread));
    if thread < WORDS { deviceFence(); }
    storageBarrier();
    if thread == 0u {
        is_last = u32(atomicAdd(&totals[WORDS], 1)) + 1u == summing.arrivals;
        if is_last { deviceFence(); }
    }
    workgroupBarrier();
    storageBarrier();
    if is_last { take_totals(thread); }
}

// For devices with no fence: `collect_sum` follows in a launch of its own.
@compute @workgroup_size(GROUP_SIZE)
fn sum_apart(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    add_to_totals(thread, sum_group(group.x, thread));
}

@compute @workgroup_size(32)
fn collect_sum(@builtin(local_invocation_index) thread: u32) { take_totals(thread); }
