// Sorts one tile by one digit, in workgroup memory. Each run of 32 invocations ranks a stretch of
// the tile, 32 keys at a time, and then each invocation sums the runs' counts of one digit.

const THREADS = 256u;
const RUNS = THREADS / 32u;

alias Keys = array<Bits, ITEMS>;
alias Places = array<u32, ITEMS>;

// For each run and each digit: how many it has, and later where they start.
var<workgroup> starts: array<array<u32, 256>, RUNS>;
// What turns a place in the sorted tile into one in the output, for each digit.
var<workgroup> offsets: array<Index, 256>;
var<workgroup> sorted: array<Moved, THREADS * ITEMS>;

// Every NaN is equal, and after everything else.
fn digit_of(bits: Bits, low: u32) -> u32 {
    return u32(select(to_key(bits), ALL_BITS, is_nan(bits)) >> low) & 255u;
}

// Where this invocation's `k`th element is in the tile, before sorting.
fn position(thread: u32, k: u32) -> u32 { return (thread & ~31u) * ITEMS + thread % 32u + k * 32u; }

// How many keys with this digit come before in the run.
fn rank_in_run(digit: u32, thread: u32) -> u32 {
    let alike = lanes_alike(digit, thread);
    let rank = starts[thread / 32u][digit] + countOneBits(alike & ((1u << (thread % 32u)) - 1u));
    order_lanes();
    if alike <= (2u << (thread % 32u)) - 1u { starts[thread / 32u][digit] = rank + 1u; }
    order_lanes();
    return rank;
}

// Turns the counts of the digit `thread` into starts. The first of them goes to `destination`.
fn place_digit(thread: u32, destination: Index) {
    var before: array<u32, RUNS>;
    var total = 0u;
    for (var run = 0u; run < RUNS; run++) {
        before[run] = total;
        total += starts[run][thread];
    }
    let start = sum_exclusive_scan(total, thread);
    for (var run = 0u; run < RUNS; run++) { starts[run][thread] = start + before[run]; }
    offsets[thread] = destination - Index(start);
}

// Fills `sorted` and `offsets`, and gives each key's place. `starts` must be zero.
fn sort_tile(own: Keys, low: u32, thread: u32, destination: Index) -> Places {
    var places: Places;
    for (var k = 0u; k < ITEMS; k++) { places[k] = rank_in_run(digit_of(own[k], low), thread); }
    workgroupBarrier();
    place_digit(thread, destination);
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        places[k] += starts[thread / 32u][digit_of(own[k], low)];
        sorted[places[k]] = Moved(own[k]);
    }
    workgroupBarrier();
    return places;
}

// Replaces the keys in `sorted` by their values.
fn place_values(own: array<Moved, ITEMS>, places: Places) {
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) { sorted[places[k]] = own[k]; }
    workgroupBarrier();
}
