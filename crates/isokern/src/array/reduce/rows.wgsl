// Folds each chunk of each row. A team of up to 32 invocations takes a chunk: each member folds
// every TEAM_SIZE-th packet in order, and then neighbours merge in a binary tree.

struct Rows {
    teams: Index,
    packets_per_row: Index,
    chunks_per_row: Index,
    // The position in its row of the launch's first element.
    start: Index,
}

@group(0) @binding(2) var<uniform> shape: Rows;

fn fold_round(earlier: Partial, row_start: Index, first: Index, end: Index) -> Partial {
    var fetched: array<Fetched, UNROLL>;
    for (var k = 0u; k < UNROLL; k++) {
        // A load under a branch would be waited for before the next began.
        let packet = first + Index(k * TEAM_SIZE);
        fetched[k] = fetch(row_start + select(first, packet, packet < end));
    }
    var partial = earlier;
    for (var k = 0u; k < UNROLL; k++) {
        let packet = first + Index(k * TEAM_SIZE);
        var items = values(fetched[k]);
        var later = partial;
        for (var lane = 0u; lane < WIDTH; lane++) {
            let position = shape.start + packet * Index(WIDTH) + Index(lane);
            later = merged(later, partial_of(items[lane], u64(position)));
        }
        partial = select(partial, later, k == 0u || packet < end);
    }
    return partial;
}

@compute @workgroup_size(GROUP_SIZE)
fn fold_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let team = Index(group.x) * Index(GROUP_SIZE / TEAM_SIZE) + Index(thread / TEAM_SIZE);
    let member = thread % TEAM_SIZE;
    var partial = no_partial();
    if team < shape.teams {
        var row = team;
        if IS_CHUNKED { row /= shape.chunks_per_row; }
        let begin = select(Index(), (team - row * shape.chunks_per_row) * CHUNK_PACKETS, IS_CHUNKED);
        let end = min(begin + CHUNK_PACKETS, shape.packets_per_row);
        for (var at = begin; at < end; at += TEAM_SIZE * UNROLL) {
            let first = at + Index(member);
            if first < end { partial = fold_round(partial, row * shape.packets_per_row, first, end); }
        }
    }
    for (var distance = 1u; distance < TEAM_SIZE; distance *= 2u) {
        partial = merged(partial, exchange(partial, thread, distance));
    }
    if member == 0u && team < shape.teams { deliver(team, partial); }
}
