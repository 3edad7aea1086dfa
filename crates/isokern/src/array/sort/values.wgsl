// The values of a tile go the way that its keys went.

@group(1) @binding(0) var<storage> values: array<VALUE_Stored>;
@group(1) @binding(1) var<storage, read_write> sorted_values: array<VALUE_Stored>;

fn move_values(first: Index, length: u32, thread: u32, place: array<u32, ITEMS>, destination: array<Index, ITEMS>) {
    if !HAS_VALUES { return; }
    var own: array<Moved, ITEMS>;
    for (var k = 0u; k < ITEMS; k++) {
        if position(thread, k) < length { own[k] = Moved(values[first + Index(position(thread, k))]); }
    }
    for (var k = 0u; k < ITEMS; k++) { sorted[place[k]] = own[k]; }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        let value = VALUE_Value(sorted[thread + k * THREADS]);
        if thread + k * THREADS < length { sorted_values[destination[k]] = value; }
    }
}
