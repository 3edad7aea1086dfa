// No update is lost when many invocations meet at one address.
//! needs workgroup_atomic_u64
var<workgroup> r: array<atomic<u64>, 7>;
@group(0) @binding(0) var<storage, read_write> copy: array<u64>;
//! out copy u64: 0x19e900000000 0x1a2c00000000 0x19a700000000 0xc700000000 0 0x77800000000 200

@compute @workgroup_size(200)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let value = u64(id.x) << 32u;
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
