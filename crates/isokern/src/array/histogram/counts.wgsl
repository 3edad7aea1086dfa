// Counts how often each integer below BINS occurs.

@group(0) @binding(0) var<storage> elements: array<Stored>;
// The elements from `head` on, as far as they fill packets.
@group(0) @binding(1) var<storage> packets: array<vec4<u32>>;
// Each count is a low and a high word.
@group(0) @binding(2) var<storage, read_write> totals: array<atomic<u32>>;
@group(0) @binding(3) var<uniform> count: Index;
@group(0) @binding(4) var<uniform> head: Index;
@group(0) @binding(5) var<uniform> bin_count: u32;

// Lanes take different copies of a bin, and so different banks. With none, bins are in `totals` only.
var<workgroup> tallies: array<atomic<u32>, max(SLOTS * COPIES, 1u)>;

fn add_to_total(bin: u32, amount: u32) {
    if atomicAdd(&totals[2u * bin], amount) > ~amount { atomicAdd(&totals[2u * bin + 1u], 1u); }
}

fn tally(bits: Bits, thread: u32) {
    // Bins past the last are counted while they have a slot, and left out at the end.
    if bits >= Bits(select(SLOTS, bin_count, COPIES == 0u)) { return; }
    if COPIES == 0u {
        if u32(bits) < LIMIT { add_to_total(u32(bits), 1u); }
    } else {
        atomicAdd(&tallies[u32(bits) * COPIES + thread % max(COPIES, 1u)], 1u);
    }
}

fn tally_packet(packet: vec4u, thread: u32) {
    for (var at = 0u; at < 128u; at += BIT_COUNT) {
        var bits = Bits(packet[at / 32u] >> (at % 32u)) & ALL_BITS;
        if BIT_COUNT == 64u { bits |= Bits(packet[(at / 32u) | 1u]) << (BIT_COUNT / 2u); }
        tally(bits, thread);
    }
}

@compute @workgroup_size(THREADS)
fn count_bins(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let packet_count = arrayLength(&packets);
    let step = groups.x * THREADS;
    for (var i = group.x * THREADS + thread; i < packet_count; i += 2u * step) {
        let first = packets[i];
        let has_second = i + step < packet_count;
        let second = packets[select(i, i + step, has_second)];
        tally_packet(first, thread);
        if has_second { tally_packet(second, thread); }
    }
    let packed = Index(packet_count) * Index(128u / BIT_COUNT);
    for (var i = Index(group.x * THREADS + thread); i < count - packed; i += Index(step)) {
        tally(to_bits(elements[select(i + packed, i, i < head)]), thread);
    }
    workgroupBarrier();
    for (var bin = thread; bin < min(min(bin_count, LIMIT), SLOTS) && COPIES > 0u; bin += THREADS) {
        var total = 0u;
        for (var k = 0u; k < COPIES; k++) { total += atomicLoad(&tallies[bin * COPIES + (thread + k) % max(COPIES, 1u)]); }
        if total > 0u { add_to_total(bin, total); }
    }
}
