// What the sort needs of a subgroup, on a device without them.

var<workgroup> lane_digits: array<u32, THREADS>;

fn order_lanes() { workgroupBarrier(); }

fn lanes_alike(digit: u32, thread: u32) -> u32 {
    lane_digits[thread] = digit;
    workgroupBarrier();
    var alike = 0u;
    for (var lane = 0u; lane < 32u; lane++) { alike |= u32(lane_digits[(thread & ~31u) + lane] == digit) << lane; }
    return alike;
}
