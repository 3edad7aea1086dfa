// A tile on a device with neither room for it nor subgroups: an invocation reads its own row.

var<private> row: Line;

fn row_start(tile: u32, thread: u32) -> Index { return Index(tile) * Index(TILE) + Index(thread * 32u); }

fn load_tile(tile: u32, thread: u32) -> sum_Scan {
    var own = load_line(row_start(tile, thread), 1u, tile);
    let total = scan_row(&own);
    row = own;
    return sum_scan(total, thread);
}

fn store_tile(tile: u32, thread: u32, rows_before: SUM_Value) {
    let before = sum_before(tile, thread);
    for (var k = 0u; k < 32u; k++) { row[k] = before + (rows_before + row[k]); }
    store_line(row, row_start(tile, thread), 1u, tile);
}
