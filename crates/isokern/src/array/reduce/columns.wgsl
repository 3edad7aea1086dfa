// Folds each chunk of each column. An invocation folds every DOWN-th row of a packet of columns in
// order, and then the workgroup's rows merge by halves.

struct Columns {
    rows: Index,
    packets_per_row: Index,
    chunk_rows: Index,
}

@group(0) @binding(2) var<uniform> shape: Columns;

var<workgroup> tile: array<array<array<Partial, ACROSS>, WIDTH>, DOWN>;

alias Partials = array<Partial, WIDTH>;

fn fold_round(earlier: Partials, packet: Index, first: Index, end: Index) -> Partials {
    var fetched: array<Fetched, UNROLL>;
    for (var k = 0u; k < UNROLL; k++) {
        // A load under a branch would be waited for before the next began.
        let row = first + Index(k * DOWN);
        fetched[k] = fetch(select(first, row, row < end) * shape.packets_per_row + packet);
    }
    var partials = earlier;
    for (var k = 0u; k < UNROLL; k++) {
        let row = first + Index(k * DOWN);
        var items = values(fetched[k]);
        for (var lane = 0u; lane < WIDTH; lane++) {
            let later = merged(partials[lane], partial_of(items[lane], u64(row)));
            partials[lane] = select(partials[lane], later, k == 0u || row < end);
        }
    }
    return partials;
}

@compute @workgroup_size(ACROSS, DOWN)
fn fold_columns(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let packet = Index(group.x) * ACROSS + Index(thread.x);
    let inside = packet < shape.packets_per_row;
    var partials: Partials;
    for (var lane = 0u; lane < WIDTH; lane++) { partials[lane] = no_partial(); }

    let begin = Index(group.y) * shape.chunk_rows;
    let end = min(begin + shape.chunk_rows, shape.rows);
    for (var at = begin; at < end; at += DOWN * UNROLL) {
        let first = at + Index(thread.y);
        if inside & (first < end) { partials = fold_round(partials, packet, first, end); }
    }

    for (var half = u32(DOWN / 2); half > 0u; half /= 2u) {
        if thread.y >= half && thread.y < 2u * half {
            for (var lane = 0u; lane < WIDTH; lane++) { tile[thread.y][lane][thread.x] = partials[lane]; }
        }
        workgroupBarrier();
        if thread.y < half {
            for (var lane = 0u; lane < WIDTH; lane++) {
                partials[lane] = merged(partials[lane], tile[thread.y + half][lane][thread.x]);
            }
        }
    }
    if inside && thread.y == 0u {
        let first = (Index(group.y) * shape.packets_per_row + packet) * Index(WIDTH);
        for (var lane = 0u; lane < WIDTH; lane++) { deliver(first + Index(lane), partials[lane]); }
    }
}
