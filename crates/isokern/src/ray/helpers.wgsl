// Helpers over `ray_query`. `Helpers::link` adds the functions and constants that begin `linked_`.
enable wgpu_ray_query;
enable wgpu_ray_query_vertex_return;

alias Scene = acceleration_structure<vertex_return>;

const RAY_QUERY_INTERSECTION_CURVE = 4u;
const RAY_QUERY_INTERSECTION_RIBBON = 5u;
const RAY_FLAG_SKIP_CURVES = 0x40000000u;
// The query sees only the instance whose index is above the low byte of its mask.
const RAY_FLAG_ONE_INSTANCE = 0x80000000u;

struct Ray {
    origin: vec3f,
    tmin: f32,
    direction: vec3f,
    tmax: f32,
    mask: u32,
    flags: u32,
    // Any number, for the filter and the intersection functions.
    data: u32,
}

struct RayHit {
    // A RAY_QUERY_INTERSECTION_ constant; zero, like everything else here, for a miss.
    kind: u32,
    t: f32,
    instance: u32,
    id: u32,
    geometry: u32,
    primitive: u32,
    uv: vec2f,
    // The unit normal of the surface itself, in the world, on its front side.
    normal: vec3f,
    front_face: u32,
}

// What an intersection function returns: a negative `t` for a miss, and a normal of any length.
struct ShapeHit { t: f32, normal: vec3f, uv: vec2f }
const SHAPE_MISS = ShapeHit(-1.0, vec3f(), vec2f());

struct RayHits { count: u32, hits: array<RayHit, linked_nearest> }

// A ray from `origin` without end, that sees every instance.
fn new_ray(origin: vec3f, direction: vec3f) -> Ray {
    return Ray(origin, 0.0, direction, 0x1.fffffep127f, 0xffu, RAY_FLAG_NONE, 0u);
}

// The same ray, seeing one instance only.
fn within_instance(ray: Ray, instance: u32) -> Ray {
    var local = ray;
    local.flags |= RAY_FLAG_ONE_INSTANCE;
    local.mask = select(0u, (instance << 8u) | (ray.mask & 0xffu), instance < (1u << 24u));
    return local;
}

fn closest_hit(scene: Scene, ray: Ray) -> RayHit {
    var unused: RayHits;
    return ray_search(scene, ray, false, &unused);
}

fn any_hit(scene: Scene, ray: Ray) -> bool {
    var hasty = ray;
    hasty.flags |= RAY_FLAG_TERMINATE_ON_FIRST_HIT;
    return closest_hit(scene, hasty).kind != RAY_QUERY_INTERSECTION_NONE;
}

// The nearest hits, in order. The filter sees every hit here, opaque or not.
fn nearest_hits(scene: Scene, ray: Ray) -> RayHits {
    var list: RayHits;
    _ = ray_search(scene, ray, true, &list);
    return list;
}

fn ray_precedes(a: RayHit, b: RayHit) -> bool {
    if a.t != b.t { return a.t < b.t; }
    if a.instance != b.instance { return a.instance < b.instance; }
    return select(a.geometry < b.geometry, a.primitive < b.primitive, a.geometry == b.geometry);
}

// Returns whether nothing beyond this hit can still enter the list.
fn ray_insert(list: ptr<function, RayHits>, hit: RayHit) -> bool {
    var place = list.count;
    while place > 0u && ray_precedes(hit, list.hits[place - 1u]) {
        if place < linked_nearest { list.hits[place] = list.hits[place - 1u]; }
        place--;
    }
    if place < linked_nearest { list.hits[place] = hit; }
    list.count = min(list.count + 1u, linked_nearest);
    return place + 1u >= linked_nearest;
}

fn ray_in_shape(ray: Ray, found: RayIntersection) -> Ray {
    var local = ray;
    local.origin = found.world_to_object * vec4f(ray.origin, 1.0);
    local.direction = found.world_to_object * vec4f(ray.direction, 0.0);
    return local;
}

fn ray_report(found: RayIntersection, kind: u32, at: ShapeHit, front: bool) -> RayHit {
    let normal = (at.normal * found.world_to_object).xyz;
    // Scaled first, since the square of a small triangle's area underflows.
    let size = max(abs(normal.x), max(abs(normal.y), abs(normal.z)));
    return RayHit(
        kind, at.t, found.instance_index, found.instance_custom_data, found.geometry_index, found.primitive_index,
        at.uv, select(vec3f(), normalize(normal / size), size > 0.0), u32(front),
    );
}

fn ray_report_built_in(ray: Ray, found: RayIntersection, corners: array<vec3f, 3>) -> RayHit {
    let local = ray_in_shape(ray, found);
    let edge = corners[1] - corners[0];
    var normal = cross(edge, corners[2] - corners[0]);
    if found.kind == RAY_QUERY_INTERSECTION_CURVE {
        normal = local.origin + found.t * local.direction - corners[2];
    } else if found.kind == RAY_QUERY_INTERSECTION_RIBBON {
        normal = cross(edge, cross(edge, local.direction));
    }
    return ray_report(found, found.kind, ShapeHit(found.t, normal, found.barycentrics), found.front_face);
}

fn ray_search(scene: Scene, ray: Ray, listing: bool, list: ptr<function, RayHits>) -> RayHit {
    var flags = ray.flags | linked_flags;
    let unfiltered = (flags & RAY_FLAG_FORCE_OPAQUE) != 0u;
    if listing { flags = (flags & ~RAY_FLAG_FORCE_OPAQUE) | RAY_FLAG_FORCE_NO_OPAQUE; }
    var query: ray_query<vertex_return>;
    rayQueryInitialize(&query, scene, RayDesc(flags, ray.mask, ray.tmin, ray.tmax, ray.origin, ray.direction));
    var custom: RayHit;
    while rayQueryProceed(&query) {
        let found = rayQueryGetCandidateIntersection(&query);
        if (flags & RAY_FLAG_SKIP_AABBS) != 0u || found.kind != RAY_QUERY_INTERSECTION_AABB {
            let hit = ray_report_built_in(ray, found, getCandidateHitVertexPositions(&query));
            if (unfiltered || linked_filter(ray, hit)) && (!listing || ray_insert(list, hit)) {
                rayQueryConfirmIntersection(&query);
            }
            continue;
        }
        var local = ray_in_shape(ray, found);
        local.tmin = max(local.tmin, 0.0);
        let best = rayQueryGetCommittedIntersection(&query);
        if best.kind != RAY_QUERY_INTERSECTION_NONE { local.tmax = best.t; }
        // A shape may have more hits behind one that is passed over.
        for (var tries = 0; tries < 64; tries++) {
            let at = linked_intersect(found.sbt_record_offset, local, ray_report(found, found.kind, SHAPE_MISS, false));
            if !(at.t >= local.tmin && at.t <= local.tmax) { break; }
            let hit = ray_report(found, RAY_QUERY_INTERSECTION_GENERATED, at, dot(at.normal, local.direction) < 0.0);
            if (unfiltered || linked_filter(ray, hit)) && (!listing || ray_insert(list, hit)) {
                rayQueryGenerateIntersection(&query, at.t);
                if custom.kind == RAY_QUERY_INTERSECTION_NONE || ray_precedes(hit, custom) { custom = hit; }
                break;
            }
            local.tmin = max(bitcast<f32>(bitcast<u32>(abs(at.t)) + 1u), 0x1p-126f);
        }
    }
    let found = rayQueryGetCommittedIntersection(&query);
    if found.kind == RAY_QUERY_INTERSECTION_GENERATED { return custom; }
    return ray_report_built_in(ray, found, getCommittedHitVertexPositions(&query));
}
