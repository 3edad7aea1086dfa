// Every invocation that takes a ticket gets a different one.
//! groups 9
struct Queue { next: atomic<u32>, taken: array<atomic<u32>> }
@group(0) @binding(0) var<storage, read_write> queue: Queue; //! out queue u32: 300 1*300 0

@compute @workgroup_size(50)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x % 3u != 0u { atomicAdd(&queue.taken[atomicAdd(&queue.next, 1u)], 1u); }
}
