// No update is lost when many invocations meet at one address.
//! needs workgroup_atomic_i64
var<workgroup> r: array<atomic<i64>, 7>;
@group(0) @binding(0) var<storage, read_write> copy: array<i64>;
//! out copy i64: 14100377632768 14388140441600 14031658156032 639950127104 -214748364800
//= 6768868458496 200

@compute @workgroup_size(200)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let value = (i64(id.x) - 50) << 32u;
    atomicAdd(&r[id.x % 3u], value);
    atomicMax(&r[3], value);
    atomicMin(&r[4], value);
    atomicXor(&r[5], value * 7);
    loop {
        let seen = atomicLoad(&r[6]);
        if atomicCompareExchangeWeak(&r[6], seen, seen + 1).exchanged { break; }
    }
    workgroupBarrier();
    if id.x < 7u { copy[id.x] = atomicLoad(&r[id.x]); }
}
