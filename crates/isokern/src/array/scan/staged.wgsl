// A tile on a GPU with room for it: it turns in workgroup memory, so that an invocation has a row.

// A spare place keeps the rows in different banks, and later holds the sum of the rows before.
var<workgroup> rows: array<array<SUM_Value, 33>, THREADS>;

fn load_tile(tile: u32, thread: u32) -> sum_Scan {
    var own = load_line(column_start(tile, thread), 32u, tile);
    for (var k = 0u; k < 32u; k++) { rows[(thread & ~31u) + k][thread % 32u] = own[k]; }
    workgroupBarrier();
    for (var k = 0u; k < 32u; k++) { own[k] = rows[thread][k]; }
    let total = scan_row(&own);
    for (var k = 0u; k < 32u; k++) { rows[thread][k] = own[k]; }
    return sum_scan(total, thread);
}

fn store_tile(tile: u32, thread: u32, rows_before: SUM_Value) {
    rows[thread][32] = rows_before;
    let before = sum_before(tile, thread);
    var own: Line;
    for (var k = 0u; k < 32u; k++) {
        let row = &rows[(thread & ~31u) + k];
        own[k] = before + (row[32] + row[thread % 32u]);
    }
    store_line(own, column_start(tile, thread), 32u, tile);
}
