// A matrix product for any strides. Each element of the result is one chain of fused multiply-adds
// along the inner dimension, from zero, so no choice of tiles changes a bit.
//
// A workgroup of 16 x 16 makes a square tile. An invocation has QUADS x QUADS blocks of 4 x 4.

const THREADS = 256u;
const SIDE = 64u * QUADS;
// The scalars of each factor that an invocation fetches for one step.
const FETCHED = SIDE * DEPTH / THREADS;
// One spare vector a row keeps the stores of a transposed factor in different banks.
const PITCH = SIDE / 4u + 1u;

@group(0) @binding(0) var<storage> a: array<Stored>;
@group(0) @binding(1) var<storage> b: array<Stored>;
@group(0) @binding(2) var<storage, read_write> product: array<RESULT_Stored>;
// Rows of `a`, columns of `b`, and the inner dimension.
@group(0) @binding(3) var<uniform> size: vec3<Index>;
// The strides along the outer dimension and the inner, of `a` and then of `b`.
@group(0) @binding(4) var<uniform> strides: vec4<Index>;

// Two steps of both factors, so that one is filled while the other is used.
var<workgroup> staged: array<array<array<vec4<Sum>, DEPTH * PITCH>, 2>, 2>;

// The outer and inner position of a fetched scalar. Neighbouring invocations follow the memory.
fn fetched_at(inner_first: bool, thread: u32, k: u32) -> vec2u {
    let inner = vec2(thread / DEPTH + k * (THREADS / DEPTH), thread % DEPTH);
    return select(vec2(thread % SIDE, thread / SIDE + k * (THREADS / SIDE)), inner, inner_first);
}

// Rows and columns past the end repeat the last. Past the inner end the products are -0, which
// changes no sum.
fn fetch(corner: vec2<Index>, start: Index, thread: u32) -> array<vec2<Sum>, FETCHED> {
    var values: array<vec2<Sum>, FETCHED>;
    for (var k = 0u; k < FETCHED; k++) {
        let in_a = vec2<Index>(fetched_at(A_INNER_FIRST, thread, k));
        let in_b = vec2<Index>(fetched_at(B_INNER_FIRST, thread, k));
        let outer = min(corner + vec2(in_a.x, in_b.x), size.xy - 1);
        let inner = start + vec2(in_a.y, in_b.y);
        let at = outer * strides.xz + inner * strides.yw;
        values[k].x = PADDING;
        if inner.x < size.z { values[k].x = Sum(a[at.x]); }
        if inner.y < size.z { values[k].y = Sum(b[at.y]); }
    }
    return values;
}

fn stage(half: u32, values: array<vec2<Sum>, FETCHED>, thread: u32) {
    for (var k = 0u; k < FETCHED; k++) {
        let in_a = fetched_at(A_INNER_FIRST, thread, k);
        let in_b = fetched_at(B_INNER_FIRST, thread, k);
        staged[half][0][in_a.y * PITCH + in_a.x / 4u][in_a.x % 4u] = values[k].x;
        staged[half][1][in_b.y * PITCH + in_b.x / 4u][in_b.x % 4u] = values[k].y;
    }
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
        for (var k = 0u; k < DEPTH; k++) {
            for (var down = 0u; down < QUADS; down++) {
                let column = staged[half][0][k * PITCH + down * 16u + block.x];
                for (var across = 0u; across < QUADS; across++) {
                    let row = staged[half][1][k * PITCH + across * 16u + block.y];
                    for (var i = 0u; i < 4u; i++) {
                        sums[down * 4u + i][across] = multiply_add(vec4(column[i]), row, sums[down * 4u + i][across]);
                    }
                }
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
