// What the sort needs of a subgroup, on a device without them.

var<workgroup> digit_lanes: array<array<atomic<u32>, 256>, RUNS>;

fn order_lanes() { workgroupBarrier(); }

fn lanes_alike(digit: u32, thread: u32) -> u32 {
    let lanes = &digit_lanes[thread / 32u][digit];
    atomicOr(lanes, 1u << (thread % 32u));
    workgroupBarrier();
    let alike = atomicLoad(lanes);
    workgroupBarrier();
    atomicStore(lanes, 0u);
    return alike;
}
