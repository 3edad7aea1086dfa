// No update is lost when many invocations meet at one address.
//! needs storage_atomic_i64
//! groups 25
@group(0) @binding(0) var<storage, read_write> r: array<atomic<i64>>;
//! out r i64: 644816325050368 642170625196032 643600849305600 4075923963904 -214748364800
//= 17351667875840 1000

@compute @workgroup_size(40)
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
}
