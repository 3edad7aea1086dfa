// The exact sum of f32 values. Integer addition has no order, so any schedule gives the same bits.
//
// A term is below 2^39 in its bin, so a workgroup may take 2^24 of them, and 2^13 workgroups may
// add their digits together.

const UNROLL = TERMS / WIDTH;
const TILE = Index(GROUP_SIZE * UNROLL);
const SHARERS = GROUP_SIZE / BINS;

struct Summing {
    packets: Index,
    // The workgroups of this launch, and of all that add to the same totals.
    groups: u32,
    arrivals: u32,
}

@group(0) @binding(0) var<uniform> summing: Summing;
@group(0) @binding(2) var<storage, read_write> sum: array<i32, WORDS>;

var<workgroup> group_flags: atomic<i32>;

// Sums this workgroup's terms, and gives each of the first WORDS invocations its word.
fn sum_group(group: u32, thread: u32) -> i32 {
    var seen = Extremes(-1, 0u);
    let stride = Index(summing.groups) * TILE;
    var at = Index(group) * TILE;
    for (; at + TILE <= summing.packets; at += stride) {
        var fetched: array<Fetched, UNROLL>;
        for (var k = 0u; k < UNROLL; k++) { fetched[k] = fetch(at + Index(k * GROUP_SIZE + thread)); }
        var terms: Terms;
        for (var k = 0u; k < UNROLL; k++) {
            var packet = values(fetched[k]);
            for (var lane = 0u; lane < WIDTH; lane++) { terms[k * WIDTH + lane] = packet[lane]; }
        }
        add_terms(terms, thread, &seen);
    }
    for (at += Index(thread); at < summing.packets; at += GROUP_SIZE) {
        var packet = values(fetch(at));
        for (var lane = 0u; lane < WIDTH; lane++) { add_term(packet[lane], thread, &seen); }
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

// For a sum that is one workgroup.
@compute @workgroup_size(GROUP_SIZE)
fn sum_alone(@builtin(local_invocation_index) thread: u32) {
    let word = sum_group(0u, thread);
    if thread < WORDS { sum[thread] = word; }
}

// Each word in the high half, and in the low half how many workgroups have added to it. So whoever
// adds last knows that, with no fence. They are left zero.
@group(0) @binding(3) var<storage, read_write> counted: array<atomic<i64>, WORDS>;

@compute @workgroup_size(GROUP_SIZE)
fn sum_together(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var word = sum_group(group.x, thread);
    if thread >= WORDS { return; }
    if thread == DIGITS {
        atomicOr(&counted[thread], i64(word) << 32u);
        word = 0;
    }
    let before = atomicAdd(&counted[thread], (i64(word) << 32u) + 1);
    if u32(before) + 1u == summing.arrivals {
        sum[thread] = i32(before >> 32u) + word;
        atomicStore(&counted[thread], 0);
    }
}

// For devices with no 64-bit atomics: `collect_sum` follows in a launch of its own, and leaves zeros.
@group(0) @binding(1) var<storage, read_write> totals: array<atomic<i32>, WORDS>;

@compute @workgroup_size(GROUP_SIZE)
fn sum_apart(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let word = sum_group(group.x, thread);
    if thread < DIGITS && word != 0 { atomicAdd(&totals[thread], word); }
    if thread == DIGITS { atomicOr(&totals[thread], word); }
}

@compute @workgroup_size(WORDS)
fn collect_sum(@builtin(local_invocation_index) thread: u32) { sum[thread] = atomicExchange(&totals[thread], 0); }
