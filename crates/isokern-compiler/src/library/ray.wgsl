// Ray queries: traversal of a two-level tree of compressed 8-wide nodes, after Ylitie, Karras and
// Laine (2017). `isokern::ray` writes the scene, an array of 16-byte rows, and describes its layout.
// Nothing but that module can make a scene, so its addresses are followed without checks.
// Lowering calls the `query_` functions, each with the scene, the query and its stack.

alias Scene = array<vec4u>;
// An entry for each level of both trees, and three for the way back out of an instance.
alias Stack = array<vec2u, 64>;

alias Rows = ptr<storage, Scene>;
alias State = ptr<function, Query>;
alias Entries = ptr<function, Stack>;

const NODE_ROWS = 5u;
const RECORD_ROWS = 3u;
const INSTANCE_ROWS = 9u;

// What a record holds: the low bits of its tag, and the `kind` of a candidate.
const GENERATED = 2u;
const BOX = 3u;
const CURVE = 4u;
const RIBBON = 5u;
const INSTANCE = 6u;
const KIND_BITS = 7u;
const OPAQUE_BIT = 8u;

const FORCE_OPAQUE = 0x1u;
const FORCE_NO_OPAQUE = 0x2u;
const TERMINATE_ON_FIRST_HIT = 0x4u;
const CULL_BACK_FACING = 0x10u;
const CULL_FRONT_FACING = 0x20u;
const CULL_OPAQUE = 0x40u;
const CULL_NO_OPAQUE = 0x80u;
const SKIP_TRIANGLES = 0x100u;
const SKIP_AABBS = 0x200u;
const SKIP_CURVES = 0x40000000u;
const ONE_INSTANCE = 0x80000000u;

// What a scene lacks is in the low bits of its length, so specialisation removes the code for it.
const NO_CURVES = 1u;
const NO_BOXES = 2u;
const NO_SECOND_INSTANCE = 4u;
const ONLY_TRIANGLES = NO_CURVES | NO_BOXES | NO_SECOND_INSTANCE;

// Widens each slab by more than the rounding of its own test and of the triangle test.
const SLACK = 0x1p-21f;
const LARGEST = 0x1.fffffep127f;
const FRONT_FACE = 0x80000000u;
const ADDRESS = 0x7fffffffu;

struct Hit {
    t: f32,
    uv: vec2f,
    // The record's address, with FRONT_FACE, and the instance's. Zero is no hit.
    record: u32,
    instance: u32,
}

// The ray in the space of the tree that is being walked.
struct Aim {
    origin: vec3f,
    inverse: vec3f,
    // The direction's longest axis, and its other two components over that one.
    axis: u32,
    slope: vec2f,
    // A byte for each axis, the longest first: the slots on the side that the ray comes from.
    nearer: u32,
}

struct Query {
    flags: u32,
    mask: u32,
    tmin: f32,
    origin: vec3f,
    direction: vec3f,
    aim: Aim,
    instance: u32,
    // Nodes still to visit: the address of the first of some siblings, then a bit for each slot
    // that was hit, below a byte of those that hold nodes.
    group: vec2u,
    // Records still to test: a bit for each that was hit, out of those present, and their address.
    pending: u32,
    present: u32,
    records: u32,
    // The stack's height, and what it was on entering the instance.
    height: u32,
    floor: u32,
    candidate: Hit,
    committed: Hit,
}

// These two have the members of `RayDesc` and `RayIntersection`.
struct Ray { flags: u32, mask: u32, tmin: f32, tmax: f32, origin: vec3f, direction: vec3f }

struct Intersection {
    kind: u32,
    t: f32,
    id: u32,
    instance: u32,
    shape_kind: u32,
    geometry: u32,
    primitive: u32,
    uv: vec2f,
    front_face: bool,
    object_to_world: mat4x3f,
    world_to_object: mat4x3f,
}

fn has(q: State, flag: u32) -> bool {
    return (q.flags & flag) != 0u;
}

fn sees_curves(scene: Rows, q: State) -> bool {
    return !has(q, SKIP_CURVES) & ((arrayLength(scene) & NO_CURVES) == 0u);
}

fn sees_boxes(scene: Rows, q: State) -> bool {
    return !has(q, SKIP_AABBS) & ((arrayLength(scene) & NO_BOXES) == 0u);
}

// If not, the query starts inside its one instance and never leaves it.
fn sees_instances(scene: Rows, q: State) -> bool {
    return !has(q, ONE_INSTANCE) & ((arrayLength(scene) & NO_SECOND_INSTANCE) == 0u);
}

fn floats(scene: Rows, address: u32, row: u32) -> vec4f {
    return bitcast<vec4f>(scene[(address & ADDRESS) + row]);
}

fn tag_of(scene: Rows, record: u32) -> u32 {
    return scene[(record & ADDRESS) + 1u].w;
}

// Turns the axes in a cycle, so that the given one comes last.
fn turn(v: vec3f, axis: u32) -> vec3f {
    return select(select(v, v.zxy, axis == 1u), v.yzx, axis == 0u);
}

fn aim(origin: vec3f, direction: vec3f) -> Aim {
    let size = abs(direction);
    let axis = select(select(2u, 1u, size.y > size.z), 0u, (size.x > size.y) & (size.x > size.z));
    // A finite inverse keeps 0 * infinity out of the slab tests.
    let least = vec3f(turn(size, axis).z * 0x1p-60f);
    let inverse = 1.0 / select(direction, least, size < least);
    let turned = turn(direction, axis);
    let sides = select(vec3u(0x0fu, 0x33u, 0x55u), vec3u(0xf0u, 0xccu, 0xaau), inverse < vec3f());
    let slots = select(select(sides, sides.zxy, axis == 1u), sides.yzx, axis == 0u);
    let lesser = select(slots.xy, slots.yx, abs(turned.y) > abs(turned.x));
    return Aim(origin, inverse, axis, turned.xy * turn(inverse, axis).z, slots.z | (lesser.x << 8u) | (lesser.y << 16u));
}

fn enter_tree(q: State, root: u32) {
    q.group = vec2u(root, 0x101u);
    q.pending = 0u;
}

fn query_initialize(scene: Rows, q: State, stack: Entries, ray: Ray) {
    *q = Query();
    q.flags = ray.flags;
    q.mask = ray.mask & 255u;
    q.tmin = select(0.0, ray.tmin, ray.tmin > 0.0);
    q.committed.t = min(abs(ray.tmax), LARGEST);
    q.origin = ray.origin;
    q.direction = ray.direction;
    let finite = all((abs(ray.origin) <= vec3f(LARGEST)) & (abs(ray.direction) <= vec3f(LARGEST)));
    let header = scene[0];
    let index = select(0u, ray.mask >> 8u, has(q, ONE_INSTANCE));
    let valid = finite & any(ray.direction != vec3f()) & (ray.tmin <= ray.tmax) & (ray.tmax >= 0.0);
    if valid & (index < header.y) {
        if sees_instances(scene, q) {
            q.aim = aim(ray.origin, ray.direction);
            enter_tree(q, header.x);
        } else {
            enter_instance(scene, q, stack, scene[header.z + index * INSTANCE_ROWS]);
        }
    }
}

// 65536 plus one byte of a word, without a conversion, which is slow on a GPU.
fn plane(word: u32, byte: u32) -> f32 {
    return bitcast<f32>(dot4U8Packed(word, 128u << (8u * byte)) + 0x47800000u);
}

// A node's grid along the ray: the distance to a plane is `plane * step` plus `near` or `far`.
struct Slabs { step: vec3f, near: vec3f, far: vec3f, range: vec2i }

// Distances compare as integers: those that matter are not negative, and no NaN needs care.
fn test_slot(slabs: Slabs, entry: vec3u, exit: vec3u, slot: u32) -> u32 {
    let byte = slot & 3u;
    let entries = vec3f(plane(entry.x, byte), plane(entry.y, byte), plane(entry.z, byte));
    let exits = vec3f(plane(exit.x, byte), plane(exit.y, byte), plane(exit.z, byte));
    let near = bitcast<vec3i>(fma(entries, slabs.step, slabs.near));
    let far = bitcast<vec3i>(fma(exits, slabs.step, slabs.far));
    let hit = max(max(max(near.x, near.y), near.z), slabs.range.x) <= min(min(min(far.x, far.y), far.z), slabs.range.y);
    return select(0u, (1u << slot) | (0x700u << (3u * slot)), hit);
}

fn test_four_slots(slabs: Slabs, low: vec3u, high: vec3u, backward: vec3<bool>, first: u32) -> u32 {
    let entry = select(low, high, backward);
    let exit = select(high, low, backward);
    return test_slot(slabs, entry, exit, first) | test_slot(slabs, entry, exit, first + 1u)
        | test_slot(slabs, entry, exit, first + 2u) | test_slot(slabs, entry, exit, first + 3u);
}

fn prefer(slots: u32, nearer: u32) -> u32 {
    return select(slots, slots & nearer, (slots & nearer) != 0u);
}

// Takes the nearest node of the group, and tests its eight children.
fn visit(scene: Rows, q: State, stack: Entries) {
    let slot = prefer(prefer(prefer(q.group.y & 255u, q.aim.nearer), q.aim.nearer >> 8u), q.aim.nearer >> 16u);
    let node = (q.group.x + countOneBits((q.group.y >> 8u) & (slot - 1u)) * NODE_ROWS) & ADDRESS;
    let head = scene[node];
    let tail = scene[node + 1u];
    let x = scene[node + 2u];
    let y = scene[node + 3u];
    let z = scene[node + 4u];
    let rest = q.group.y ^ slot;
    if (rest & 255u) != 0u {
        stack[q.height & 63u] = vec2u(q.group.x, rest);
        q.height++;
    }

    let backward = q.aim.inverse < vec3f();
    let step = bitcast<vec3f>(vec3u(tail.x, tail.x << 16u, tail.y)) * q.aim.inverse;
    let corner = (bitcast<vec3f>(head.xyz) - q.aim.origin) * q.aim.inverse;
    let near = fma(abs(corner), vec3f(-SLACK), corner);
    let far = fma(abs(corner), vec3f(SLACK), corner);
    let slabs = Slabs(step, near, far, bitcast<vec2i>(vec2f(q.tmin, q.committed.t)));
    let hits = tail.w & (test_four_slots(slabs, vec3u(x.x, y.x, z.x), vec3u(x.z, y.z, z.z), backward, 0u)
        | test_four_slots(slabs, vec3u(x.y, y.y, z.y), vec3u(x.w, y.w, z.w), backward, 4u));
    q.group = vec2u(head.w, (hits & 255u) | (tail.w << 8u));
    q.pending = hits >> 8u;
    q.present = tail.w >> 8u;
    q.records = tail.z;
}

fn transform(scene: Rows, address: u32) -> mat4x3f {
    return transpose(mat3x4f(floats(scene, address, 0u), floats(scene, address, 1u), floats(scene, address, 2u)));
}

fn enter_instance(scene: Rows, q: State, stack: Entries, record: vec4u) {
    if (record.z & q.mask) == 0u { return; }
    if (q.height | q.pending | (q.group.y & 255u)) != 0u {
        stack[q.height & 63u] = q.group;
        stack[(q.height + 1u) & 63u] = vec2u(q.pending, q.present);
        stack[(q.height + 2u) & 63u] = vec2u(q.records, 0u);
        q.height += 3u;
    }
    q.floor = q.height;
    q.instance = record.y;
    let m = transform(scene, record.y + RECORD_ROWS);
    let origin = fma(m[0], q.origin.xxx, fma(m[1], q.origin.yyy, fma(m[2], q.origin.zzz, m[3])));
    q.aim = aim(origin, fma(m[0], q.direction.xxx, fma(m[1], q.direction.yyy, m[2] * q.direction.z)));
    enter_tree(q, record.x);
}

fn leave_instance(q: State, stack: Entries) {
    q.height -= 3u;
    q.floor = 0u;
    q.group = stack[q.height & 63u];
    let waiting = stack[(q.height + 1u) & 63u];
    q.pending = waiting.x;
    q.present = waiting.y;
    q.records = stack[(q.height + 2u) & 63u].x;
    q.aim = aim(q.origin, q.direction);
}

fn terminate(q: State) {
    q.group.y = 0u;
    q.pending = 0u;
    q.height = 0u;
}

// Whether a hit of the current instance is in range and ahead of the committed one.
fn improves(scene: Rows, q: State, t: f32, record: u32) -> bool {
    var ahead = (t >= q.tmin) & (t <= q.committed.t);
    if (t == q.committed.t) & (q.committed.record != 0u) {
        let ours = vec2u(tag_of(scene, record) >> 12u, scene[record & ADDRESS].w);
        let best = vec2u(tag_of(scene, q.committed.record) >> 12u, scene[q.committed.record & ADDRESS].w);
        let earlier = select(ours.x < best.x, ours.y < best.y, ours.x == best.x);
        ahead = select(q.instance < q.committed.instance, earlier, q.instance == q.committed.instance);
    }
    return ahead;
}

fn commit(q: State, hit: Hit) {
    q.committed = hit;
    q.committed.t = abs(hit.t);
    if has(q, TERMINATE_ON_FIRST_HIT) { terminate(q); }
}

// Tests the next pending record. Returns whether that gave a candidate for the kernel to judge.
fn test_record(scene: Rows, q: State, stack: Entries) -> bool {
    let below = q.pending - 1u;
    let record = (q.records + countOneBits(q.present & below & ~q.pending) * RECORD_ROWS) & ADDRESS;
    q.pending &= below;
    let first = scene[record];
    let second = scene[record + 1u];
    let c = floats(scene, record, 2u);
    let a = bitcast<vec3f>(first.xyz) - q.aim.origin;
    let b = bitcast<vec3f>(second.xyz) - q.aim.origin;
    let kind = second.w & KIND_BITS;

    var found = Crossing(-1.0, vec2f(), false);
    // Asking the third row makes it load with the others, not after them.
    if (bitcast<u32>(c.w) == 0u) | ((arrayLength(scene) & ONLY_TRIANGLES) == ONLY_TRIANGLES) {
        if !has(q, SKIP_TRIANGLES) { found = cross_triangle(q.aim, a, b, c.xyz - q.aim.origin); }
        if select(has(q, CULL_BACK_FACING), has(q, CULL_FRONT_FACING), found.front) { found.t = -1.0; }
    } else if (kind == INSTANCE) & sees_instances(scene, q) {
        enter_instance(scene, q, stack, first);
    } else if kind == BOX {
        if sees_boxes(scene, q) { found.t = enter_box(q.aim, a, b, q.tmin); }
    } else if sees_curves(scene, q) {
        found = cross_curve(q.aim, a, b, c, kind == RIBBON);
    }

    var candidate = false;
    if (found.t >= q.tmin) & (found.t <= q.committed.t) {
        let opaque = has(q, FORCE_OPAQUE) | (((second.w & OPAQUE_BIT) != 0u) & !has(q, FORCE_NO_OPAQUE));
        let culled = select(has(q, CULL_NO_OPAQUE), has(q, CULL_OPAQUE), opaque);
        let hit = Hit(found.t, found.uv, record | select(0u, FRONT_FACE, found.front), q.instance);
        let box = (kind == BOX) & sees_boxes(scene, q);
        if !culled & (box | improves(scene, q, found.t, record)) {
            candidate = box | !opaque;
            if candidate { q.candidate = hit; } else { commit(q, hit); }
        }
    }
    return candidate;
}

fn query_proceed(scene: Rows, q: State, stack: Entries) -> bool {
    loop {
        q.candidate = Hit();
        if (q.pending | (q.group.y & 255u)) == 0u {
            if q.height == 0u { break; }
            if (q.height == q.floor) & sees_instances(scene, q) {
                leave_instance(q, stack);
            } else {
                q.height--;
                q.group = stack[q.height & 63u];
            }
        }
        if (q.pending == 0u) & ((q.group.y & 255u) != 0u) { visit(scene, q, stack); }
        if q.pending != 0u {
            if test_record(scene, q, stack) { break; }
        }
    }
    return q.candidate.record != 0u;
}

fn query_terminate(scene: Rows, q: State, stack: Entries) {
    terminate(q);
}

fn query_confirm(scene: Rows, q: State, stack: Entries) {
    let kind = tag_of(scene, q.candidate.record) & KIND_BITS;
    if (kind != 0u) & (kind != BOX) { commit(q, q.candidate); }
}

fn query_generate(scene: Rows, q: State, stack: Entries, t: f32) {
    let box = (tag_of(scene, q.candidate.record) & KIND_BITS) == BOX;
    if box & improves(scene, q, t, q.candidate.record) { commit(q, Hit(t, vec2f(), q.candidate.record, q.instance)); }
}

// A miss reads the scene's header, where all that matters here is zero.
fn query_intersection(scene: Rows, q: State, stack: Entries, committed: bool) -> Intersection {
    var hit = q.candidate;
    if committed { hit = q.committed; }
    let tag = tag_of(scene, hit.record);
    let kind = tag & KIND_BITS;
    return Intersection(
        select(kind, GENERATED, committed & (kind == BOX)),
        select(hit.t, 0.0, hit.record == 0u),
        scene[(hit.instance & ADDRESS) + 1u].x,
        scene[hit.instance].w,
        (tag >> 4u) & 255u,
        tag >> 12u,
        scene[hit.record & ADDRESS].w,
        hit.uv,
        (hit.record & FRONT_FACE) != 0u,
        transform(scene, hit.instance + RECORD_ROWS + 3u),
        transform(scene, hit.instance + RECORD_ROWS),
    );
}

// A triangle's corners; or the ends of a curve's straight piece, and its axis at the hit.
fn query_vertices(scene: Rows, q: State, stack: Entries, committed: bool) -> array<vec3f, 3> {
    var hit = q.candidate;
    if committed { hit = q.committed; }
    let a = select(floats(scene, hit.record, 0u).xyz, vec3f(), hit.record == 0u);
    let b = floats(scene, hit.record, 1u).xyz;
    let c = floats(scene, hit.record, 2u);
    let curved = (tag_of(scene, hit.record) & KIND_BITS) >= CURVE;
    return array(a, b, select(c.xyz, a + (b - a) * ((hit.uv.x - c.z) / c.w), curved));
}
