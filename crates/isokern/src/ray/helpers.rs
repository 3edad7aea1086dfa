//! Links `helpers.wgsl` into a program, joined to the user's own functions.

use std::collections::BTreeMap;

use crate::Program;

/// Links WGSL functions that trace a ray: `closest_hit`, `any_hit`, `nearest_hits`, and
/// `within_instance` to confine any of them. What is not asked for here is compiled out.
#[derive(Clone, Debug)]
pub struct Helpers {
    filter: Option<String>,
    shapes: BTreeMap<u8, String>,
    nearest: u32,
}

impl Default for Helpers {
    fn default() -> Self {
        Self::new()
    }
}

impl Helpers {
    /// Helpers that take every hit on triangles and curves, and pass through boxes.
    pub fn new() -> Self {
        Self { filter: None, shapes: BTreeMap::new(), nearest: 4 }
    }

    /// Names a `fn(ray: Ray, hit: RayHit) -> bool` that says whether a hit counts. It sees hits on
    /// [filtered](super::Geometry::filtered) geometry and on the user's shapes, in no set order.
    pub fn filter(self, function: impl Into<String>) -> Self {
        Self { filter: Some(function.into()), ..self }
    }

    /// Names the `fn(ray: Ray, box: RayHit) -> ShapeHit` that intersects what lies in
    /// [boxes](super::Geometry::boxes) of this kind. The ray is in the shape's own space, and the
    /// function returns its first hit from `ray.tmin` on.
    pub fn shape(mut self, kind: u8, function: impl Into<String>) -> Self {
        self.shapes.insert(kind, function.into());
        self
    }

    /// Sets how many hits `nearest_hits` keeps: 4 unless set.
    pub fn nearest(self, count: u32) -> Self {
        Self { nearest: count, ..self }
    }

    /// Adds the helpers to a program.
    pub fn link(&self, program: Program) -> Program {
        let opaque = if self.filter.is_none() { "RAY_FLAG_FORCE_OPAQUE" } else { "0u" };
        let skipped = if self.shapes.is_empty() { "RAY_FLAG_SKIP_AABBS" } else { "0u" };
        let verdict =
            self.filter.as_ref().map_or("true".into(), |filter| format!("{filter}(_ray, _hit)"));
        let case = |(kind, function)| {
            format!("    if _kind == {kind}u {{ return {function}(_ray, _box); }}\n")
        };
        let glue = format!(
            "const linked_nearest = {}u;\n\
             const linked_flags = {opaque} | {skipped};\n\
             fn linked_filter(_ray: Ray, _hit: RayHit) -> bool {{ return {verdict}; }}\n\
             fn linked_intersect(_kind: u32, _ray: Ray, _box: RayHit) -> ShapeHit {{\n{}    return SHAPE_MISS;\n}}\n",
            self.nearest,
            String::from_iter(self.shapes.iter().map(case)),
        );
        program.link("<ray helpers>", include_str!("helpers.wgsl")).link("<ray::Helpers>", glue)
    }
}
