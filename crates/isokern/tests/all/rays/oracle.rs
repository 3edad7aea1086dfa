//! Hits by brute force in `f64`, by other methods than the kernels'.

use glam::{DAffine3, DMat4, DVec3, DVec4, Vec3};
use isokern::ray::Instance;

use super::{Hit, Ray};

#[derive(Clone, Copy)]
pub enum Primitive {
    Triangle([[f32; 3]; 3]),
    Curve([[f32; 4]; 2]),
    Ribbon([[f32; 4]; 2]),
    /// The unit sphere, as the tests' kernel intersects it.
    Sphere,
}

/// A distance, its `uv`, and the normal.
type Crossing = (f64, [f64; 2], DVec3);

fn wide(point: [f32; 3]) -> DVec3 {
    Vec3::from(point).as_dvec3()
}

/// Where a line enters and leaves a sphere.
fn sphere(origin: DVec3, direction: DVec3, centre: DVec3, radius: f64) -> Option<[f64; 2]> {
    let (a, b) = (direction.length_squared(), direction.dot(origin - centre));
    let root = (b * b - a * (origin.distance_squared(centre) - radius * radius)).sqrt();
    (root >= 0.0).then_some([(-b - root) / a, (-b + root) / a])
}

/// The least of a convex function on [0, 1].
fn minimise(function: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..50 {
        let third = (high - low) / 3.0;
        if function(low + third) < function(high - third) { high -= third } else { low += third }
    }
    low
}

impl Primitive {
    fn crossings(self, origin: DVec3, direction: DVec3) -> Vec<Crossing> {
        match self {
            Self::Triangle(corners) => {
                let [a, b, c] = corners.map(wide);
                let [t, u, v] = (glam::DMat3::from_cols(-direction, b - a, c - a).inverse()
                    * (origin - a))
                    .to_array();
                Vec::from_iter(
                    (u >= 0.0 && v >= 0.0 && u + v <= 1.0)
                        .then(|| (t, [u, v], (b - a).cross(c - a))),
                )
            }
            Self::Sphere => {
                let distances = sphere(origin, direction, DVec3::ZERO, 1.0).into_iter().flatten();
                distances.map(|t| (t, [0.0; 2], origin + t * direction)).collect()
            }
            Self::Curve(ends) | Self::Ribbon(ends) => {
                let [a, b] = ends.map(|end| DVec4::from(end.map(f64::from)));
                let centre = |s: f64| a.lerp(b, s).truncate();
                let aside = |s: f64| (centre(s) - origin).reject_from(direction).length();
                let gap = |s: f64| aside(s) - a.lerp(b, s).w;
                if aside(0.0) > centre(0.0).distance(centre(1.0)) + a.w + b.w {
                    return Vec::new();
                }
                if let Self::Ribbon(_) = self {
                    let s = minimise(aside);
                    let t = (centre(s) - origin).dot(direction) / direction.length_squared();
                    let normal = -direction.reject_from(centre(1.0) - centre(0.0));
                    return Vec::from_iter((gap(s) <= 0.0).then_some((t, [s, 0.0], normal)));
                }
                let entry =
                    |s: f64| sphere(origin, direction, centre(s), a.lerp(b, s).w).map(|[t, _]| t);
                let s = minimise(|s| entry(s).unwrap_or(1e6 + gap(s)));
                Vec::from_iter(entry(s).map(|t| (t, [s, 0.0], origin + t * direction - centre(s))))
            }
        }
    }
}

/// Every hit of a ray, nearest first. A shape is a list of geometries, each a list of primitives.
pub fn hits(shapes: &[Vec<Vec<Primitive>>], instances: &[Instance], ray: &Ray) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (index, instance) in
        (0..).zip(instances).filter(|(_, instance)| u32::from(instance.mask) & ray.mask != 0)
    {
        let [x, y, z] = instance.transform.map(|row| DVec4::from(row.map(f64::from)));
        let inverse =
            DAffine3::from_mat4(DMat4::from_cols(x, y, z, DVec4::W).transpose()).inverse();
        let (origin, direction) = (
            inverse.transform_point3(wide(ray.origin)),
            inverse.transform_vector3(wide(ray.direction)),
        );
        for (geometry, primitives) in (0..).zip(&shapes[instance.shape]) {
            for (primitive, shape) in (0..).zip(primitives) {
                let kind = match shape {
                    Primitive::Triangle(_) => 1,
                    Primitive::Sphere => 2,
                    Primitive::Curve(_) => 4,
                    Primitive::Ribbon(_) => 5,
                };
                hits.extend(shape.crossings(origin, direction).into_iter().map(
                    |(t, uv, normal)| Hit {
                        kind,
                        t: t as f32,
                        instance: index,
                        id: instance.id,
                        geometry,
                        primitive,
                        uv: uv.map(|x| x as f32),
                        normal: (inverse.matrix3.transpose() * normal).normalize().as_vec3().into(),
                        front_face: u32::from(normal.dot(direction) < 0.0),
                    },
                ));
            }
        }
    }
    hits.retain(|hit| (ray.tmin..=ray.tmax).contains(&hit.t));
    hits.sort_by(|a, b| a.t.total_cmp(&b.t));
    hits
}
