// Evaluates an expression into `output`. An invocation loads all its packets before it stores any.

@group(0) @binding(0) var<uniform> packet_count: Index;

@compute @workgroup_size(GROUP_SIZE)
fn map(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first = Index(group.x) * Index(GROUP_SIZE * UNROLL) + Index(thread);
    if first >= packet_count { return; }
    var fetched: array<Fetched, UNROLL>;
    for (var k = 0u; k < UNROLL; k++) {
        // A load under a branch would be waited for before the next began.
        let packet = first + Index(k * GROUP_SIZE);
        fetched[k] = fetch(select(first, packet, packet < packet_count));
    }
    for (var k = 0u; k < UNROLL; k++) {
        let packet = first + Index(k * GROUP_SIZE);
        if k == 0u || packet < packet_count { store(packet, values(fetched[k])); }
    }
}
