//! Rays through edges, faces and ties, and rays that are not rays.

use fastrand::Rng;
use isokern::ray::{Basis, Geometry};

use super::queries::point;
use super::*;

const SQUARE: [[f32; 3]; 4] =
    [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]];
const HALVES: [[u32; 3]; 2] = [[0, 1, 2], [0, 2, 3]];

fn square() -> Geometry<'static> {
    Geometry::triangles(&SQUARE, &HALVES)
}

#[test]
fn a_ray_in_a_face_of_a_box_hits_it() {
    let origins =
        [[0.0, 0.0, 0.5], [0.0, 1.0, 0.5], [0.0, 1.0, 1.0], [0.0, 0.0, 0.0], [0.0, 1.01, 0.5]];
    let rays =
        [0.0, -0.0].map(|zero| origins.map(|origin| ray(origin, [1.0, zero, zero]))).concat();
    let hits = closest(
        &[Geometry::boxes(&[[[1.0, 0.0, 0.0], [2.0, 1.0, 1.0]]], 7).into()],
        &[Instance::new(0)],
        &rays,
    );
    assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.t)), [1.5, 1.5, 1.5, 1.5, 0.0].repeat(2));
}

#[test]
fn a_custom_shape_is_intersected_in_its_own_space() {
    let sphere = Geometry::boxes(&[[[-1.0; 3], [1.0; 3]]], 0);
    let hit = closest(
        &[sphere.into()],
        &[Instance::new(0).moved([10.0, 0.0, 0.0])],
        &[ray([10.0, 0.0, -4.0], [0.0, 0.0, 1.0])],
    )[0];
    assert_eq!((hit.kind, hit.t, hit.normal), (2, 3.0, [0.0, 0.0, -1.0]));
}

#[test]
fn no_ray_slips_through_a_diagonal_and_the_lower_triangle_wins() {
    let rays = Vec::from_iter(
        (-100..=100).map(|i| ray([0.0, 0.0, 3.0], [i as f32 / 101.0, i as f32 / 101.0, -3.0])),
    );
    for hit in closest(&[square().into()], &[Instance::new(0)], &rays) {
        assert_eq!((hit.kind, hit.primitive, hit.t, hit.front_face), (1, 0, 1.0, 1));
    }
}

#[test]
fn no_ray_leaves_a_closed_mesh_by_a_corner_or_an_edge() {
    const SIDE: u32 = 24;
    let rng = &mut Rng::with_seed(3);
    // A bumpy torus, far from the origin so that its coordinates are coarse.
    let circle = |i: u32| (i as f32 / SIDE as f32 * std::f32::consts::TAU).sin_cos();
    let at = |i: u32, j: u32, radius: f32| {
        let ((sin, cos), (up, out)) = (circle(i), circle(j));
        glam::vec3(
            100.0 + cos * (3.0 + radius * out),
            sin * (3.0 + radius * out),
            radius * up - 7.0,
        )
    };
    let cells = || (0..SIDE * SIDE).map(|cell| (cell / SIDE, cell % SIDE));
    let positions: Vec<_> =
        cells().map(|(i, j)| at(i, j, 1.0 + 0.05 * rng.f32()).to_array()).collect();
    let index = |i: u32, j: u32| i % SIDE * SIDE + j % SIDE;
    let quad = |(i, j)| {
        [
            [index(i, j), index(i + 1, j), index(i + 1, j + 1)],
            [index(i, j), index(i + 1, j + 1), index(i, j + 1)],
        ]
    };
    let indices: Vec<_> = cells().flat_map(quad).collect();
    let aimed = |(n, triangle): (usize, &[u32; 3])| {
        let [a, b, _] = triangle.map(|corner| glam::Vec3::from(positions[corner as usize]));
        let origin = at(triangle[0] / SIDE, 0, 0.0) + glam::Vec3::from(point(rng, 0.2));
        ray(origin.into(), (a.lerp(b, if n % 4 < 2 { 0.0 } else { rng.f32() }) - origin).into())
    };
    let rays: Vec<_> = indices.iter().enumerate().map(aimed).collect();
    for math in [Math::Exact, Math::Fast] {
        let hits = trace(
            &program(CLOSEST).math(math),
            &[Geometry::triangles(&positions, &indices).into()],
            &[Instance::new(0)],
            &rays,
            1,
        );
        assert!(hits.iter().all(|hit| (hit.t - 1.0).abs() < 1e-3), "{math:?}");
    }
}

#[test]
fn ties_go_to_the_lowest_instance_then_geometry_then_primitive() {
    let repeated = HALVES.repeat(40);
    let copies = Geometry::triangles(&SQUARE, &repeated);
    let shapes = [Shape(vec![Geometry::triangles(&[], &[]), copies, copies.filtered(), copies])];
    let instances = Vec::from_iter(
        (0..12).map(|i| Instance { mask: if i < 3 { 1 } else { 2 }, ..Instance::new(0) }),
    );
    let rays = [1.0, -1.0].map(|z| Ray { mask: 2, ..ray([-0.5, 0.3, z], [0.1, 0.2, -z]) });
    for hit in closest(&shapes, &instances, &rays) {
        assert_eq!((hit.t, hit.instance, hit.geometry, hit.primitive), (1.0, 3, 1, 1));
    }
}

#[test]
fn both_ends_of_the_range_are_in_it() {
    let down = ray([0.25, 0.5, 2.0], [0.0, 0.0, -1.0]);
    let ranges = [(2.0, 2.0), (0.0, 2f32.next_down()), (2f32.next_up(), 9.0), (-5.0, 2.0)];
    let hits = closest(
        &[square().into()],
        &[Instance::new(0)],
        &ranges.map(|(tmin, tmax)| Ray { tmin, tmax, ..down }),
    );
    assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.kind)), [1, 0, 0, 1]);
}

#[test]
fn what_is_not_a_ray_or_not_a_surface_gives_a_miss() {
    let good = ray([0.1, 0.1, 1.0], [0.0, 0.0, -1.0]);
    let mut rays = vec![
        ray(good.origin, [0.0; 3]),
        Ray { tmin: 2.0, tmax: 0.5, ..good },
        Ray { tmin: -9.0, tmax: -2.0, ..good },
    ];
    rays.extend([
        Ray { tmin: f32::NAN, ..good },
        Ray { tmax: f32::NAN, ..good },
        Ray { mask: 0, ..good },
    ]);
    for bad in [f32::NAN, f32::INFINITY] {
        rays.extend([ray([bad, 0.0, 1.0], good.direction), ray(good.origin, [0.0, bad, -1.0])]);
    }
    assert_eq!(closest(&[square().into()], &[Instance::new(0); 2], &rays), [Hit::default(); 10]);

    let line = [[0.0, 0.0, 0.0], [0.1, 0.1, 0.0], [0.2, 0.2, 0.0]];
    let flat = Geometry::triangles(&line, &[[0, 1, 2], [1, 1, 1], [0, 0, 2]]);
    let thin = [[0.1, 0.0, 0.0, 0.0], [0.1, 1.0, 0.0, 0.0]];
    let nothing = [
        Shape::default(),
        Shape(vec![
            flat,
            Geometry::curves(&thin, &[0], Basis::Linear),
            Geometry::ribbons(&thin, &[0], Basis::Linear),
        ]),
    ];
    for instances in [&[][..], &[Instance::new(0)], &[Instance::new(0), Instance::new(1)]] {
        assert_eq!(closest(&nothing, instances, &[good]), [Hit::default()]);
    }
}

#[test]
fn tiny_and_huge_scenes_are_hit() {
    for size in [1e-12f32, 1e-4, 1e9, 1e14] {
        let corners = SQUARE.map(|corner| corner.map(|x| x * size));
        let rays = [size, 1.0].map(|speed| ray([0.5 * size, 0.0, 2.0 * size], [0.0, 0.0, -speed]));
        let hits =
            closest(&[Geometry::triangles(&corners, &HALVES).into()], &[Instance::new(0)], &rays);
        assert!(
            (hits[0].t - 2.0).abs() < 1e-5 && (hits[1].t / size - 2.0).abs() < 1e-5,
            "{size}: {hits:?}"
        );
        assert_eq!(hits[0].normal, [0.0, 0.0, 1.0]);
    }
}

#[test]
fn a_spline_follows_its_points() {
    // Catmull-Rom reproduces a parabola, here y = x^2, from evenly spaced points.
    let points = [-1.0f32, 0.0, 1.0, 2.0, 3.0].map(|x| [x, x * x, 0.0, 0.02]);
    let curves = Geometry::curves(&points, &[0, 1], Basis::CatmullRom { pieces: 32 });
    let xs = [0.1f32, 0.5, 0.9, 1.3, 1.75];
    let hits = closest(
        &[curves.into()],
        &[Instance::new(0)],
        &xs.map(|x| ray([x, x * x, 1.0], [0.0, 0.0, -1.0])),
    );
    for (hit, x) in hits.iter().zip(xs) {
        assert!(
            hit.primitive == x as u32
                && (hit.uv[0] - x.fract()).abs() < 1e-3
                && (hit.t - 0.98).abs() < 1e-4,
            "{hit:?}"
        );
    }
}
