// A tile on a processor, or a GPU with little workgroup memory: a subgroup scans a row at a time.

var<private> column: Line;

fn load_tile(tile: u32, thread: u32) -> sum_Scan {
    var own_row = SUM_Value();
    if column_start(tile, thread & ~31u) < count {
        column = load_line(column_start(tile, thread), 32u, tile);
        for (var k = 0u; k < 32u; k++) {
            column[k] = sum_scan_run(column[k], thread);
            own_row = select(own_row, subgroupShuffle(column[k], 31u), thread % 32u == k);
            if EXCLUSIVE {
                column[k] = select(subgroupShuffle(column[k], (thread - 1u) % 32u), SUM_Value(), thread % 32u == 0u);
            }
        }
    }
    return sum_scan(own_row, thread);
}

fn store_tile(tile: u32, thread: u32, rows_before: SUM_Value) {
    let before = sum_before(tile, thread);
    if column_start(tile, thread & ~31u) < count {
        for (var k = 0u; k < 32u; k++) { column[k] = before + (subgroupShuffle(rows_before, k) + column[k]); }
        store_line(column, column_start(tile, thread), 32u, tile);
    }
}
