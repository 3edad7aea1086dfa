// A stable radix sort, eight bits to a pass. A pass counts the digits of each tile; once all counts
// are scanned, it sorts each tile and writes it out in runs. Tiles that run together are neighbours,
// so their runs meet in the cache.

const TILE = THREADS * ITEMS;

@group(0) @binding(0) var<storage, read_write> keys: array<KEY_Stored>;
@group(0) @binding(1) var<uniform> count: Index;
// Where a pass's digit starts, or where the last one ends if one launch makes every pass.
@group(0) @binding(2) var<uniform> shift: u32;

// The tile that starts at `first`. Padding has the highest key, and so stays at the end.
fn load_keys(first: Index, thread: u32) -> Keys {
    var own: Keys;
    let start = first + Index(position(thread, 0u));
    if first + Index(TILE) <= count {
        for (var k = 0u; k < ITEMS; k++) { own[k] = Bits(keys[start + Index(k * 32u)]); }
        return own;
    }
    for (var k = 0u; k < ITEMS; k++) {
        own[k] = from_key(ALL_BITS);
        if start + Index(k * 32u) < count { own[k] = Bits(keys[start + Index(k * 32u)]); }
    }
    return own;
}

// By digit, and then by workgroup.
@group(0) @binding(4) var<storage, read_write> digit_counts: array<Index>;

const COPIES = 4u;
var<workgroup> tallies: array<atomic<u32>, 256u * COPIES>;

// Padding counts too, but only at the very end, where it moves nothing.
@compute @workgroup_size(THREADS)
fn count_digits(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    var own = load_keys(Index(group.x) * Index(TILE), thread);
    for (var k = 0u; k < ITEMS; k++) { atomicAdd(&tallies[digit_of(own[k], shift) * COPIES + thread % COPIES], 1u); }
    workgroupBarrier();
    var total = 0u;
    for (var k = 0u; k < COPIES; k++) { total += atomicLoad(&tallies[thread * COPIES + k]); }
    digit_counts[thread * groups.x + group.x] = Index(total);
}

@group(0) @binding(5) var<storage> digit_starts: array<Index>;
@group(0) @binding(6) var<storage, read_write> sorted_keys: array<KEY_Stored>;

@group(1) @binding(0) var<storage, read_write> values: array<VALUE_Stored>;
@group(1) @binding(1) var<storage, read_write> sorted_values: array<VALUE_Stored>;

fn load_values(first: Index, thread: u32) -> array<Moved, ITEMS> {
    var own: array<Moved, ITEMS>;
    for (var k = 0u; k < ITEMS; k++) {
        let at = first + Index(position(thread, k));
        if HAS_VALUES && at < count { own[k] = Moved(values[at]); }
    }
    return own;
}

@compute @workgroup_size(THREADS)
fn scatter(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let first = Index(group.x) * Index(TILE);
    let places = sort_tile(load_keys(first, thread), shift, thread, digit_starts[thread * groups.x + group.x]);
    // These arrive while the keys are written out.
    let own_values = load_values(first, thread);
    let length = u32(min(count - first, Index(TILE)));
    var destinations: array<Index, ITEMS>;
    for (var k = 0u; k < ITEMS; k++) {
        let bits = Bits(sorted[thread + k * THREADS]);
        destinations[k] = offsets[digit_of(bits, shift)] + Index(thread + k * THREADS);
        if thread + k * THREADS < length { sorted_keys[destinations[k]] = KEY_Value(bits); }
    }
    if !HAS_VALUES { return; }
    place_values(own_values, places);
    for (var k = 0u; k < ITEMS; k++) {
        let value = VALUE_Value(sorted[thread + k * THREADS]);
        if thread + k * THREADS < length { sorted_values[destinations[k]] = value; }
    }
}

// Every pass over one tile, in place.
@compute @workgroup_size(THREADS)
fn sort_alone(@builtin(local_invocation_index) thread: u32) {
    var own = load_keys(0, thread);
    var own_values = load_values(0, thread);
    for (var low = 0u; low < shift; low += 8u) {
        let places = sort_tile(own, low, thread, 0);
        for (var run = 0u; run < RUNS; run++) { starts[run][thread] = 0u; }
        for (var k = 0u; k < ITEMS; k++) { own[k] = Bits(sorted[position(thread, k)]); }
        if HAS_VALUES {
            place_values(own_values, places);
            for (var k = 0u; k < ITEMS; k++) { own_values[k] = sorted[position(thread, k)]; }
        }
        workgroupBarrier();
    }
    for (var k = 0u; k < ITEMS; k++) {
        if position(thread, k) < u32(count) {
            keys[position(thread, k)] = KEY_Value(own[k]);
            if HAS_VALUES { values[position(thread, k)] = VALUE_Value(own_values[k]); }
        }
    }
}
