// Moves the elements that a mask picks to the front, in order. The mask is first packed to bits and
// counted, tile by tile; with those counts scanned, every element's place is known.

const THREADS = 256u;
const TILE = THREADS * 32u;

@group(0) @binding(0) var<storage> mask: array<u8>;
// The same bytes, or none of them if they are not aligned.
@group(0) @binding(1) var<storage> mask_packets: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> packed: array<u32>;
@group(0) @binding(3) var<storage, read_write> tile_counts: array<Index>;
@group(0) @binding(4) var<uniform> count: Index;

// One bit for each byte that is not zero.
fn pack_word(bytes: u32) -> u32 {
    let high_bits = (((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bytes) & 0x80808080u;
    return (high_bits * 0x00204081u) >> 28u;
}

// The workgroup after the last tile counts nothing, which gives the total a place.
@compute @workgroup_size(THREADS)
fn pack_mask(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let word = Index(group.x) * Index(THREADS) + Index(thread);
    var bits = 0u;
    if word < Index(arrayLength(&mask_packets) / 2u) {
        let halves = array(mask_packets[2 * word], mask_packets[2 * word + 1]);
        for (var k = 0u; k < 8u; k++) { bits |= pack_word(halves[k / 4u][k % 4u]) << (4u * k); }
    } else {
        for (var i = word * 32; i < min(count, word * 32 + 32); i++) {
            bits |= u32(mask[i] != 0u) << u32(i % 32);
        }
    }
    packed[word] = bits;
    let total = sum_reduce(countOneBits(bits), thread);
    if thread == 0u { tile_counts[group.x] = Index(total); }
}

@group(0) @binding(5) var<storage> picked: array<u32>;
@group(0) @binding(6) var<storage> tile_starts: array<Index>;
@group(0) @binding(7) var<storage> input: array<Stored>;
@group(0) @binding(8) var<storage, read_write> output: array<Stored>;

// Each word's bits, and how many are set before it in the tile.
var<workgroup> words: array<vec2u, THREADS>;

@compute @workgroup_size(THREADS)
fn scatter(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let bits = picked[Index(group.x) * Index(THREADS) + Index(thread)];
    let start = tile_starts[group.x];
    let total = tile_starts[arrayLength(&tile_starts) - 1u];
    let first = Index(group.x) * Index(TILE) + Index(thread);
    var fetched: array<Value, 32>;
    if Index(group.x + 1u) * Index(TILE) <= count {
        for (var k = 0u; k < 32u; k++) { fetched[k] = input[first + Index(k * THREADS)]; }
    } else {
        for (var k = 0u; k < 32u; k++) {
            if first + Index(k * THREADS) < count { fetched[k] = input[first + Index(k * THREADS)]; }
        }
    }
    words[thread] = vec2(bits, sum_exclusive_scan(countOneBits(bits), thread));
    workgroupBarrier();
    let own_bit = 1u << (thread % 32u);
    for (var k = 0u; k < 32u; k++) {
        let i = first + Index(k * THREADS);
        let word = words[k * (THREADS / 32u) + thread / 32u];
        let rank = start + Index(word.y + countOneBits(word.x & (own_bit - 1u)));
        let is_picked = (word.x & own_bit) != 0u;
        if is_picked || (KEEPS_REST && i < count) {
            output[select(total + i - rank, rank, is_picked)] = fetched[k];
        }
    }
}
