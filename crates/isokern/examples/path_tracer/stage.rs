//! What the path tracer looks at. It is made without the host's maths library, whose results vary.

use std::f32::consts::TAU;

use glam::Vec3;
use isokern::ray::{Basis, Geometry, Instance, Scene};
use isokern::{Buffer, Device, Result};

/// As `render.wgsl` numbers them.
#[derive(Clone, Copy)]
enum Surface {
    Matt,
    Chequered,
    Metal,
    Pane,
    Hair,
}

/// The point of the unit circle after so many turns, in the xy plane.
fn circle(turns: f32) -> Vec3 {
    let angle = f64::from((turns - turns.round()) * TAU);
    let (mut point, mut term) = ([0.0; 2], 1.0);
    for power in 0..24 {
        point[power % 2] += term;
        term *= angle / (power + 1) as f64 * if power % 2 == 1 { -1.0 } else { 1.0 };
    }
    Vec3::new(point[0] as f32, point[1] as f32, 0.0)
}

/// A tube around a trefoil knot.
fn knot() -> (Vec<[f32; 3]>, Vec<[u32; 3]>) {
    const ALONG: u32 = 600;
    const AROUND: u32 = 64;
    let spine = |t: f32| circle(2.0 * t) * (2.0 + circle(3.0 * t).x) + Vec3::Z * circle(3.0 * t).y;
    let (mut positions, mut triangles) = (Vec::new(), Vec::new());
    for (i, j) in (0..ALONG).flat_map(|i| (0..AROUND).map(move |j| (i, j))) {
        let (t, ring) = (i as f32 / ALONG as f32, circle(j as f32 / AROUND as f32));
        let tangent = (spine(t + 1e-3) - spine(t - 1e-3)).normalize();
        let side = tangent.cross(Vec3::Z).normalize();
        positions.push(
            ((spine(t) + 0.55 * (side * ring.x + tangent.cross(side) * ring.y)) / 3.0).into(),
        );
        let at = |di: u32, dj: u32| (i + di) % ALONG * AROUND + (j + dj) % AROUND;
        triangles.extend([[at(0, 0), at(1, 1), at(1, 0)], [at(0, 0), at(0, 1), at(1, 1)]]);
    }
    (positions, triangles)
}

/// Strands of five control points, which grow out of the unit sphere and droop.
fn fur() -> (Vec<[f32; 4]>, Vec<u32>) {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut points, mut segments) = (Vec::new(), Vec::new());
    let mut direction = || {
        let z = rng.f32() * 2.0 - 1.0;
        circle(rng.f32()) * (1.0 - z * z).sqrt() + Vec3::Z * z
    };
    for _ in 0..12_000 {
        let (root, curl) = (direction(), direction() * 0.1 - Vec3::Y * 0.3);
        segments.extend([0, 1].map(|segment| points.len() as u32 + segment));
        for s in [-0.5, 0.0, 0.5, 1.0, 1.5] {
            points.push((root * (1.0 + 0.55 * s) + curl * s * s).extend(0.009 * (1.5 - s)).into());
        }
    }
    (points, segments)
}

/// The scene, and a material for each instance: a colour and a [`Surface`].
pub fn build(device: &Device) -> Result<(Scene, Buffer<[u32; 4]>)> {
    let ((positions, triangles), (points, segments)) = (knot(), fur());
    let halves = [[0, 1, 2], [0, 2, 3]];
    let floor = [[-1.0, 0.0, -1.0], [-1.0, 0.0, 1.0], [1.0, 0.0, 1.0], [1.0, 0.0, -1.0]];
    let pane = [[-0.5, 0.0, 0.0], [0.5, 0.0, 0.0], [0.5, 1.5, 0.0], [-0.5, 1.5, 0.0]];
    let shapes = [
        Geometry::triangles(&floor, &halves).into(),
        Geometry::triangles(&positions, &triangles).into(),
        Geometry::boxes(&[[[-1.0; 3], [1.0; 3]]], 0).into(),
        Geometry::curves(&points, &segments, Basis::CatmullRom { pieces: 3 }).into(),
        Geometry::triangles(&pane, &halves).filtered().into(),
    ];
    let [floor, knot, sphere, fur, pane] = [0, 1, 2, 3, 4].map(Instance::new);
    let turned = |instance: Instance, turns: f32| {
        let Vec3 { x, y, .. } = circle(turns);
        Instance {
            transform: [[x, 0.0, y, 0.0], [0.0, 1.0, 0.0, 0.0], [-y, 0.0, x, 0.0]],
            ..instance
        }
    };
    let things = [
        (floor.scaled(14.0), [0.52, 0.5, 0.46], Surface::Chequered),
        (sphere.scaled(0.75).moved([0.0, 1.1, 0.0]), [0.5, 0.2, 0.06], Surface::Hair),
        (fur.scaled(0.75).moved([0.0, 1.1, 0.0]), [0.9, 0.5, 0.2], Surface::Hair),
        (turned(knot, 0.06).moved([-2.7, 1.07, -0.6]), [0.95, 0.72, 0.32], Surface::Metal),
        (
            turned(knot, -0.1).scaled(0.55).moved([-1.5, 0.59, 1.9]),
            [0.05, 0.35, 0.4],
            Surface::Matt,
        ),
        (turned(knot, 0.3).scaled(1.3).moved([2.6, 1.39, -4.0]), [0.6, 0.07, 0.06], Surface::Matt),
        (sphere.scaled(0.45).moved([0.5, 0.45, 2.1]), [0.9, 0.9, 0.92], Surface::Metal),
        (turned(pane, -0.05).moved([2.0, 0.0, 0.6]), [0.95, 0.25, 0.55], Surface::Pane),
        (turned(pane, -0.05).moved([2.7, 0.0, 0.3]), [0.95, 0.85, 0.2], Surface::Pane),
        (turned(pane, -0.05).moved([3.4, 0.0, 0.0]), [0.2, 0.75, 0.95], Surface::Pane),
    ];
    let instances: Vec<_> =
        (0..).zip(things).map(|(id, (instance, ..))| Instance { id, ..instance }).collect();
    let materials = things.map(|(_, colour, surface): (_, [f32; 3], _)| {
        let [red, green, blue] = colour.map(f32::to_bits);
        [red, green, blue, surface as u32]
    });
    Ok((Scene::new(device, &shapes, &instances)?, device.upload(&materials)?))
}
