enable f16;

struct Mixed { half: f16, turn: mat3x3f, wide: u64, corners: array<vec3f, 2>, hits: atomic<u32> }
struct List { origin: vec3f, count: u32, weight: f32, items: array<vec2f> }
struct Wrapped { items: array<A> }

@group(0) @binding(0) var<uniform> given: B;
@group(0) @binding(1) var<storage, read_write> mixed: Mixed;
@group(0) @binding(2) var<storage, read_write> list: List;
@group(0) @binding(3) var<storage> wrapped: Wrapped;
@group(0) @binding(4) var<storage, read_write> points: array<vec3f>;
@group(0) @binding(5) var<storage> in: array<u8>;
@group(0) @binding(6) var<uniform> box: vec3f;

@compute @workgroup_size(1)
fn mix_up() {
    mixed.half = f16(given.g[2].x);
    mixed.turn[2] = given.f;
    mixed.wide += u64(given.h) << 40u;
    mixed.corners[1] = given.b;
    atomicAdd(&mixed.hits, 3u);
}

@compute @workgroup_size(1)
fn append() {
    list.items[list.count] = wrapped.items[1].w * list.weight + list.origin.yz;
    list.count += 1u;
}

@compute @workgroup_size(1)
fn place(@builtin(global_invocation_id) id: vec3u) { points[id.x] = box * f32(in[id.x]); }
