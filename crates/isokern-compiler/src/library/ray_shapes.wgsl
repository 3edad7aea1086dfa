// Where a ray meets a triangle, a box or a curve. Points are relative to the ray's origin.

// A miss has a negative or NaN distance.
struct Crossing { t: f32, uv: vec2f, front: bool }

// The watertight test of Woop, Benthin and Wald (2013): shear the corners so that the ray is the z
// axis, then ask on which side of each edge it lies. Neighbours get the same sheared corners, and
// the signs are exact, so no ray passes between them.
fn cross_triangle(ray: Aim, first: vec3f, second: vec3f, third: vec3f) -> Crossing {
    let a = turn(first, ray.axis);
    let b = turn(second, ray.axis);
    let c = turn(third, ray.axis);
    let z = vec3f(a.z, b.z, c.z);
    let x = fma(z, -ray.slope.xxx, vec3f(a.x, b.x, c.x));
    let y = fma(z, -ray.slope.yyy, vec3f(a.y, b.y, c.y));
    // Products are compared, not subtracted, so that fast maths has nothing to fuse.
    let left = x.zxy * y.yzx;
    let right = y.zxy * x.yzx;
    var found = Crossing(-1.0, vec2f(), false);
    if !(any(left < right) & any(left > right)) {
        // Where the products round alike, their rounding errors decide.
        let errors = fma(x.zxy, y.yzx, -left) - fma(y.zxy, x.yzx, -right);
        let areas = select(left - right, errors, left == right);
        let area = areas.x + areas.y + areas.z;
        let weights = areas * (1.0 / area);
        let scale = turn(ray.inverse, ray.axis).z;
        let t = fma(weights.y, z.y - z.x, fma(weights.z, z.z - z.x, z.x)) * scale;
        found = Crossing(select(-1.0, t, all(weights >= vec3f())), weights.yz, (area > 0.0) == (scale > 0.0));
    }
    return found;
}

// The distance at which the ray is first in a closed box, which is widened against rounding.
fn enter_box(ray: Aim, low: vec3f, high: vec3f, tmin: f32) -> f32 {
    let reach = max(abs(low), abs(high));
    let margin = max(reach.x, max(reach.y, reach.z)) * SLACK;
    let a = (low - margin) * ray.inverse;
    let b = (high + margin) * ray.inverse;
    let near = min(a, b);
    let far = max(a, b);
    let t = max(max(near.x, near.y), max(near.z, tmin));
    return select(-1.0, t, t <= min(far.x, min(far.y, far.z)));
}

// A straight piece of a curve: the spheres between two, or a flat strip as wide that faces the ray.
// `shape` has the two radii, then where the piece starts in its segment and how much of it it spans.
fn cross_curve(ray: Aim, first: vec3f, second: vec3f, shape: vec4f, flat: bool) -> Crossing {
    let inverse = turn(ray.inverse, ray.axis).z;
    let shrink = 1.0 / sqrt(1.0 + dot(ray.slope, ray.slope));
    let forward = vec3f(ray.slope, 1.0) * select(shrink, -shrink, inverse < 0.0);
    // The sphere at `s` has the radius `radius + s * growth`; its centre is `depth + s * descent`
    // along the ray and `offset + s * drift` aside. `s` is 0 where the axis passes nearest.
    let start = turn(first, ray.axis);
    let along = turn(second, ray.axis) - start;
    let descent = dot(along, forward);
    let drift = along - descent * forward;
    let aside = start - dot(start, forward) * forward;
    let nearest = min(max(-dot(aside, drift) / dot(drift, drift), 0.0), 1.0);
    let offset = aside + nearest * drift;
    let depth = dot(start, forward) + nearest * descent;
    let growth = shape.y - shape.x;
    let radius = shape.x + nearest * growth;
    let spare = radius * radius - dot(offset, offset);

    var best = vec2f(select(LARGEST, depth, (spare >= 0.0) & (radius > 0.0)), 0.0);
    if !flat {
        // The ray is in that sphere for sqrt(a s^2 + 2 b s + spare) on either side of its depth,
        // and enters the curve at an end's sphere or where the entry's derivative is zero.
        let a = growth * growth - dot(drift, drift);
        let b = radius * growth - dot(offset, drift);
        let turning = (descent * sqrt((b * b - a * spare) / (descent * descent - a)) - b) / a;
        let s = vec3f(-nearest, 1.0 - nearest, min(max(turning, -nearest), 1.0 - nearest));
        let chords = (a * s + 2.0 * b) * s + spare;
        let entries = select(vec3f(LARGEST), depth + s * descent - sqrt(chords), chords > vec3f());
        best = select(vec2f(entries.x, s.x), vec2f(entries.y, s.y), entries.y < entries.x);
        best = select(best, vec2f(entries.z, s.z), entries.z < best.x);
    }
    let side = select(1.0, -1.0, dot(cross(drift, offset), forward) < 0.0);
    let across = side * min(length(offset + best.y * drift) / (radius + best.y * growth), 1.0);
    let uv = vec2f(shape.z + (nearest + best.y) * shape.w, across);
    return Crossing(select(-1.0, best.x * shrink * abs(inverse), best.x < LARGEST), uv, true);
}
