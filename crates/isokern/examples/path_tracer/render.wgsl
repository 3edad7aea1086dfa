// A path tracer: sunlight through tinted panes, a sky, and matt, metal and hair materials.

struct Settings { width: u32, height: u32, bounces: u32, sun: vec3f, eye: vec3f, aim: vec3f }
struct Material { colour: vec3f, surface: u32 }

const MATT = 0u;
const CHEQUERED = 1u;
const METAL = 2u;
const PANE = 3u;
const HAIR = 4u;
const SUNLIGHT = vec3f(2.3, 2.1, 1.8);

@group(0) @binding(0) var scene: Scene;
@group(0) @binding(1) var<uniform> settings: Settings;
@group(0) @binding(2) var<uniform> samples_done: u32;
// An instance's id is the index of its material.
@group(0) @binding(3) var<storage, read> materials: array<Material>;
@group(0) @binding(4) var<storage, read_write> sums: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> pixels: array<u32>;

var<private> seed: u32;
// How much of the sun is left after the panes that a shadow ray has passed.
var<private> sunlight: vec3f;
const SHADOW_RAY = 1u;

fn random() -> f32 {
    seed = seed * 747796405u + 2891336453u;
    let word = ((seed >> ((seed >> 28u) + 4u)) ^ seed) * 277803737u;
    return f32(((word >> 22u) ^ word) >> 8u) * 0x1p-24f;
}

fn random_direction() -> vec3f {
    let z = 2.0 * random() - 1.0;
    let angle = 6.2831853 * random();
    return vec3f(sqrt(1.0 - z * z) * vec2f(cos(angle), sin(angle)), z);
}

// The filter. Only panes are `filtered`, but it sees the spheres too.
fn stops(ray: Ray, hit: RayHit) -> bool {
    let material = materials[hit.id];
    if ray.data != SHADOW_RAY || material.surface != PANE { return true; }
    sunlight *= material.colour;
    return false;
}

// The custom shape: the unit sphere.
fn sphere(ray: Ray, box: RayHit) -> ShapeHit {
    let speed = dot(ray.direction, ray.direction);
    let middle = -dot(ray.origin, ray.direction) / speed;
    let nearest = ray.origin + middle * ray.direction;
    let spare = 1.0 - dot(nearest, nearest);
    if spare < 0.0 { return SHAPE_MISS; }
    let half = sqrt(spare / speed);
    let t = select(middle + half, middle - half, middle - half >= ray.tmin);
    return ShapeHit(t, ray.origin + t * ray.direction, vec2f());
}

fn sky(direction: vec3f) -> vec3f {
    return mix(vec3f(0.62, 0.66, 0.72), vec3f(0.16, 0.28, 0.6), sqrt(max(direction.y, 0.0)));
}

fn trace(first: Ray) -> vec3f {
    var ray = first;
    var light = vec3f();
    var weight = vec3f(1.0);
    for (var bounce = 0u; bounce < settings.bounces; bounce++) {
        let hit = closest_hit(scene, ray);
        if hit.kind == RAY_QUERY_INTERSECTION_NONE { return light + weight * sky(ray.direction); }
        let material = materials[hit.id];
        let point = ray.origin + hit.t * ray.direction;
        let normal = faceForward(hit.normal, ray.direction, hit.normal);
        let above = point + normal * 1e-4 * (1.0 + hit.t);
        let mirrored = reflect(ray.direction, normal);
        let fresnel = 0.04 + 0.96 * pow(1.0 - min(abs(dot(ray.direction, normal)), 1.0), 5.0);

        if material.surface == METAL {
            weight *= mix(material.colour, vec3f(1.0), fresnel);
            ray = new_ray(above, normalize(mirrored + 0.02 * random_direction()));
        } else if material.surface != CHEQUERED && material.surface != HAIR && random() < fresnel {
            ray = new_ray(above, mirrored);
        } else if material.surface == PANE {
            weight *= material.colour;
            ray = new_ray(2.0 * point - above, ray.direction);
        } else {
            let dark = material.surface == CHEQUERED && ((i32(floor(point.x)) + i32(floor(point.z))) & 1) == 1;
            weight *= material.colour * select(1.0, 0.72, dark);
            var shadow = new_ray(above, normalize(settings.sun + 0.03 * random_direction()));
            shadow.data = SHADOW_RAY;
            sunlight = SUNLIGHT * dot(normal, shadow.direction);
            if sunlight.x > 0.0 && !any_hit(scene, shadow) { light += weight * sunlight; }
            ray = new_ray(above, normalize(normal + 0.999 * random_direction()));
        }
    }
    return light;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= settings.width || id.y >= settings.height { return; }
    let pixel = id.y * settings.width + id.x;
    seed = pixel;
    seed = u32(random() * 0x1p24f) * 251u + samples_done * 0x9e3779b9u + pixel;

    let forward = normalize(settings.aim - settings.eye);
    let right = normalize(cross(forward, vec3f(0.0, 1.0, 0.0)));
    let size = vec2f(f32(settings.width), f32(settings.height));
    let film = (vec2f(id.xy) + vec2f(random(), random()) - 0.5 * size) / size.x;
    let direction = normalize(1.02 * forward + film.x * right + film.y * cross(forward, right));
    let sum = sums[pixel] + vec4f(trace(new_ray(settings.eye, direction)), 1.0);
    sums[pixel] = sum;

    let exposed = 1.0 - exp(-1.1 * sum.rgb / sum.w);
    pixels[pixel] = pack4x8unorm(vec4f(pow(exposed, vec3f(1.0 / 1.7)), 1.0));
}
