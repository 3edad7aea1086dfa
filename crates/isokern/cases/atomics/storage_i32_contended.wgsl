// No update is lost when many invocations meet at one address.
//! needs storage_atomic_i32
//! groups 25
@group(0) @binding(0) var<storage, read_write> r: array<atomic<i32>>;
//! out r i32: 150133 149517 149850 949 -50 4040 1000

@compute @workgroup_size(40)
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
}
