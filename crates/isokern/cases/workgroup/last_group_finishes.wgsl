// With deviceFence(), the last workgroup to finish sees what all the others wrote.
//! needs device_fence
//! groups 200
@coherent
@group(0) @binding(0) var<storage, read_write> partial: array<u32>; //! out partial u32: 0..200
@group(0) @binding(1) var<storage, read_write> done: atomic<u32>; //! out done u32: 200
@group(0) @binding(2) var<storage, read_write> total: u32; //! out total u32: 19900

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) group: vec3u) {
    partial[group.x] = group.x;
    deviceFence();
    if atomicAdd(&done, 1u) == 199u {
        deviceFence();
        for (var k = 0u; k < 200u; k++) { total += partial[k]; }
    }
}
