//! Scenes for ray queries, and helpers for the kernels that trace them.
//!
//! A kernel uses WGSL's `ray_query`, as it would on wgpu, or the functions that [`Helpers`] links.
//!
//! ```
//! use isokern::ray::{Geometry, Helpers, Instance, Scene};
//! use isokern::{Device, Grid, Program, args};
//!
//! let device = Device::best()?;
//! let corners = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]];
//! let triangle = Geometry::triangles(&corners, &[[0, 1, 2]]);
//! let scene = Scene::new(&device, &[triangle.into()], &[Instance::new(0).moved([0.0, 0.0, 2.0])])?;
//! let source = "
//!     @group(0) @binding(0) var scene: Scene;
//!     @group(0) @binding(1) var<storage, read_write> t: f32;
//!     @compute @workgroup_size(1)
//!     fn main() { t = closest_hit(scene, new_ray(vec3f(), vec3f(0.0, 0.0, 1.0))).t; }";
//! let kernel = device.compile(&Helpers::new().link(Program::new("depth.wgsl", source)))?;
//! let mut t = device.zeros::<f32>(1)?;
//! kernel.launch(Grid::threads(1), args! { scene: &scene, t: &mut t })?;
//! assert_eq!(t.get(0)?, 2.0);
//! # Ok::<(), isokern::Error>(())
//! ```

mod encode;
mod geometry;
mod helpers;
mod instance;
mod scene;
mod tree;

pub use geometry::{Basis, Geometry, MAX_COORDINATE, Shape};
pub use helpers::Helpers;
pub use instance::Instance;
pub use scene::Scene;

use crate::{Error, Result};

fn at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit {
        Ok(())
    } else {
        Err(Error::Call(format!("{count} {what} is over the limit of {limit}")))
    }
}
