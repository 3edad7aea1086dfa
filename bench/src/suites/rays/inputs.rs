//! The meshes and the rays. `peers/optix.py` makes the same rays.

use std::f32::consts::{PI, TAU};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::data::{random, unit};

pub struct Mesh {
    pub positions: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Ray {
    pub origin: [f32; 4],
    pub direction: [f32; 4],
}

impl isokern::Element for Ray {}

fn signed(seed: u32, index: usize) -> f32 {
    unit(random(seed, index)) * 2.0 - 1.0
}

fn direction(seed: u32, index: usize) -> [f32; 3] {
    let (z, angle) = (signed(seed, index), signed(seed + 1, index) * PI);
    let radius = (1.0 - z * z).sqrt();
    [radius * angle.cos(), radius * angle.sin(), z]
}

/// A smooth closed surface: a grid of latitude and longitude, of radius 1 + 0.2 sin(13u) sin(11v).
pub fn blob() -> Mesh {
    const SIDE: u32 = 1024;
    let position = |i: u32| {
        let (u, v) = (
            (i % (SIDE + 1)) as f32 / SIDE as f32 * TAU,
            (i / (SIDE + 1)) as f32 / SIDE as f32 * PI,
        );
        let radius = 1.0 + 0.2 * (13.0 * u).sin() * (11.0 * v).sin();
        [v.sin() * u.cos(), v.sin() * u.sin(), v.cos()].map(|x| x * radius)
    };
    let corners = (0..SIDE * SIDE).map(|cell| cell + cell / SIDE);
    Mesh {
        positions: (0..(SIDE + 1).pow(2)).into_par_iter().map(position).collect(),
        triangles: corners
            .flat_map(|i| [[i, i + SIDE + 1, i + 1], [i + 1, i + SIDE + 1, i + SIDE + 2]])
            .collect(),
    }
}

/// Loose leaves of many sizes, in clumps that rays pass into, before a wall of two triangles.
pub fn foliage() -> Mesh {
    const LEAVES: usize = 1 << 20;
    let corner = |i: usize| {
        let (leaf, clump) = (i / 3, i / 3 % 500);
        let (spread, size) =
            (0.15 * unit(random(13, leaf)).sqrt(), 0.001 * 10f32.powf(unit(random(14, leaf))));
        let (offset, tip) = (direction(15, leaf), direction(17, i));
        [0, 1, 2]
            .map(|axis| signed(10 + axis as u32, clump) + spread * offset[axis] + size * tip[axis])
    };
    let mut positions: Vec<_> = (0..3 * LEAVES).into_par_iter().map(corner).collect();
    positions.extend(
        [[-1, -1], [1, -1], [1, 1], [-1, -1], [1, 1], [-1, 1]]
            .map(|[x, y]| [x as f32 * 9.0, y as f32 * 9.0, -1.5]),
    );
    Mesh {
        triangles: (0..LEAVES as u32 + 2).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect(),
        positions,
    }
}

/// `camera` rays are in pixel order, `shuffled` ones go through random points of the same picture,
/// and `random` ones go any way from inside a cube.
pub fn rays(kind: &str, count: usize) -> Vec<Ray> {
    let side = count.isqrt();
    let camera = |[x, y]: [f32; 2]| ([0.0, 0.0, 3.0], [0.4 * x, 0.4 * y, -1.0]);
    let ray = |i: usize| match kind {
        "camera" => camera(
            [i % side, i / side].map(|pixel| (pixel as f32 + 0.5) * (2.0 / side as f32) - 1.0),
        ),
        "shuffled" => camera([signed(0, i), signed(1, i)]),
        _ => ([0, 1, 2].map(|seed| 0.4 * signed(seed, i)), direction(3, i)),
    };
    let padded = |([x, y, z], [dx, dy, dz]): ([f32; 3], [f32; 3])| Ray {
        origin: [x, y, z, 0.0],
        direction: [dx, dy, dz, 0.0],
    };
    (0..count).into_par_iter().map(ray).map(padded).collect()
}
