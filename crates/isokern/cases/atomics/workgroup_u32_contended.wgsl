// No update is lost when many invocations meet at one address.
//! needs workgroup_atomic_u32
var<workgroup> r: array<atomic<u32>, 7>;
@group(0) @binding(0) var<storage, read_write> copy: array<u32>;
//! out copy u32: 6633 6700 6567 199 0 1912 200

@compute @workgroup_size(200)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let value = u32(id.x);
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
