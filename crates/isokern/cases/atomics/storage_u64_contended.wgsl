// No update is lost when many invocations meet at one address.
//! needs storage_atomic_u64
//! groups 25
@group(0) @binding(0) var<storage, read_write> r: array<atomic<u64>>;
//! out r u64: 0x28bb100000000 0x2891700000000 0x28a6400000000 0x3e700000000 0 0xc5800000000 1000

@compute @workgroup_size(40)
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
}
