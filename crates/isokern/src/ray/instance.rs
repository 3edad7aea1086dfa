//! Shapes placed in the world.

use glam::{BVec3, DMat4, DVec3, DVec4};
use obvhs::aabb::Aabb;

use super::MAX_COORDINATE;
use super::encode::{Bounded, INSTANCE_ROWS, Kind, ONES};
use super::tree::union;
use crate::{Error, Result};

/// One shape, placed in the world. A hit reports the instance's index in the scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// The index of the shape.
    pub shape: usize,
    /// The three rows of the matrix that takes the shape's points to the world's.
    pub transform: [[f32; 4]; 3],
    /// A ray sees the instance if their masks share a bit.
    pub mask: u8,
    /// Any number, which hits report as `instance_custom_data`.
    pub id: u32,
}

impl Instance {
    /// The shape where it stands, seen by every ray, with id 0.
    pub fn new(shape: usize) -> Self {
        Self {
            shape,
            transform: [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]],
            mask: 0xff,
            id: 0,
        }
    }

    /// Scales it about the world's origin, after the transform so far.
    pub fn scaled(self, factor: f32) -> Self {
        Self { transform: self.transform.map(|row| row.map(|entry| entry * factor)), ..self }
    }

    /// Moves it, after the transform so far.
    pub fn moved(mut self, by: [f32; 3]) -> Self {
        self.transform.iter_mut().zip(by).for_each(|(row, by)| row[3] += by);
        self
    }

    /// Its entry in the table, which lies at `address`, given each shape's root and bounds.
    pub(super) fn encode(
        &self,
        index: usize,
        address: usize,
        shapes: &[(usize, Aabb)],
    ) -> Result<Bounded<INSTANCE_ROWS>> {
        let refuse = |fault: String| Err(Error::Call(format!("instance {index} {fault}")));
        let Some(&(root, bounds)) = shapes.get(self.shape) else {
            return refuse(format!(
                "is of shape {}, but there are only {} shapes",
                self.shape,
                shapes.len()
            ));
        };
        let [x, y, z] = self.transform.map(|row| DVec4::from(row.map(f64::from)));
        let matrix = DMat4::from_cols(x, y, z, DVec4::W).transpose();
        let inverse =
            matrix.try_inverse().map(|inverse| [0, 1, 2].map(|row| inverse.row(row).as_vec4()));
        let Some(inverse) =
            inverse.filter(|rows| matrix.is_finite() && rows.iter().all(|row| row.is_finite()))
        else {
            return refuse(format!(
                "has the transform {:?}, which must be finite and have an inverse",
                self.transform
            ));
        };

        let (low, high) = (bounds.min.as_dvec3(), bounds.max.as_dvec3());
        let corner =
            |i: u32| DVec3::select(BVec3::new(i & 1 != 0, i & 2 != 0, i & 4 != 0), high, low);
        let world =
            union((0..8).map(|i| Aabb::from_point(matrix.transform_point3(corner(i)).as_vec3a())));
        let reach = world.min.abs().max(world.max.abs()).max_element();
        if reach > 2.0 * MAX_COORDINATE {
            return refuse(format!(
                "reaches {reach:e}, but coordinates must be within ±{MAX_COORDINATE:e}"
            ));
        }
        // A ray is rounded on its way into the instance.
        let margin =
            reach.max(matrix.w_axis.truncate().abs().max_element() as f32) / (1 << 20) as f32;

        let mut rows = [[0; 4]; INSTANCE_ROWS];
        rows[0] = [root as u32, address as u32, self.mask.into(), index as u32];
        rows[1] = [self.id, 0, 0, Kind::Instance as u32];
        rows[2] = ONES;
        rows[3..6].copy_from_slice(&inverse.map(|row| row.to_array().map(f32::to_bits)));
        rows[6..].copy_from_slice(bytemuck::cast_slice(&self.transform));
        Ok((rows, Aabb::new(world.min - margin, world.max + margin)))
    }
}
