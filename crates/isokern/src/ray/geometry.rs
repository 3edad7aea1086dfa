//! What rays can hit: triangles, curves and users' boxes, grouped into shapes.

use glam::{Vec3A, Vec4, Vec4Swizzles};
use obvhs::aabb::Aabb;
use rayon::prelude::*;

use super::encode::{Kind, ONES, Record, row};
use crate::{Error, Result};

/// The largest coordinate or radius. Beyond it, the products of a ray's tests could overflow.
pub const MAX_COORDINATE: f32 = 1e15;
const MAX_GEOMETRIES: usize = 1 << 20;
const MAX_PRIMITIVES: usize = 1 << 28;
const MAX_PIECES: u32 = 64;

/// How a curve's segment follows its control points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Straight from one point to the next.
    Linear,
    /// A Catmull-Rom spline of four points, from the second to the third.
    CatmullRom {
        /// How many straight pieces stand for it, from 1 to 64.
        pieces: u32,
    },
}

#[derive(Clone, Copy, Debug)]
enum Data<'a> {
    Triangles { positions: &'a [[f32; 3]], indices: &'a [[u32; 3]] },
    Curves { points: &'a [[f32; 4]], segments: &'a [u32], basis: Basis },
    Boxes(&'a [[[f32; 3]; 2]]),
}

/// Primitives of one type. A hit reports a primitive's index in its geometry.
#[derive(Clone, Copy, Debug)]
pub struct Geometry<'a> {
    data: Data<'a>,
    kind: Kind,
    opaque: bool,
    shape_kind: u8,
}

/// Geometries that share a tree and are instanced together. A hit reports the geometry's index.
#[derive(Clone, Debug, Default)]
pub struct Shape<'a>(pub Vec<Geometry<'a>>);

impl<'a> From<Geometry<'a>> for Shape<'a> {
    fn from(geometry: Geometry<'a>) -> Self {
        Self(vec![geometry])
    }
}

impl<'a> Geometry<'a> {
    fn new(data: Data<'a>, kind: Kind) -> Self {
        Self { data, kind, opaque: true, shape_kind: 0 }
    }

    /// Triangles, each given by three indices of `positions`. From the front they run anticlockwise.
    pub fn triangles(positions: &'a [[f32; 3]], indices: &'a [[u32; 3]]) -> Self {
        Self::new(Data::Triangles { positions, indices }, Kind::Triangle)
    }

    /// Thick round curves with round ends. A point is a position and a radius, and a segment is the
    /// index of the first of its consecutive points.
    pub fn curves(points: &'a [[f32; 4]], segments: &'a [u32], basis: Basis) -> Self {
        Self::new(Data::Curves { points, segments, basis }, Kind::Curve)
    }

    /// As [`Self::curves`], but flat and always facing the ray.
    pub fn ribbons(points: &'a [[f32; 4]], segments: &'a [u32], basis: Basis) -> Self {
        Self::new(Data::Curves { points, segments, basis }, Kind::Ribbon)
    }

    /// The lowest and highest corners of boxes around shapes that the kernel intersects itself.
    /// `kind` tells it which code to use.
    pub fn boxes(boxes: &'a [[[f32; 3]; 2]], kind: u8) -> Self {
        Self { shape_kind: kind, ..Self::new(Data::Boxes(boxes), Kind::Box) }
    }

    /// Makes the geometry non-opaque: its hits are candidates, which the kernel may pass over.
    pub fn filtered(self) -> Self {
        Self { opaque: false, ..self }
    }

    fn records(&self) -> usize {
        match self.data {
            Data::Triangles { indices, .. } => indices.len(),
            Data::Curves { segments, basis: Basis::Linear, .. } => segments.len(),
            Data::Curves { segments, basis: Basis::CatmullRom { pieces }, .. } => {
                segments.len() * pieces as usize
            }
            Data::Boxes(boxes) => boxes.len(),
        }
    }

    /// The first thing that is wrong with it.
    fn fault(&self) -> Option<String> {
        fn first<T: Sync + std::fmt::Debug>(
            name: &str,
            items: &[T],
            rule: &str,
            holds: impl Fn(&T) -> bool + Sync,
        ) -> Option<String> {
            let index =
                items.par_iter().with_min_len(1 << 14).position_first(|item| !holds(item))?;
            Some(format!("{name} {index} is {:?}, but {rule}", items[index]))
        }
        let in_range =
            |numbers: &[f32]| numbers.iter().all(|number| number.abs() <= MAX_COORDINATE);
        let range = &format!("coordinates must be finite and within ±{MAX_COORDINATE:e}");
        match self.data {
            Data::Triangles { positions, indices } => {
                first("vertex", positions, range, |p| in_range(p)).or_else(|| {
                    let rule = format!("there are only {} vertices", positions.len());
                    first("triangle", indices, &rule, |corners| {
                        corners.iter().all(|&i| (i as usize) < positions.len())
                    })
                })
            }
            Data::Curves { basis: Basis::CatmullRom { pieces }, .. }
                if !(1..=MAX_PIECES).contains(&pieces) =>
            {
                Some(format!("a segment has {pieces} pieces, but must have from 1 to {MAX_PIECES}"))
            }
            Data::Curves { points, segments, basis } => {
                let needed = if basis == Basis::Linear { 2 } else { 4 };
                let rule = format!(
                    "it needs {needed} points from there and there are only {}",
                    points.len()
                );
                first("point", points, range, |point| in_range(point))
                    .or_else(|| {
                        first("point", points, "a radius must not be negative", |point| {
                            point[3] >= 0.0
                        })
                    })
                    .or_else(|| {
                        first("segment", segments, &rule, |&start| {
                            start as usize + needed <= points.len()
                        })
                    })
            }
            Data::Boxes(boxes) => {
                first("box", boxes, range, |corners| in_range(corners.as_flattened())).or_else(
                    || {
                        first("box", boxes, "its lowest corner must come first", |[low, high]| {
                            (0..3).all(|i| low[i] <= high[i])
                        })
                    },
                )
            }
        }
    }

    #[inline]
    fn record(&self, geometry: u32, index: u32) -> Record {
        let tag = self.kind as u32
            | u32::from(self.opaque) << 3
            | u32::from(self.shape_kind) << 4
            | geometry << 12;
        match self.data {
            Data::Triangles { positions, indices } => {
                let [a, b, c] =
                    indices[index as usize].map(|corner| Vec3A::from(positions[corner as usize]));
                let bounds = Aabb::new(a.min(b).min(c), a.max(b).max(c));
                // Rounding could give a line some width in the ray's frame; a point never has any.
                let flat = (b.as_dvec3() - a.as_dvec3()).cross(c.as_dvec3() - a.as_dvec3())
                    == glam::DVec3::ZERO;
                let [b, c] = if flat { [a, a] } else { [b, c] };
                ([row(a, index), row(b, tag), row(c, 0)], bounds)
            }
            Data::Curves { points, segments, basis } => {
                let pieces = if let Basis::CatmullRom { pieces } = basis { pieces } else { 1 };
                let (segment, piece) = (index / pieces, index % pieces);
                let points = &points[segments[segment as usize] as usize..];
                let [start, end] = [piece, piece + 1].map(|piece| piece as f32 / pieces as f32);
                let [a, b] = match basis {
                    Basis::Linear => [points[0], points[1]].map(Vec4::from),
                    Basis::CatmullRom { .. } => [start, end].map(|u| catmull_rom(points, u)),
                };
                let shape = [a.w.max(0.0), b.w.max(0.0), start, end - start];
                let [a, b] = [a, b].map(|point| Vec3A::from(point.xyz()));
                let (low, high) =
                    ((a - shape[0]).min(b - shape[1]), (a + shape[0]).max(b + shape[1]));
                ([row(a, segment), row(b, tag), shape.map(f32::to_bits)], Aabb::new(low, high))
            }
            Data::Boxes(boxes) => {
                let [low, high] = boxes[index as usize].map(Vec3A::from);
                ([row(low, index), row(high, tag), ONES], Aabb::new(low, high))
            }
        }
    }
}

/// Gives the middle points exactly at 0 and 1, so that segments meet.
fn catmull_rom(points: &[[f32; 4]], u: f32) -> Vec4 {
    let v = 1.0 - u;
    let weights =
        [-u * v * v, 2.0 + u * u * (3.0 * u - 5.0), 2.0 + v * v * (3.0 * v - 5.0), -v * u * u];
    points.iter().zip(weights).map(|(&point, weight)| Vec4::from(point) * (0.5 * weight)).sum()
}

/// A shape that has been checked, with its records numbered through all its geometries.
pub(super) struct Records<'a> {
    geometries: &'a [Geometry<'a>],
    /// The number of each geometry's first record, then the number of records.
    starts: Vec<usize>,
}

impl<'a> Records<'a> {
    pub fn new(index: usize, Shape(geometries): &'a Shape) -> Result<Self> {
        let mut starts = vec![0];
        for (number, geometry) in geometries.iter().enumerate() {
            if let Some(fault) = geometry.fault() {
                return Err(Error::Call(format!("shape {index}, geometry {number}: {fault}")));
            }
            starts.push(starts[number] + geometry.records());
        }
        let records = Self { geometries, starts };
        super::at_most(geometries.len(), MAX_GEOMETRIES, "geometries in a shape")?;
        super::at_most(records.count(), MAX_PRIMITIVES, "primitives in a shape")?;
        Ok(records)
    }

    pub fn count(&self) -> usize {
        self.starts[self.geometries.len()]
    }

    /// Each geometry's kind and number of records.
    pub fn contents(&self) -> Vec<(Kind, usize)> {
        self.geometries.iter().map(|geometry| (geometry.kind, geometry.records())).collect()
    }

    #[inline]
    pub fn get(&self, record: u32) -> Record {
        let geometry = self.starts[1..].partition_point(|&end| end <= record as usize);
        self.geometries[geometry].record(geometry as u32, record - self.starts[geometry] as u32)
    }
}
