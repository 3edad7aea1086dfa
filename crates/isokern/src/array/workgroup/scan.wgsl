// Each run of 32 invocations is scanned by doubling, and the runs' totals are then taken in order.
// The dollar sign stands for the name that the functions were linked under.

const $RUNS = ($SIZE + 31u) / 32u;
var<workgroup> $totals: array<$T, $RUNS>;

struct $Scan { exclusive: $T, inclusive: $T, total: $T }

// The inclusive scan of this invocation's run.
fn $scan_run(value: $T, index: u32) -> $T {
    let lane = index & 31u;
    var total = value;
    for (var step = 1u; step < min($SIZE, 32u); step *= 2u) {
        let before = $from_lane(total, index, (lane - step) & 31u);
        if lane >= step { total = $combine(before, total); }
    }
    return total;
}

fn $scan(value: $T, index: u32) -> $Scan {
    let lane = index & 31u;
    let within = $scan_run(value, index);
    let previous = $from_lane(within, index, (lane - 1u) & 31u);
    if lane == 31u || index == $SIZE - 1u { $totals[index / 32u] = within; }
    workgroupBarrier();
    var before = $identity();
    var total = $identity();
    for (var run = 0u; run < $RUNS; run++) {
        if run == index / 32u { before = total; }
        total = $combine(total, $totals[run]);
    }
    workgroupBarrier();
    let exclusive = select($combine(before, previous), before, lane == 0u);
    return $Scan(exclusive, $combine(before, within), total);
}

fn $reduce(value: $T, index: u32) -> $T { return $scan(value, index).total; }
fn $inclusive_scan(value: $T, index: u32) -> $T { return $scan(value, index).inclusive; }
fn $exclusive_scan(value: $T, index: u32) -> $T { return $scan(value, index).exclusive; }
