// The kernels of gradient boosting. The host defines FEATURES, BINS, PASS, L2 and LEAST_HESSIAN, and
// links the workgroup scans `sum` and `best`.
//
// Histograms add integers, so the order of their atomics cannot change the model.

// A row is one byte for each feature, four to a word.
const WORDS = FEATURES / 4u;
// A histogram has this many gradients, bin by bin, and then as many hessians.
const CELLS = BINS * FEATURES;

@group(0) @binding(0) var<storage> features: array<f32>;
// For each feature, the largest value of each bin.
@group(0) @binding(1) var<storage> edges: array<f32>;
@group(0) @binding(2) var<storage, read_write> binned: array<u8>;

@compute @workgroup_size(256)
fn bin_features(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&features) { return; }
    let value = features[id.x];
    var bin = 0u;
    for (var step = BINS / 2u; step > 0u; step /= 2u) {
        if value > edges[id.x % FEATURES * BINS + bin + step - 1u] { bin += step; }
    }
    binned[id.x] = bin;
}

@group(1) @binding(0) var<storage> scores: array<f32>;
@group(1) @binding(1) var<storage> labels: array<u8>;
@group(1) @binding(2) var<storage, read_write> gradients: array<f32>;
@group(1) @binding(3) var<storage, read_write> hessians: array<f32>;
@group(1) @binding(4) var<storage, read_write> packed: array<i32>;

// The integer steps in a gradient of 1 and in a hessian of 1. A word with the hessian in its low
// bits holds both sums of PASS rows, since a hessian is at most 1/4.
const STEPS = vec2f(127, 252);
const HESSIAN_BITS = 15u;

// The derivatives of the logistic loss, as floats and as steps.
@compute @workgroup_size(256)
fn differentiate(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&scores) { return; }
    let chance = 1.0 / (1.0 + exp(-scores[id.x]));
    let both = vec2(chance - f32(labels[id.x]), chance * (1.0 - chance));
    gradients[id.x] = both.x;
    hessians[id.x] = both.y;
    // Rounding up or down by a hash leaves the sums without bias.
    let hash = (id.x ^ bitcast<u32>(chance)) * 0x9e3779b9u;
    let steps = vec2i(floor(both * STEPS + (f32(hash >> 24u) + 0.5) / 256));
    packed[id.x] = (steps.x << HESSIAN_BITS) | steps.y;
}

struct Cut { feature: u32, bin: u32, new_leaf: u32 }

@group(2) @binding(0) var<storage> table: array<u32>;
@group(2) @binding(1) var<storage> rows: array<u32>;
@group(2) @binding(2) var<uniform> cut: Cut;
@group(2) @binding(3) var<storage, read_write> stays: array<u8>;
@group(2) @binding(4) var<storage, read_write> leaves: array<u32>;

// Moves the rows of a leaf that lie above the cut to a new leaf.
@compute @workgroup_size(256)
fn divide(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&rows) { return; }
    let row = rows[id.x];
    let bin = extractBits(table[row * WORDS + cut.feature / 4u], cut.feature % 4u * 8u, 8u);
    stays[id.x] = u32(bin <= cut.bin);
    if bin > cut.bin { leaves[row] = cut.new_leaf; }
}

// How many of `rows` are the first child's. The host does not know yet.
@group(3) @binding(0) var<storage> first_count: u64;
@group(3) @binding(1) var<storage> derivatives: array<i32>;
@group(3) @binding(2) var<storage> half_rows: array<vec4u>;
@group(3) @binding(3) var<storage, read_write> counted: array<atomic<i32>, 2u * CELLS>;

// Only the smaller child is counted, since the other is its parent less that. A root is counted as
// the first child of nothing.
fn counts_first() -> bool {
    return u32(first_count) <= arrayLength(&rows) / 2u || u32(first_count) == arrayLength(&rows);
}

const THREADS = 256u;
const BATCH = PASS / (THREADS / 2u);
const_assert FEATURES == 32u && PASS <= 512u;

var<workgroup> partial: array<atomic<i32>, CELLS>;

// An invocation takes half a row. Neighbouring rows start at different features, so that the lanes
// of a subgroup always add to different banks of memory.
fn add_half_row(half_row: vec4u, amount: i32, thread: u32) {
    let turn = thread / 2u;
    var words = select(half_row, half_row.yzwx, (turn & 1u) != 0u);
    words = select(words, words.zwxy, (turn & 2u) != 0u);
    for (var k = 0u; k < 16u; k++) {
        let byte = (k + turn / 4u) % 4u;
        let feature = thread % 2u * 16u + (k / 4u + turn) % 4u * 4u + byte;
        atomicAdd(&partial[(words[k / 4u] >> (8u * byte)) % BINS * FEATURES + feature], amount);
    }
}

@compute @workgroup_size(THREADS)
fn count(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let first = select(u32(first_count), 0u, counts_first()) + group.x * PASS;
    let end = select(arrayLength(&rows), u32(first_count), counts_first());
    var sums: array<vec2i, CELLS / THREADS>;
    for (var start = first; start < end; start += groups.x * PASS) {
        // The loads come first, to have several in flight.
        var bins: array<vec4u, BATCH>;
        var amounts: array<i32, BATCH>;
        for (var k = 0u; k < BATCH; k++) {
            let i = start + (k * THREADS + thread) / 2u;
            if i < end {
                bins[k] = half_rows[2u * rows[i] + thread % 2u];
                amounts[k] = derivatives[rows[i]];
            }
        }
        for (var k = 0u; k < BATCH; k++) {
            if start + k * THREADS / 2u < end { add_half_row(bins[k], amounts[k], thread); }
        }
        workgroupBarrier();
        for (var k = 0u; k < CELLS / THREADS; k++) {
            let both = atomicLoad(&partial[k * THREADS + thread]);
            atomicStore(&partial[k * THREADS + thread], 0);
            sums[k] += vec2(both >> HESSIAN_BITS, both & ((1 << HESSIAN_BITS) - 1));
        }
        workgroupBarrier();
    }
    if first >= end { return; }
    for (var k = 0u; k < CELLS / THREADS; k++) {
        atomicAdd(&counted[k * THREADS + thread], sums[k].x);
        atomicAdd(&counted[CELLS + k * THREADS + thread], sums[k].y);
    }
}

struct Candidate { gain: f32, bin: u32, first_count: u32 }

@group(4) @binding(0) var<storage> parent: array<i32, 2u * CELLS>;
@group(4) @binding(1) var<storage, read_write> children: array<array<i32, 2u * CELLS>, 2>;
@group(4) @binding(2) var<storage, read_write> candidates: array<array<Candidate, FEATURES>, 2>;

// Twice the fall in loss if rows with these sums get a value of their own.
fn worth(sums: vec2i) -> f32 {
    let real = vec2f(sums) / STEPS;
    return real.x * real.x / (real.y + L2);
}

// For one feature, writes both children's histograms and best cuts, and clears `counted`.
@compute @workgroup_size(BINS)
fn search(@builtin(workgroup_id) feature: vec3u, @builtin(local_invocation_index) bin: u32) {
    let cell = bin * FEATURES + feature.x;
    let smaller = vec2(atomicExchange(&counted[cell], 0), atomicExchange(&counted[CELLS + cell], 0));
    let larger = vec2(parent[cell], parent[CELLS + cell]) - smaller;
    for (var child = 0u; child < 2u; child++) {
        let own = select(larger, smaller, (child == 0u) == counts_first());
        children[child][cell] = own.x;
        children[child][CELLS + cell] = own.y;
        let gradient = sum_scan(own.x, bin);
        let hessian = sum_scan(own.y, bin);
        let below = vec2(gradient.inclusive, hessian.inclusive);
        let above = vec2(gradient.total, hessian.total) - below;
        let is_allowed = f32(min(below.y, above.y)) >= LEAST_HESSIAN * STEPS.y;
        let gain = select(0.0, max(worth(below) + worth(above) - worth(below + above), 0.0), is_allowed);
        // The first bin with the highest gain reports. No gain is below the scan's identity, 0.
        let highest = best_scan(gain, bin);
        if gain == highest.total && (bin == 0u || highest.exclusive < gain) {
            candidates[child][feature.x] = Candidate(gain, bin, u32(first_count));
        }
    }
}
