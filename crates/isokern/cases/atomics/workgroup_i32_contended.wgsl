// No update is lost when many invocations meet at one address.
//! needs workgroup_atomic_i32
var<workgroup> r: array<atomic<i32>, 7>;
@group(0) @binding(0) var<storage, read_write> copy: array<i32>;
//! out copy i32: 3283 3350 3267 149 -50 1576 200

@compute @workgroup_size(200)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let value = i32(id.x) - 50;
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
