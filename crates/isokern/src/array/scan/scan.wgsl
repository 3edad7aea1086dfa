// Running sums, one tile for each workgroup.
//
// Another source has `load_tile` and `store_tile`, which scan within a tile.
//
// Tiles are the leaves of a tree whose nodes have 32 children, and a node holds the sum of its
// leaves. What precedes a tile is the sum, over the levels, of the siblings before its ancestor. So
// no sum depends on the order in which workgroups run, and none waits on a chain of others.

const THREADS = 256u;
const TILE = THREADS * ITEMS;
// A node is kept as words of 22 bits, each with a flag, so that it needs no fence or wider atomic.
const PIECES = (SUM_BIT_COUNT + 21u) / 22u;
const READY = 0x80000000u;

@group(0) @binding(0) var<storage> input: array<Stored>;
@group(0) @binding(1) var<storage, read_write> output: array<Stored>;
// A ticket counter, then the nodes, level by level.
@group(0) @binding(2) var<storage, read_write> nodes: array<atomic<u32>>;
@group(0) @binding(3) var<uniform> count: Index;
@group(0) @binding(4) var<uniform> tile_count: u32;
@group(0) @binding(5) var<uniform> closing_level: u32;

var<workgroup> level_sums: array<SUM_Value, THREADS / 32u>;
var<workgroup> ticket: u32;

// A level has room for a 32nd of the one below, and one more.
fn node_address(level: u32, node: u32) -> u32 {
    var first = 0u;
    for (var below = 0u; below < 6u; below++) {
        if below < level { first += (tile_count >> (5u * below)) + 1u; }
    }
    return 1u + (first + node) * PIECES;
}

fn publish(level: u32, node: u32, value: SUM_Value) {
    for (var piece = 0u; piece < PIECES; piece++) {
        let bits = u32(SUM_to_bits(value) >> (22u * piece)) & 0x3fffffu;
        atomicStore(&nodes[node_address(level, node) + piece], READY | bits);
    }
}

fn wait_for(level: u32, node: u32) -> SUM_Value {
    let address = node_address(level, node);
    loop {
        var flags = READY;
        var bits = SUM_Bits();
        for (var piece = 0u; piece < PIECES; piece++) {
            let word = atomicLoad(&nodes[address + piece]);
            flags &= word;
            bits |= SUM_Bits(word & ~READY) << (22u * piece);
        }
        if flags != 0u { return SUM_from_bits(bits); }
    }
}

// Publishes a node above the leaves.
fn close(level: u32, node: u32, thread: u32) {
    var child = SUM_Value();
    if thread < 32u { child = wait_for(level - 1u, node * 32u + thread); }
    let total = sum_scan_run(child, thread);
    if thread == 31u { publish(level, node, total); }
}

// Each run of 32 invocations takes one level.
fn sum_before(tile: u32, thread: u32) -> SUM_Value {
    let level = thread / 32u;
    let ancestor = select(0u, tile >> (5u * level), level < 7u);
    var sibling = SUM_Value();
    if thread % 32u < ancestor % 32u { sibling = wait_for(level, (ancestor & ~31u) + thread % 32u); }
    let siblings = sum_scan_run(sibling, thread);
    if thread % 32u == 31u { level_sums[level] = siblings; }
    workgroupBarrier();
    var total = SUM_Value();
    for (var above = 7u; above > 0u; above--) { total += level_sums[above - 1u]; }
    return total;
}

// An invocation's part of a tile.
alias Line = array<SUM_Value, ITEMS>;

fn load_line(first: Index, step: u32, tile: u32) -> Line {
    var line: Line;
    if tile + 1u < tile_count {
        for (var k = 0u; k < ITEMS; k++) { line[k] = SUM_Value(input[first + Index(k * step)]); }
        return line;
    }
    for (var k = 0u; k < ITEMS; k++) {
        if first + Index(k * step) < count { line[k] = SUM_Value(input[first + Index(k * step)]); }
    }
    return line;
}

fn store_line(line: Line, first: Index, step: u32, tile: u32) {
    if tile + 1u < tile_count {
        for (var k = 0u; k < ITEMS; k++) { output[first + Index(k * step)] = Value(line[k]); }
        return;
    }
    for (var k = 0u; k < ITEMS; k++) {
        if first + Index(k * step) < count { output[first + Index(k * step)] = Value(line[k]); }
    }
}

// Everything at once. Tickets make sure that a workgroup waits only for those that have started.
@compute @workgroup_size(THREADS)
fn scan(@builtin(local_invocation_index) thread: u32) {
    if thread == 0u { ticket = atomicAdd(&nodes[0], 1u); }
    workgroupBarrier();
    let tile = ticket;
    let sums = load_tile(tile, thread);
    if thread == 0u { publish(0u, tile, sums.total); }
    var level = 0u;
    for (var node = tile; node % 32u == 31u; node /= 32u) {
        level++;
        close(level, node / 32u, thread);
    }
    store_tile(tile, thread, sums.exclusive);
}

// The same in several launches, where workgroups cannot wait for each other.
@compute @workgroup_size(THREADS)
fn sum_tiles(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let sums = load_tile(group.x, thread);
    if thread == 0u { publish(0u, group.x, sums.total); }
}

@compute @workgroup_size(THREADS)
fn sum_nodes(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    close(closing_level, group.x, thread);
}

@compute @workgroup_size(THREADS)
fn scan_tiles(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    store_tile(group.x, thread, load_tile(group.x, thread).exclusive);
}
