// Each subgroup has a stretch of the tile, which it scans in rows of 32. The tile's total comes first
// and by a shorter way, since later tiles wait for it. Another source has `keep` and `kept`.

fn column_start(tile: u32, thread: u32) -> Index {
    return Index(tile) * Index(TILE) + Index((thread & ~31u) * ITEMS + thread % 32u);
}

// A processor skips the stretches past the end. On a GPU the branch would slow every shuffle.
fn is_needed(tile: u32, thread: u32) -> bool { return !IS_PROCESSOR || column_start(tile, thread & ~31u) < count; }

fn load_tile(tile: u32, thread: u32) -> sum_Scan {
    var own = SUM_Value();
    if is_needed(tile, thread) {
        var column = load_line(column_start(tile, thread), 32u, tile);
        for (var k = 0u; k < ITEMS; k++) {
            own += column[k];
            keep(k, thread, column[k]);
        }
    }
    return sum_scan(own, thread);
}

fn store_tile(tile: u32, thread: u32, columns_before: SUM_Value) {
    var carry = subgroupShuffle(columns_before, 0u);
    var column: Line;
    if is_needed(tile, thread) {
        for (var k = 0u; k < ITEMS; k++) {
            let row = sum_scan_run(kept(k, thread), thread);
            column[k] = carry + row;
            if EXCLUSIVE { column[k] = select(subgroupShuffle(column[k], (thread - 1u) % 32u), carry, thread % 32u == 0u); }
            keep(k, thread, column[k]);
            carry += subgroupShuffle(row, 31u);
        }
    }
    let before = sum_before(tile, thread);
    if is_needed(tile, thread) {
        for (var k = 0u; k < ITEMS; k++) { column[k] = before + kept(k, thread); }
        store_line(column, column_start(tile, thread), 32u, tile);
    }
}
