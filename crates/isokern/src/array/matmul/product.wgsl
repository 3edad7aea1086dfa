// A matrix product for any strides. Each element of the result is one chain of fused multiply-adds
// along the inner dimension, from zero, so no choice of tiles changes a bit.
//
// A workgroup of 16 x 16 makes a square tile. An invocation has QUADS x QUADS blocks of 4 x 4.

const THREADS = 256u;
const DEPTH = 8u;
const SIDE = 64u * QUADS;
// A factor is read in runs of one scalar, or of four neighbours. An invocation fetches so many a step.
const FETCHED = SIDE * DEPTH / THREADS / RUN;
// One spare vector a row keeps the stores of a transposed factor in different banks.
const PITCH = SIDE / 4u + 1u;

@group(0) @binding(0) var<storage> a: array<Run>;
@group(0) @binding(1) var<storage> b: array<Run>;
@group(0) @binding(2) var<storage, read_write> product: array<RESULT_Stored>;
// Rows of `a`, columns of `b`, and the inner dimension.
@group(0) @binding(3) var<uniform> size: vec3<Index>;
// The strides along the outer dimension and the inner, of `a` and then of `b`.
@group(0) @binding(4) var<uniform> strides: vec4<Index>;

// Two steps of both factors, so that one is filled while the other is used.
var<workgroup> staged: array<array<array<vec4<Sum>, DEPTH * PITCH>, 2>, 2>;

// The outer and inner position of a fetched run. Neighbouring invocations follow the memory.
fn fetched_at(inner_first: bool, thread: u32, k: u32) -> vec2u {
    let per_line = select(SIDE, DEPTH, inner_first) / RUN;
    let at = vec2(thread / per_line + k * (THREADS / per_line), thread % per_line * RUN);
    return select(at.yx, at, inner_first);
}

struct Fetched { a: array<vec4<Sum>, FETCHED>, b: array<vec4<Sum>, FETCHED> }

// Rows and columns past the end repeat the last. Past the inner end the products are -0, which
// changes no sum.
fn fetch(corner: vec2<Index>, start: Index, thread: u32) -> Fetched {
    var runs: Fetched;
    let last = size.xy - vec2<Index>(select(vec2(RUN), vec2(1u), vec2(A_INNER_FIRST, B_INNER_FIRST)));
    for (var k = 0u; k < FETCHED; k++) {
        let in_a = vec2<Index>(fetched_at(A_INNER_FIRST, thread, k));
        let in_b = vec2<Index>(fetched_at(B_INNER_FIRST, thread, k));
        let inner = start + vec2(in_a.y, in_b.y);
        let at = (min(corner + vec2(in_a.x, in_b.x), last) * strides.xz + inner * strides.yw) / Index(RUN);
        runs.a[k] = vec4<Sum>(PADDING);
        if inner.x < size.z { runs.a[k] = widened(a[at.x]); }
        if inner.y < size.z { runs.b[k] = widened(b[at.y]); }
    }
    return runs;
}

fn stage_run(half: u32, factor: u32, inner_first: bool, at: vec2u, run: vec4<Sum>) {
    if RUN == 4u && !inner_first {
        staged[half][factor][at.y * PITCH + at.x / 4u] = run;
        return;
    }
    for (var i = 0u; i < RUN; i++) { staged[half][factor][(at.y + i) * PITCH + at.x / 4u][at.x % 4u] = run[i]; }
}

fn stage(half: u32, runs: Fetched, thread: u32) {
    for (var k = 0u; k < FETCHED; k++) {
        stage_run(half, 0u, A_INNER_FIRST, fetched_at(A_INNER_FIRST, thread, k), runs.a[k]);
        stage_run(half, 1u, B_INNER_FIRST, fetched_at(B_INNER_FIRST, thread, k), runs.b[k]);
    }
}

// An invocation's part of one column of `a` and of one row of `b`.
alias Lines = array<array<vec4<Sum>, QUADS>, 2>;

fn lines_at(half: u32, k: u32, block: vec2u) -> Lines {
    var lines: Lines;
    for (var quad = 0u; quad < QUADS; quad++) {
        lines[0][quad] = staged[half][0][k * PITCH + quad * 16u + block.x];
        lines[1][quad] = staged[half][1][k * PITCH + quad * 16u + block.y];
    }
    return lines;
}

@compute @workgroup_size(THREADS)
fn multiply(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let corner = vec2<Index>(group.yx) * Index(SIDE);
    // A subgroup covers 4 x 8 blocks, so that its reads of a step are few and wide.
    let block = vec2(thread / 64u * 4u + thread % 32u / 8u, thread / 32u % 2u * 8u + thread % 8u);
    var sums: array<array<vec4<Sum>, QUADS>, 4u * QUADS>;
    stage(0u, fetch(corner, 0, thread), thread);
    for (var start = Index(); start < size.z; start += Index(DEPTH)) {
        workgroupBarrier();
        let half = u32(start / Index(DEPTH)) % 2u;
        let next = fetch(corner, start + Index(DEPTH), thread);
        // One pair of lines is read while the other is used.
        var lines = array(lines_at(half, 0u, block), Lines());
        for (var k = 0u; k < DEPTH; k++) {
            if k + 1u < DEPTH { lines[(k + 1u) % 2u] = lines_at(half, k + 1u, block); }
            for (var i = 0u; i < 4u * QUADS; i++) {
                let factor = vec4(lines[k % 2u][0][i / 4u][i % 4u]);
                for (var quad = 0u; quad < QUADS; quad++) { sums[i][quad] = multiply_add(factor, lines[k % 2u][1][quad], sums[i][quad]); }
            }
        }
        stage(half ^ 1u, next, thread);
    }
    for (var i = 0u; i < 4u * QUADS; i++) {
        for (var j = 0u; j < 4u * QUADS; j++) {
            let at = corner + vec2<Index>(vec2(i, j) / 4u * 64u + block * 4u + vec2(i, j) % 4u);
            if all(at < size.xy) { product[at.x * size.y + at.y] = RESULT_Value(sums[i][j / 4u][j % 4u]); }
        }
    }
}
