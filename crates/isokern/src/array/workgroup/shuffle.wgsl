// `value` in one of the 32 lanes that this invocation is among.
fn $from_lane(value: $T, index: u32, lane: u32) -> $T { return subgroupShuffle(value, lane); }

