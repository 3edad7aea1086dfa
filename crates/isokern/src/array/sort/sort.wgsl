// One pass of a stable radix sort, over eight bits. Each workgroup has a span of tiles. It counts
// their digits; once all counts are scanned, it sorts each tile and writes it out in runs.

const THREADS = 256u;
const RUNS = THREADS / 32u;
const TILE = THREADS * ITEMS;

@group(0) @binding(0) var<storage> keys: array<KEY_Stored>;
@group(0) @binding(1) var<uniform> count: Index;
@group(0) @binding(2) var<uniform> span: u32;
@group(0) @binding(3) var<uniform> shift: u32;

// Every NaN is equal, and after everything else.
fn digit_of(bits: Bits) -> u32 {
    return u32(select(to_key(bits), ALL_BITS, is_nan(bits)) >> shift) & 255u;
}

fn span_end(group: u32) -> Index { return min(count, Index(group + 1u) * Index(span)); }

// By digit, and then by workgroup.
@group(0) @binding(4) var<storage, read_write> digit_counts: array<Index>;

const COPIES = 16u;
var<workgroup> tallies: array<atomic<u32>, 256u * COPIES>;

@compute @workgroup_size(THREADS)
fn count_digits(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let end = span_end(group.x);
    for (var first = Index(group.x) * Index(span) + Index(thread); first < end; first += Index(TILE)) {
        var fetched: array<Bits, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) {
            if first + Index(k * THREADS) < end { fetched[k] = Bits(keys[first + Index(k * THREADS)]); }
        }
        for (var k = 0u; k < ITEMS; k++) {
            let tally = digit_of(fetched[k]) * COPIES + thread % COPIES;
            atomicAdd(&tallies[tally], u32(first + Index(k * THREADS) < end));
        }
    }
    workgroupBarrier();
    var total = 0u;
    for (var k = 0u; k < COPIES; k++) { total += atomicLoad(&tallies[thread * COPIES + (thread + k) % COPIES]); }
    digit_counts[thread * groups.x + group.x] = Index(total);
}

@group(0) @binding(5) var<storage> digit_starts: array<Index>;
@group(0) @binding(6) var<storage, read_write> sorted_keys: array<KEY_Stored>;

// For each run of 32 invocations and each digit: how many it has, and later where they start.
var<workgroup> places: array<array<u32, 256>, RUNS>;
// What turns a place in the sorted tile into one in the output, for each digit.
var<workgroup> offsets: array<Index, 256>;
var<workgroup> sorted: array<Moved, TILE>;

// Where this invocation's `k`th element is in the tile, before sorting.
fn position(thread: u32, k: u32) -> u32 { return (thread & ~31u) * ITEMS + thread % 32u + k * 32u; }

// How many keys with this digit come before in the run.
fn rank_in_run(digit: u32, thread: u32) -> u32 {
    let alike = lanes_alike(digit, thread);
    let rank = places[thread / 32u][digit] + countOneBits(alike & ((1u << (thread % 32u)) - 1u));
    order_lanes();
    if alike >> (thread % 32u) == 1u { places[thread / 32u][digit] = rank + 1u; }
    order_lanes();
    return rank;
}

// Turns the counts of the digit `thread` into places, and gives how many of it the tile has.
fn place_digit(thread: u32, next: Index) -> u32 {
    var before: array<u32, RUNS>;
    var total = 0u;
    for (var run = 0u; run < RUNS; run++) {
        before[run] = total;
        total += places[run][thread];
    }
    let start = sum_exclusive_scan(total, thread);
    for (var run = 0u; run < RUNS; run++) { places[run][thread] = start + before[run]; }
    offsets[thread] = next - Index(start);
    return total;
}

@compute @workgroup_size(THREADS)
fn scatter(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    var next = digit_starts[thread * groups.x + group.x];
    let end = span_end(group.x);
    for (var first = Index(group.x) * Index(span); first < end; first += Index(TILE)) {
        let length = u32(min(end - first, Index(TILE)));
        var own: array<Bits, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) {
            // Padding has the highest key, and so stays at the end.
            own[k] = from_key(ALL_BITS);
            if position(thread, k) < length { own[k] = Bits(keys[first + Index(position(thread, k))]); }
        }
        var place: array<u32, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) { place[k] = rank_in_run(digit_of(own[k]), thread); }
        workgroupBarrier();
        next += Index(place_digit(thread, next));
        workgroupBarrier();
        for (var k = 0u; k < ITEMS; k++) {
            place[k] = min(place[k] + places[thread / 32u][digit_of(own[k])], TILE - 1u);
            sorted[place[k]] = Moved(own[k]);
        }
        workgroupBarrier();
        for (var run = 0u; run < RUNS; run++) { places[run][thread] = 0u; }
        var destination: array<Index, ITEMS>;
        for (var k = 0u; k < ITEMS; k++) {
            let bits = Bits(sorted[thread + k * THREADS]);
            destination[k] = offsets[digit_of(bits)] + Index(thread + k * THREADS);
            if thread + k * THREADS < length { sorted_keys[destination[k]] = KEY_Value(bits); }
        }
        workgroupBarrier();
        move_values(first, length, thread, place, destination);
    }
}
