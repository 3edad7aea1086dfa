// An f16 matrix product on the matrix units, summed in f32. The factors are row-major, and their
// rows are whole, aligned packets of eight. Each subgroup makes 64 x 64 of the result.
enable f16;
enable wgpu_cooperative_matrix;

const DOWN = 2u;
const ACROSS = 2u;
const THREADS = 32u * DOWN * ACROSS;
const ROWS = 64u * DOWN;
const COLUMNS = 64u * ACROSS;
// In vectors of four. One spare packet a row keeps the eight rows of a block in different banks.
const A_PITCH = DEPTH / 4u + 2u;
const B_PITCH = COLUMNS / 4u + 2u;
const A_PACKETS = ROWS * DEPTH / 8u / THREADS;
const B_PACKETS = COLUMNS * DEPTH / 8u / THREADS;

@group(0) @binding(0) var<storage> a: array<vec4u>;
@group(0) @binding(1) var<storage> b: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> product: array<RESULT_Stored>;
// Rows of `a`, columns of `b`, and the inner dimension.
@group(0) @binding(3) var<uniform> size: vec3<Index>;
// The packets from one row to the next, in `a` and in `b`.
@group(0) @binding(4) var<uniform> pitch: vec2<Index>;

var<workgroup> staged_a: array<array<vec4h, ROWS * A_PITCH>, 2>;
var<workgroup> staged_b: array<array<vec4h, DEPTH * B_PITCH>, 2>;
var<workgroup> finished: array<array<f32, 256>, DOWN * ACROSS>;

struct Packets { a: array<vec4u, A_PACKETS>, b: array<vec4u, B_PACKETS> }

// The row of an invocation's `k`th packet in a step, and its place in that row.
fn packet_at(per_row: u32, thread: u32, k: u32) -> vec2u {
    return vec2(thread / per_row + k * (THREADS / per_row), thread % per_row);
}

// Places past an end repeat the last.
fn fetch(corner: vec2<Index>, start: Index, thread: u32) -> Packets {
    var packets: Packets;
    for (var k = 0u; k < A_PACKETS; k++) {
        let at = vec2<Index>(packet_at(DEPTH / 8u, thread, k)) + vec2(corner.x, start / 8);
        packets.a[k] = a[min(at.x, size.x - 1) * pitch.x + min(at.y, (size.z - 1) / 8)];
    }
    for (var k = 0u; k < B_PACKETS; k++) {
        let at = vec2<Index>(packet_at(COLUMNS / 8u, thread, k)) + vec2(start, corner.y / 8);
        packets.b[k] = b[min(at.x, size.z - 1) * pitch.y + min(at.y, (size.y - 1) / 8)];
    }
    return packets;
}

fn stage(half: u32, fetched: Packets, start: Index, thread: u32) {
    var packets = fetched;
    if start + Index(DEPTH) > size.z {
        for (var k = 0u; k < A_PACKETS; k++) {
            if start + Index(packet_at(DEPTH / 8u, thread, k).y * 8u) >= size.z { packets.a[k] = vec4u(); }
        }
        for (var k = 0u; k < B_PACKETS; k++) {
            if start + Index(packet_at(COLUMNS / 8u, thread, k).x) >= size.z { packets.b[k] = vec4u(); }
        }
    }
    for (var k = 0u; k < A_PACKETS; k++) {
        let at = packet_at(DEPTH / 8u, thread, k);
        staged_a[half][at.x * A_PITCH + at.y * 2u] = bitcast<vec4h>(packets.a[k].xy);
        staged_a[half][at.x * A_PITCH + at.y * 2u + 1u] = bitcast<vec4h>(packets.a[k].zw);
    }
    for (var k = 0u; k < B_PACKETS; k++) {
        let at = packet_at(COLUMNS / 8u, thread, k);
        staged_b[half][at.x * B_PITCH + at.y * 2u] = bitcast<vec4h>(packets.b[k].xy);
        staged_b[half][at.x * B_PITCH + at.y * 2u + 1u] = bitcast<vec4h>(packets.b[k].zw);
    }
}

@compute @workgroup_size(THREADS)
fn multiply(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let corner = vec2<Index>(group.yx) * vec2(Index(ROWS), Index(COLUMNS));
    let subgroup = thread / 32u;
    let own = vec2(subgroup / ACROSS, subgroup % ACROSS) * 64u;
    var sums: array<coop_mat16x16<f32, C>, 16>;
    stage(0u, fetch(corner, 0, thread), 0, thread);
    for (var start = Index(); start < size.z; start += Index(DEPTH)) {
        workgroupBarrier();
        let half = u32(start / Index(DEPTH)) % 2u;
        let next = fetch(corner, start + Index(DEPTH), thread);
        for (var k = 0u; k < DEPTH; k += 16u) {
            var right: array<coop_mat16x16<f16, B>, 4>;
            for (var j = 0u; j < 4u; j++) {
                right[j] = coopLoadT<coop_mat16x16<f16, B>>(&staged_b[half][k * B_PITCH + own.y / 4u + j * 4u], B_PITCH);
            }
            for (var i = 0u; i < 4u; i++) {
                let left = coopLoadT<coop_mat16x16<f16, A>>(&staged_a[half][(own.x + i * 16u) * A_PITCH + k / 4u], A_PITCH);
                for (var j = 0u; j < 4u; j++) { sums[i * 4u + j] = coopMultiplyAdd(left, right[j], sums[i * 4u + j]); }
            }
        }
        stage(half ^ 1u, next, start + Index(DEPTH), thread);
    }
    for (var block = 0u; block < 16u; block++) {
        coopStoreT(sums[block], &finished[subgroup][0], 16u);
        subgroupBarrier();
        for (var k = 0u; k < 8u; k++) {
            let within = vec2(block / 4u * 16u + k * 2u + thread % 32u / 16u, block % 4u * 16u + thread % 16u);
            let at = corner + vec2<Index>(own + within);
            let value = RESULT_Value(finished[subgroup][k * 32u + thread % 32u]);
            if all(at < size.xy) { product[at.x * size.y + at.y] = value; }
        }
        subgroupBarrier();
    }
}
