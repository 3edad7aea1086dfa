//! Closest hits beside OptiX and Embree, and the cost of building a scene.

mod embree;
mod inputs;

use std::fs;

use anyhow::{Result, ensure};
use isokern::ray::{Geometry, Instance, Scene};
use isokern::{Grid, Program, args, overwrite};
use rayon::prelude::*;

use super::Suite;
use crate::bench::Bench;
use crate::peer::{Figures, Source, source};
use crate::report::Row;
use crate::timing;
use embree::Embree;
use inputs::{Mesh, Ray};

pub const SUITE: Suite = Suite { name: "rays", title: "Ray queries", cuda: &[], run };
const OPTIX: Source = source!("optix.py");

type MakeMesh = fn() -> Mesh;
const MESHES: [(&str, MakeMesh); 2] = [("blob", inputs::blob), ("foliage", inputs::foliage)];
const RAYS: [(&str, &str); 3] =
    [("camera", "camera rays"), ("shuffled", "shuffled camera rays"), ("random", "random rays")];
const TRACING: &str = "Closest hits of rays in a buffer (2^24 on a GPU, 2^20 on the CPU), by `bench/kernels/trace.wgsl`, \
    specialised for the scene as it would be after about a second of tracing. \
    The blob is a closed surface of 2.1 M triangles, and the foliage 1 M loose ones. Camera rays are in pixel order, \
    or shuffled; random rays start inside and go any way. OptiX is driven by Mitsuba, and Embree 3 by `rtcIntersect1` \
    on every thread, without its watertight mode.";
const BUILDING: &str = "From positions and indices on the host to a scene that can be traced; Embree at its default quality.";

/// The distance to the nearest triangle, or zero, by trying them all in `f64`.
fn brute_force(mesh: &Mesh, ray: &Ray) -> f64 {
    let cross =
        |a: [f64; 3], b: [f64; 3]| [1, 2, 0].map(|i| a[i] * b[(i + 1) % 3] - a[(i + 1) % 3] * b[i]);
    let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let direction = [0, 1, 2].map(|i| f64::from(ray.direction[i]));
    let distance = |triangle: &[u32; 3]| {
        let relative = |corner: u32| {
            [0, 1, 2]
                .map(|i| f64::from(mesh.positions[corner as usize][i]) - f64::from(ray.origin[i]))
        };
        let [a, b, c] = triangle.map(relative);
        let sides = [cross(b, c), cross(c, a), cross(a, b)].map(|normal| dot(normal, direction));
        let t = dot(a, cross(b, c)) / sides.iter().sum::<f64>();
        (t >= 0.0 && (sides.iter().all(|&s| s >= 0.0) || sides.iter().all(|&s| s <= 0.0)))
            .then_some(t)
    };
    mesh.triangles.par_iter().filter_map(distance).min_by(f64::total_cmp).unwrap_or(0.0)
}

/// Our seconds for the rays, and each one's distance.
fn trace(bench: &Bench, mesh: &Mesh, scene: &Scene, rays: &[Ray]) -> Result<(f64, Vec<f32>)> {
    let kernel = bench
        .device
        .compile(&Program::new("trace.wgsl", include_str!("../../../kernels/trace.wgsl")))?;
    let (input, mut hits) =
        (bench.device.upload(rays)?, bench.device.zeros::<f32>(4 * rays.len())?);
    kernel.specialise(args! { scene: scene })?;
    let seconds = bench.seconds(|| {
        kernel.launch(
            Grid::threads(rays.len()),
            args! { scene: scene, rays: &input, hits: overwrite(&mut hits) },
        )
    })?;
    let distances: Vec<_> = hits.to_vec()?.into_par_iter().step_by(4).collect();
    for i in (0..8).map(|sample| crate::data::random(9, sample) as usize % rays.len()) {
        let (found, expected) = (distances[i], brute_force(mesh, &rays[i]));
        ensure!(
            (f64::from(found) - expected).abs() < 1e-4,
            "ray {i} hits at {found}, not {expected}"
        );
    }
    Ok((seconds, distances))
}

fn build(
    bench: &mut Bench,
    name: &str,
    mesh: &Mesh,
    mut embree: Option<&mut Embree>,
) -> Result<Scene> {
    let shape = || Geometry::triangles(&mesh.positions, &mesh.triangles).into();
    let device = bench.device.clone();
    let build = || Scene::new(&device, &[shape()], &[Instance::new(0)]);
    let mut scene = build()?;
    if bench.wants(&format!("{name} build")) {
        let ours = bench.seconds(build)?;
        let theirs = embree
            .as_mut()
            .map(|embree| timing::host_seconds(|| embree.build(mesh)))
            .transpose()?;
        let (work, cpu) = (format!("Build the {name}"), bench.on_cpu());
        let row = if cpu {
            Row::time(work, ours, "Embree", theirs).target(0.5)
        } else {
            Row::time(work, ours, "", None)
        };
        bench.record(row.method(BUILDING));
        let refit = bench.seconds(|| scene.refit(&[(0, shape())]))?;
        bench.record(Row::time(format!("Refit the {name}"), refit, "", None));
        let size = scene.size_bytes() as f64 / mesh.triangles.len() as f64;
        bench.record(Row::alone(format!("Size of the {name}, for each triangle"), size, "bytes"));
    }
    embree.map(|embree| embree.build(mesh)).transpose()?;
    Ok(scene)
}

fn run(bench: &mut Bench) -> Result<()> {
    let count: usize = if bench.on_cpu() { 1 << 20 } else { 1 << 24 };
    let wanted = |name: &str| {
        ["build", "camera", "shuffled", "random"]
            .iter()
            .any(|part| bench.wants(&format!("{name} {part}")))
    };
    let meshes: Vec<_> = MESHES
        .iter()
        .filter(|(name, _)| wanted(name))
        .map(|(name, make)| (*name, make()))
        .collect();
    let (mut embree, mut optix) = (None, Figures::default());
    if bench.peers.enabled && bench.on_cpu() {
        embree = Embree::open().map_err(|error| println!("  skipped Embree: {error}")).ok();
    } else if bench.peers.enabled && bench.on_cuda() {
        let mut arguments = vec![count.to_string()];
        for (name, mesh) in &meshes {
            fs::write(
                bench.peers.path(&format!("{name}.positions")),
                bytemuck::cast_slice(&mesh.positions),
            )?;
            fs::write(
                bench.peers.path(&format!("{name}.triangles")),
                bytemuck::cast_slice(&mesh.triangles),
            )?;
            arguments.push(name.to_string());
        }
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        bench.guard("OptiX", |bench| {
            bench.peers.python(&OPTIX, "mitsuba", &arguments).map(|figures| optix = figures)
        });
    }

    for (name, mesh) in &meshes {
        let scene = build(bench, name, mesh, embree.as_mut())?;
        for (kind, title) in RAYS {
            let key = format!("{name} {kind}");
            bench.case(&key, |bench| {
                let rays = inputs::rays(kind, count);
                let (ours, distances) = trace(bench, mesh, &scene, &rays)?;
                let total =
                    |distances: &[f32]| distances.par_iter().map(|&t| f64::from(t)).sum::<f64>();
                let (mut theirs, mut their_total) =
                    (optix.get(&key)?, optix.get(&format!("{key} distance"))?);
                if let Some(embree) = &embree {
                    let mut distances = vec![0.0; count];
                    theirs = Some(timing::host_seconds(|| embree.trace(&rays, &mut distances))?);
                    their_total = Some(total(&distances));
                }
                let total = total(&distances);
                let agreed = their_total.is_none_or(|theirs| (theirs / total - 1.0).abs() < 1e-4);
                ensure!(
                    agreed,
                    "our distances add up to {total}, and the peer's to {their_total:?}"
                );
                let (peer, target) = if bench.on_cpu() { ("Embree", 0.33) } else { ("OptiX", 1.0) };
                let rate = |seconds: f64| count as f64 / seconds / 1e6;
                let row = Row::rate(
                    format!("The {name}, {title}"),
                    rate(ours),
                    peer,
                    theirs.map(rate),
                    "M rays/s",
                );
                bench.record(row.target(target).method(TRACING));
                Ok(())
            });
        }
    }
    Ok(())
}
