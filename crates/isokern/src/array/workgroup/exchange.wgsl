var<workgroup> $exchange: array<$T, $SIZE>;

// `value` in one of the 32 lanes that this invocation is among, on a device without subgroups.
fn $from_lane(value: $T, index: u32, lane: u32) -> $T {
    $exchange[index] = value;
    workgroupBarrier();
    let other = $exchange[min((index & ~31u) | lane, $SIZE - 1u)];
    workgroupBarrier();
    return other;
}

