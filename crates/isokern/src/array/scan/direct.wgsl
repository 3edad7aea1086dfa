// A tile on a device without subgroups: each invocation reads and scans its own neighbours. That is
// another order, but no such device promises the same bits.

var<private> row: Line;

fn row_start(tile: u32, thread: u32) -> Index { return Index(tile) * Index(TILE) + Index(thread * ITEMS); }

fn load_tile(tile: u32, thread: u32) -> sum_Scan {
    row = load_line(row_start(tile, thread), 1u, tile);
    var total = SUM_Value();
    for (var k = 0u; k < ITEMS; k++) {
        let previous = total;
        total += row[k];
        row[k] = select(total, previous, EXCLUSIVE);
    }
    return sum_scan(total, thread);
}

fn store_tile(tile: u32, thread: u32, rows_before: SUM_Value) {
    let before = sum_before(tile, thread);
    for (var k = 0u; k < ITEMS; k++) { row[k] = before + (rows_before + row[k]); }
    store_line(row, row_start(tile, thread), 1u, tile);
}
