//! Random scenes of every kind of primitive, against brute force.

use fastrand::Rng;
use isokern::ray::{Basis, Geometry};

use super::oracle::{self, Primitive};
use super::*;

pub(super) fn point(rng: &mut Rng, size: f32) -> [f32; 3] {
    [(); 3].map(|()| (rng.f32() * 2.0 - 1.0) * size)
}

/// Loose triangles in the cube ±1.
pub(super) fn soup(rng: &mut Rng, count: u32, size: f32) -> (Vec<[f32; 3]>, Vec<[u32; 3]>) {
    let mut triangle = |_| {
        let centre = glam::Vec3::from(point(rng, 1.0));
        [(); 3].map(|()| (centre + glam::Vec3::from(point(rng, size))).to_array())
    };
    (
        (0..count).flat_map(&mut triangle).collect(),
        (0..count).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect(),
    )
}

pub(super) fn triangles(positions: &[[f32; 3]]) -> Vec<Primitive> {
    positions.as_chunks().0.iter().copied().map(Primitive::Triangle).collect()
}

struct World {
    positions: Vec<[f32; 3]>,
    indices: Vec<[u32; 3]>,
    points: Vec<[f32; 4]>,
    segments: Vec<u32>,
    instances: Vec<Instance>,
    rays: Vec<Ray>,
    /// All the hits of each ray.
    hits: Vec<Vec<Hit>>,
}

static WORLD: LazyLock<World> = LazyLock::new(|| {
    let rng = &mut Rng::with_seed(7);
    let (positions, indices) = soup(rng, 150, 0.3);
    let points: Vec<_> =
        soup(rng, 20, 0.4).0.iter().map(|&[x, y, z]| [x, y, z, rng.f32().powi(2) * 0.2]).collect();
    let segments: Vec<_> = (0..20).map(|i| 3 * i).collect();
    let instance = |index: usize| {
        let rows = std::array::from_fn(|axis| {
            let mut row = [point(rng, 0.3), point(rng, 2.0)].concat();
            row[axis] += if rng.bool() { 1.0 } else { -1.0 };
            row.as_chunks().0[0]
        });
        Instance { shape: index % 3, transform: rows, mask: 1 << rng.u8(..3), id: rng.u32(..) }
    };
    let instances: Vec<_> = (0..20).map(instance).collect();
    let random_ray = |i: usize| {
        let mut ray = Ray {
            mask: rng.u32(1..8),
            tmin: rng.f32() * 0.2,
            ..ray(point(rng, 3.0), point(rng, 2.0))
        };
        ray.tmax = if i.is_multiple_of(4) { 1.0 } else { ray.tmax };
        ray.direction[i % 3] *= if i.is_multiple_of(5) { 0.0 } else { 1.0 };
        ray
    };
    let rays: Vec<_> = (0..400).map(random_ray).collect();
    let ends = || segments.iter().map(|&i| [points[i as usize], points[i as usize + 1]]);
    let shapes = [
        vec![triangles(&positions)],
        vec![ends().map(Primitive::Curve).collect(), triangles(&positions[..30])],
        vec![vec![], ends().map(Primitive::Ribbon).collect(), vec![Primitive::Sphere]],
    ];
    let hits = rays.iter().map(|ray| oracle::hits(&shapes, &instances, ray)).collect();
    World { positions, indices, points, segments, instances, rays, hits }
});

/// Geometry 0 of each shape is filtered, and the others are opaque.
fn trace_world(program: &Program, change: impl Fn(usize, Ray) -> Ray, per_ray: usize) -> Vec<Hit> {
    let World { positions, indices, points, segments, instances, rays, .. } = &*WORLD;
    let shapes = [
        Geometry::triangles(positions, indices).filtered().into(),
        Shape(vec![
            Geometry::curves(points, segments, Basis::Linear).filtered(),
            Geometry::triangles(positions, &indices[..10]),
        ]),
        Shape(vec![
            Geometry::triangles(&[], &[]),
            Geometry::ribbons(points, segments, Basis::Linear),
            Geometry::boxes(&[[[-1.0; 3], [1.0; 3]]], 0),
        ]),
    ];
    let rays: Vec<_> = rays.iter().enumerate().map(|(i, &ray)| change(i, ray)).collect();
    trace(program, &shapes, instances, &rays, per_ray)
}

#[track_caller]
fn assert_closest(found: &[Hit], counts: impl Fn(usize, &Hit) -> bool) {
    for (i, found) in found.iter().enumerate() {
        let expected = WORLD.hits[i].iter().find(|hit| counts(i, hit));
        assert_near(found, expected.unwrap_or(&Hit::default()), &WORLD.rays[i]);
    }
}

fn meets_filter(hit: &Hit) -> bool {
    hit.geometry == 0 || hit.kind == 2
}

#[test]
fn closest_hits_match_brute_force() {
    let found = trace_world(&program(CLOSEST), |_, ray| ray, 1);
    assert_closest(&found, |_, _| true);
    for kind in [0, 1, 2, 4, 5] {
        assert!(
            found.iter().filter(|hit| hit.kind == kind).count() >= 5,
            "too few hits of kind {kind}"
        );
    }
}

#[test]
fn a_filter_passes_over_hits_on_filtered_geometry() {
    let found = trace_world(&program(CLOSEST), |_, ray| Ray { data: [1, 0], ..ray }, 1);
    assert_closest(&found, |_, hit| !meets_filter(hit) || hit.primitive % 2 == 1);
}

#[test]
fn flags_choose_what_is_hit() {
    type Counts = fn(&Hit) -> bool;
    let cases: [(u32, u32, Counts); 9] = [
        (0x1, !0, |_| true),
        (0x2, !0, |_| false),
        (0x10, 0, |hit| hit.kind != 1 || hit.front_face == 1),
        (0x20, 0, |hit| hit.kind != 1 || hit.front_face == 0),
        (0x40, 0, |hit| hit.geometry == 0),
        (0x80, 0, |hit| hit.geometry != 0),
        (0x100, 0, |hit| hit.kind != 1),
        (0x200, 0, |hit| hit.kind != 2),
        (0x4000_0000, 0, |hit| hit.kind < 4),
    ];
    let found = trace_world(
        &program(CLOSEST),
        |i, ray| Ray { flags: cases[i % 9].0, data: [cases[i % 9].1, 0], ..ray },
        1,
    );
    assert_closest(&found, |i, hit| cases[i % 9].2(hit));
}

#[test]
fn a_query_can_keep_to_one_instance() {
    // The last two are past the end.
    let found = trace_world(
        &program("hits[i] = closest_hit(scene, within_instance(ray, i % 22u));"),
        |_, ray| ray,
        1,
    );
    assert_closest(&found, |i, hit| hit.instance as usize == i % 22);
    assert!(found.iter().any(|hit| hit.kind != 0));
}

#[test]
fn any_hit_stops_at_one_and_shows_the_filter_each_hit_once() {
    let program = program("hits[i].kind = u32(any_hit(scene, ray)); hits[i].id = calls;");
    let stopped = trace_world(&program, |_, ray| Ray { flags: 0x2, ..ray }, 1);
    let passed = trace_world(&program, |_, ray| Ray { flags: 0x2, data: [!0, 0], ..ray }, 1);
    for ((stopped, passed), all) in stopped.iter().zip(passed).zip(&WORLD.hits) {
        assert_eq!([stopped.kind, stopped.id], [u32::from(!all.is_empty()); 2]);
        assert_eq!([passed.kind, passed.id], [0, all.len() as u32]);
    }
}

#[test]
fn nearest_hits_come_in_order() {
    let body = "let list = nearest_hits(scene, ray); for (var k = 0u; k < list.count; k++) { hits[3u * i + k] = list.hits[k]; }";
    let found = trace_world(&program(body), |_, ray| ray, 3);
    for ((found, all), ray) in found.chunks(3).zip(&WORLD.hits).zip(&WORLD.rays) {
        (0..3).for_each(|k| assert_near(&found[k], all.get(k).unwrap_or(&Hit::default()), ray));
    }
    assert!(WORLD.hits.iter().filter(|all| all.len() > 4).count() > 10);
}

#[test]
fn a_shader_written_for_wgpu_runs() {
    let source = "
        enable wgpu_ray_query;
        struct Ray { origin: vec3f, tmin: f32, direction: vec3f, tmax: f32, mask: u32, flags: u32 }
        struct Hit { kind: u32, t: f32, instance: u32, id: u32, geometry: u32, primitive: u32, uv: vec2f, moved: vec3f, front: u32 }
        @group(0) @binding(0) var scene: acceleration_structure;
        @group(0) @binding(1) var<storage> rays: array<Ray>;
        @group(0) @binding(2) var<storage, read_write> hits: array<Hit>;
        fn first(structure: acceleration_structure, ray: Ray) -> RayIntersection {
            var found: RayIntersection;
            for (var again = 0; again < 2; again++) {
                var query: ray_query;
                if rayQueryProceed(&query) || rayQueryGetCommittedIntersection(&query).kind != 0u { break; }
                rayQueryInitialize(&query, structure, RayDesc(RAY_FLAG_NONE, ray.mask, ray.tmin, ray.tmax, ray.origin, ray.direction));
                while rayQueryProceed(&query) {
                    let candidate = rayQueryGetCandidateIntersection(&query);
                    if candidate.kind == RAY_QUERY_INTERSECTION_AABB {
                        // Neither of these may commit anything.
                        rayQueryConfirmIntersection(&query);
                        rayQueryGenerateIntersection(&query, ray.tmin - 1.0);
                    } else {
                        rayQueryConfirmIntersection(&query);
                        if again == 0 { rayQueryTerminate(&query); }
                    }
                }
                found = rayQueryGetCommittedIntersection(&query);
            }
            return found;
        }
        @compute @workgroup_size(32)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x >= arrayLength(&rays) { return; }
            let hit = first(scene, rays[id.x]);
            hits[id.x] = Hit(hit.kind, hit.t, hit.instance_index, hit.instance_custom_data, hit.geometry_index,
                hit.primitive_index, hit.barycentrics, hit.object_to_world[3], u32(hit.front_face));
        }";
    let found = trace_world(&Program::new("wgpu.wgsl", source), |_, ray| ray, 1);
    for ((found, all), ray) in found.iter().zip(&WORLD.hits).zip(&WORLD.rays) {
        let moved = |hit: &Hit| Hit {
            normal: WORLD.instances[hit.instance as usize].transform.map(|row| row[3]),
            ..*hit
        };
        assert_near(
            found,
            &all.iter().find(|hit| hit.kind != 2).map(moved).unwrap_or_default(),
            ray,
        );
    }
}
