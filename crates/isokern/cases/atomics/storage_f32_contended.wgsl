// No update is lost when many invocations meet at one address.
//! needs storage_atomic_f32
//! groups 25
@group(0) @binding(0) var<storage, read_write> r: array<atomic<f32>>;
//! out r f32: 150133 149517 149850

@compute @workgroup_size(40)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let value = f32(id.x) - 50;
    atomicAdd(&r[id.x % 3u], value);
}
