//! Wavefront OBJ files, as scenes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use isokern::ray::{Geometry, Instance, Scene};
use isokern::{Device, bytemuck};

/// One instance of one opaque mesh, whose triangles are in the order of the file's faces.
pub fn read_scene(device: &Device, path: &Path) -> Result<Scene> {
    let is_obj = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("obj"));
    ensure!(is_obj, "an acceleration structure needs a .obj file, not {}", path.display());
    let scene = || {
        let (positions, triangles) = parse(&std::fs::read(path)?)?;
        ensure!(!triangles.is_empty(), "it has no faces");
        let mesh = Geometry::triangles(&positions, &triangles);
        anyhow::Ok(Scene::new(device, &[mesh.into()], &[Instance::new(0)])?)
    };
    scene().with_context(|| format!("cannot read {}", path.display()))
}

type Mesh = (Vec<[f32; 3]>, Vec<[u32; 3]>);

fn parse(bytes: &[u8]) -> Result<Mesh> {
    ensure!(!bytes.contains(&0), "it is not text in ASCII or UTF-8");
    // Only vertices and faces matter here, and tobj knows no BOM, continued line or trailing comment.
    let text = String::from_utf8_lossy(bytes).replace("\\\r\n", " ").replace("\\\n", " ");
    let lines = text
        .trim_start_matches('\u{feff}')
        .split(['\r', '\n'])
        .filter_map(|line| line.split('#').next());
    let lines = lines.filter(|line| matches!(line.split_whitespace().next(), Some("v" | "f")));
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();
    let options =
        tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..Default::default() };
    let (models, _) =
        tobj::load_obj_buf(&mut text.as_bytes(), &options, |_| Ok(Default::default()))?;

    let mesh = models.into_iter().next().map(|model| model.mesh).unwrap_or_default();
    let positions: Vec<[f32; 3]> = bytemuck::pod_collect_to_vec(&mesh.positions);
    let (mut rest, mut triangles) = (&mesh.indices[..], Vec::new());
    let mut sizes = mesh.face_arities.iter().copied();
    while let Some(face) = rest.split_off(..sizes.next().unwrap_or(3) as usize) {
        triangulate(&positions, face, &mut triangles);
    }
    Ok((positions, triangles))
}

/// Cuts a face into a fan from its first corner, or by ears where the fan would fold over.
fn triangulate(positions: &[[f32; 3]], face: &[u32], triangles: &mut Vec<[u32; 3]>) {
    let fan = || (2..face.len() as u32).map(|corner| [0, corner - 1, corner]);
    let (mut flat, mut ears) = (Vec::new(), Vec::<u32>::new());
    if face.len() > 3 {
        let corners: Vec<_> =
            face.iter().map(|&corner| positions[corner as usize].map(f64::from)).collect();
        earcut::utils3d::project3d_to_2d(&corners, corners.len(), &mut flat);
    }
    let area = |triangle: [u32; 3]| {
        let [a, b, c] = triangle.map(|corner| flat[corner as usize]);
        (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
    };
    let on_face = |triangle: [u32; 3]| triangle.map(|corner| face[corner as usize]);
    let whole: f64 = if flat.is_empty() { 0.0 } else { fan().map(area).sum() };
    if whole == 0.0 || fan().all(|triangle| area(triangle) * whole >= 0.0) {
        return triangles.extend(fan().map(on_face));
    }
    earcut::Earcut::new().earcut(flat.iter().copied(), &[], &mut ears);
    let wound =
        |&[a, b, c]: &[u32; 3]| if area([a, b, c]) * whole < 0.0 { [a, c, b] } else { [a, b, c] };
    triangles.extend(ears.as_chunks().0.iter().map(wound).map(on_face));
}
