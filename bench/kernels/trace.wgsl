// The closest hit of each ray, written as for wgpu.
enable wgpu_ray_query;

struct Ray { origin: vec3f, direction: vec3f }
struct Hit { t: f32, primitive: u32, barycentrics: vec2f }
@group(0) @binding(0) var scene: acceleration_structure;
@group(0) @binding(1) var<storage, read> rays: array<Ray>;
@group(0) @binding(2) var<storage, read_write> hits: array<Hit>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let ray = rays[id.x];
    var query: ray_query;
    rayQueryInitialize(&query, scene, RayDesc(RAY_FLAG_FORCE_OPAQUE, 0xffu, 0.0, 1e30, ray.origin, ray.direction));
    while rayQueryProceed(&query) {}
    let hit = rayQueryGetCommittedIntersection(&query);
    hits[id.x] = Hit(hit.t, hit.primitive_index, hit.barycentrics);
}
