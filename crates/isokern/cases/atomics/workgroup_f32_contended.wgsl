// No update is lost when many invocations meet at one address.
//! needs workgroup_atomic_f32
var<workgroup> r: array<atomic<f32>, 3>;
@group(0) @binding(0) var<storage, read_write> copy: array<f32>; //! out copy f32: 3283 3350 3267

@compute @workgroup_size(200)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let value = f32(id.x) - 50;
    atomicAdd(&r[id.x % 3u], value);
    workgroupBarrier();
    if id.x < 3u { copy[id.x] = atomicLoad(&r[id.x]); }
}
