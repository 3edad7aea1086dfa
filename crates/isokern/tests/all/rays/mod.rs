//! Ray queries on every device.

mod edges;
mod oracle;
mod queries;
mod scenes;

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use isokern::ray::{Helpers, Instance, Scene, Shape};
use isokern::{Device, Element, Grid, Math, Program, args};

/// `Ray` and `RayHit` of the helpers.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Ray {
    origin: [f32; 3],
    tmin: f32,
    direction: [f32; 3],
    tmax: f32,
    mask: u32,
    flags: u32,
    data: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Hit {
    kind: u32,
    t: f32,
    instance: u32,
    id: u32,
    geometry: u32,
    primitive: u32,
    uv: [f32; 2],
    normal: [f32; 3],
    front_face: u32,
}

impl Element for Ray {}
impl Element for Hit {}

fn ray(origin: [f32; 3], direction: [f32; 3]) -> Ray {
    Ray { origin, tmin: 0.0, direction, tmax: f32::INFINITY, mask: 0xff, flags: 0, data: [0; 2] }
}

const CLOSEST: &str = "hits[i] = closest_hit(scene, ray);";

/// A kernel that runs `body` for each ray. The filter counts its calls, and passes over the
/// primitives whose index has a bit of `ray.data`.
fn program(body: &str) -> Program {
    let source = format!(
        "@group(0) @binding(0) var scene: Scene;
        @group(0) @binding(1) var<storage> rays: array<Ray>;
        @group(0) @binding(2) var<storage, read_write> hits: array<RayHit>;
        var<private> calls: u32;
        fn counts(ray: Ray, hit: RayHit) -> bool {{ calls++; return ((hit.primitive + 1u) & ray.data) == 0u; }}
        fn slab(ray: Ray, box: RayHit) -> ShapeHit {{ return ShapeHit(1.5, -ray.direction, vec2f()); }}
        fn sphere(ray: Ray, box: RayHit) -> ShapeHit {{
            let speed = dot(ray.direction, ray.direction);
            let middle = -dot(ray.origin, ray.direction) / speed;
            let nearest = ray.origin + middle * ray.direction;
            let half = sqrt((1.0 - dot(nearest, nearest)) / speed);
            let t = select(middle + half, middle - half, middle - half >= ray.tmin);
            return ShapeHit(t, ray.origin + t * ray.direction, vec2f());
        }}
        @compute @workgroup_size(32)
        fn main(@builtin(global_invocation_id) id: vec3u) {{
            let i = id.x;
            if i >= arrayLength(&rays) {{ return; }}
            let ray = rays[i];
            {body}
        }}"
    );
    Helpers::new()
        .filter("counts")
        .shape(0, "sphere")
        .shape(7, "slab")
        .nearest(3)
        .link(Program::new("trace.wgsl", source))
}

fn launch(
    device: &Device,
    program: &Program,
    scene: &Scene,
    rays: &[Ray],
    per_ray: usize,
) -> Vec<Hit> {
    let (input, mut hits) =
        (device.upload(rays).unwrap(), device.zeros(rays.len() * per_ray).unwrap());
    let kernel = device.compile(program).unwrap_or_else(|error| panic!("{error}"));
    kernel
        .launch(Grid::threads(rays.len()), args! { scene: scene, rays: &input, hits: &mut hits })
        .unwrap();
    hits.to_vec().unwrap()
}

/// The hits, which every exact device must agree on to the bit.
fn trace(
    program: &Program,
    shapes: &[Shape],
    instances: &[Instance],
    rays: &[Ray],
    per_ray: usize,
) -> Vec<Hit> {
    let run = |device: &Device| {
        launch(device, program, &Scene::new(device, shapes, instances).unwrap(), rays, per_ray)
    };
    let first = run(&devices()[0]);
    for device in devices()[1..].iter().filter(|device| device.capabilities().exact) {
        for (i, (a, b)) in run(device).iter().zip(&first).enumerate() {
            let same = bytemuck::bytes_of(a) == bytemuck::bytes_of(b);
            assert!(
                same || program.math == Math::Fast,
                "hit {i} on {}: {a:?} is not {b:?}",
                device.name()
            );
        }
    }
    first
}

fn closest(shapes: &[Shape], instances: &[Instance], rays: &[Ray]) -> Vec<Hit> {
    trace(&program(CLOSEST), shapes, instances, rays, 1)
}

#[track_caller]
fn assert_near(found: &Hit, expected: &Hit, ray: &Ray) {
    let exact =
        |hit: &Hit| [hit.kind, hit.instance, hit.id, hit.geometry, hit.primitive, hit.front_face];
    let near = |a: &[f32], b: &[f32], tolerance: f32| {
        a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance)
    };
    let uv = if expected.kind == 1 { ..2 } else { ..1 };
    let agree = exact(found) == exact(expected)
        && near(&[found.t], &[expected.t], 1e-4 * (1.0 + expected.t))
        && near(&found.uv[uv], &expected.uv[uv], 5e-3)
        && near(&found.normal, &expected.normal, 5e-3);
    assert!(agree, "{ray:?}\n   found {found:?}\nexpected {expected:?}");
}

fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(crate::common::devices);
    &DEVICES
}
