// No update is lost when many invocations meet at one address.
//! needs storage_atomic_u32
//! groups 25
@group(0) @binding(0) var<storage, read_write> r: array<atomic<u32>>;
//! out r u32: 166833 166167 166500 999 0 3160 1000

@compute @workgroup_size(40)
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
}
