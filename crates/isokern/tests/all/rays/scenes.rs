//! Building, refitting and refusing scenes.

use fastrand::Rng;
use isokern::ray::{Basis, Geometry};

use super::queries::{point, soup, triangles};
use super::*;

#[track_caller]
fn assert_hits(found: &[Hit], positions: &[[f32; 3]], instances: &[Instance], rays: &[Ray]) {
    let shapes = [vec![triangles(positions)]];
    for (found, ray) in found.iter().zip(rays) {
        assert_near(
            found,
            oracle::hits(&shapes, instances, ray).first().unwrap_or(&Hit::default()),
            ray,
        );
    }
    assert!(found.iter().filter(|hit| hit.kind != 0).count() * 8 > rays.len());
}

#[test]
fn a_mesh_of_many_clusters_matches_brute_force() {
    let rng = &mut Rng::with_seed(1);
    let (mut positions, indices) = soup(rng, 30_000, 0.02);
    // Half of it is in one corner, too small for the first curve to tell apart; a few are large.
    positions[..45_000].iter_mut().for_each(|position| *position = position.map(|x| x * 1e-4));
    positions[89_970..].fill_with(|| point(rng, 1.0));
    let rays = Vec::from_iter(
        (0..64).map(|i| ray(point(rng, [1.0, 1e-4][i % 2]), point(rng, [1.0, 1e-4][i % 2]))),
    );
    let found =
        closest(&[Geometry::triangles(&positions, &indices).into()], &[Instance::new(0)], &rays);
    assert_hits(&found, &positions, &[Instance::new(0)], &rays);
}

#[test]
fn a_ray_through_nested_trees_meets_everything() {
    // Each triangle and instance is larger than all before it, which makes the best tree a chain.
    let sizes = |count: i32, growth: f32| (0..count).map(move |i| growth.powi(i - count));
    let positions =
        Vec::from_iter(sizes(3000, 1.005).flat_map(|s| [[-s, -s, s], [s, -s, s], [0.0, s, s]]));
    let indices = Vec::from_iter((0..3000).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]));
    let shapes = [
        Geometry::triangles(&positions, &indices).filtered().into(),
        Geometry::triangles(&positions[8997..], &indices[..1]).filtered().into(),
    ];
    let instances = Vec::from_iter(
        sizes(300, 1.05)
            .enumerate()
            .map(|(i, s)| Instance::new(usize::from(i % 150 != 0)).scaled(s)),
    );
    let rays =
        [1.0, -1.0].map(|z| Ray { data: [!0, 0], ..ray([0.0, 0.0, -2.0 * z], [0.0, 0.0, z]) });
    let program = program("hits[i].kind = u32(any_hit(scene, ray)); hits[i].id = calls;");
    for hit in trace(&program, &shapes, &instances, &rays, 1) {
        assert_eq!(hit.id, 2 * 3000 + 298);
    }
}

#[test]
fn a_scene_follows_its_shapes_and_instances() {
    let rng = &mut Rng::with_seed(2);
    let ((before, indices), (after, _)) = (soup(rng, 200, 0.3), soup(rng, 200, 0.3));
    let rays = Vec::from_iter((0..64).map(|_| ray(point(rng, 1.0), point(rng, 1.0))));
    let (few, many) = (
        [Instance::new(0)],
        Vec::from_iter((0..9).map(|_| Instance::new(0).moved(point(rng, 2.0)))),
    );
    for device in devices() {
        let mut scene =
            Scene::new(device, &[Geometry::triangles(&before, &indices).into()], &few).unwrap();
        let check = |scene: &Scene, positions, instances| {
            assert_hits(
                &launch(device, &program(CLOSEST), scene, &rays, 1),
                positions,
                instances,
                &rays,
            );
        };
        scene.set_instances(&many).unwrap();
        check(&scene, &before, &many);
        scene.refit(&[(0, Geometry::triangles(&after, &indices).into())]).unwrap();
        check(&scene, &after, &many);
        scene.set_instances(&few).unwrap();

        let error =
            scene.refit(&[(0, Geometry::triangles(&before, &indices[1..]).into())]).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("with [(Triangle, 199)]: it was built with [(Triangle, 200)]"),
            "{error}"
        );
        assert!(
            scene
                .refit(&[(0, Geometry::triangles(&before, &indices).into()), (1, Shape::default())])
                .is_err()
        );
        assert!(scene.set_instances(&[Instance::new(1)]).is_err());
        check(&scene, &after, &few);
    }
}

#[test]
fn bad_input_is_named() {
    let device = &devices()[0];
    let refused = |geometry: Geometry, instance: Instance, expected: &str| {
        let error = Scene::new(device, &[geometry.into()], &[instance]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    };
    let (corners, one) = ([[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], Instance::new(0));
    let good = Geometry::triangles(&corners, &[[0, 1, 2]]);
    refused(
        Geometry::triangles(&corners, &[[0, 1, 2], [0, 3, 1]]),
        one,
        "triangle 1 is [0, 3, 1], but there are only 3 vertices",
    );
    refused(
        Geometry::triangles(&[[0.0, f32::NAN, 0.0]], &[]),
        one,
        "shape 0, geometry 0: vertex 0 is [0.0, NaN, 0.0]",
    );
    refused(Geometry::triangles(&[[1e30; 3]], &[]), one, "within ±1e15");
    refused(
        Geometry::curves(&[[0.0; 4]; 4], &[1], Basis::CatmullRom { pieces: 2 }),
        one,
        "segment 0 is 1, but it needs 4 points",
    );
    refused(Geometry::curves(&[], &[], Basis::CatmullRom { pieces: 0 }), one, "0 pieces");
    refused(Geometry::ribbons(&[[0.0, 0.0, 0.0, -1.0]], &[], Basis::Linear), one, "radius");
    refused(Geometry::boxes(&[[[1.0; 3], [0.0; 3]]], 0), one, "lowest corner");
    refused(good, Instance::new(1), "instance 0 is of shape 1, but there are only 1");
    refused(good, one.scaled(0.0), "inverse");
    refused(good, one.moved([f32::INFINITY; 3]), "finite");
    refused(good, one.scaled(1e20), "reaches 1e20");
}

#[test]
fn only_a_scene_binds_to_an_acceleration_structure() {
    let device = &devices()[0];
    let (words, mut hits) = (device.zeros::<u32>(64).unwrap(), device.zeros::<Hit>(1).unwrap());
    let kernel = device.compile(&program(CLOSEST)).unwrap();
    let error = kernel
        .launch(Grid::threads(1), args! { scene: &words, rays: &words, hits: &mut hits })
        .unwrap_err();
    assert!(error.to_string().contains("`scene` takes a scene"), "{error}");
}

#[test]
fn a_kernel_specialised_for_one_scene_is_right_for_any() {
    let corners = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]];
    let points = [[-1.0, 0.0, 0.0, 0.5], [1.0, 0.0, 0.0, 0.5]];
    let cases = [
        (Geometry::triangles(&corners, &[[0, 1, 2]]), 4.0),
        (Geometry::curves(&points, &[0], Basis::Linear), 3.5),
        (Geometry::boxes(&[[[-1.0; 3], [1.0; 3]]], 0), 3.0),
    ];
    let program = program("hits[i].t = closest_hit(scene, ray).t;");
    let rays = [ray([0.0, 0.0, -4.0], [0.0, 0.0, 1.0])];
    for device in devices() {
        for (geometry, t) in cases {
            let mut scene = Scene::new(device, &[geometry.into()], &[Instance::new(0)]).unwrap();
            device.compile(&program).unwrap().specialise(args! { scene: &scene }).unwrap();
            assert_eq!(launch(device, &program, &scene, &rays, 1)[0].t, t);
            let nearer = Instance::new(0).moved([0.0, 0.0, -1.0]);
            scene.set_instances(&[Instance::new(0), nearer]).unwrap();
            assert_eq!(launch(device, &program, &scene, &rays, 1)[0].t, t - 1.0);
        }
    }
}
