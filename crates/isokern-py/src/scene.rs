//! `isokern.ray.Scene`, from the descriptions of `ray.py`.

use std::collections::BTreeMap;

use isokern::ray::{self, Basis, Shape};
use isokern::{Program, bytemuck};
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;
use pyo3::types::PySequence;

use crate::device::Device;
use crate::error::{Error, Result};
use crate::process::released;

/// A copy, so that no other thread can change it between its checks and its use.
fn elements<T: Element>(array: &Bound<PyAny>) -> PyResult<Vec<T>> {
    PyBuffer::get(array)?.to_vec(array.py())
}

#[derive(FromPyObject)]
struct Geometry {
    primitive: String,
    #[pyo3(from_py_with = elements)]
    points: Vec<f32>,
    #[pyo3(from_py_with = elements)]
    indices: Vec<u32>,
    pieces: Option<u32>,
    kind: u8,
    is_filtered: bool,
}

fn rows<T: bytemuck::Pod, Row: bytemuck::Pod>(numbers: &[T]) -> Result<&[Row]> {
    bytemuck::try_cast_slice(numbers).map_err(|_| Error::call("a geometry has part of a row"))
}

impl Geometry {
    fn borrow(&self) -> Result<ray::Geometry<'_>> {
        let Self { points, indices, .. } = self;
        let basis = self.pieces.map_or(Basis::Linear, |pieces| Basis::CatmullRom { pieces });
        let geometry = match &*self.primitive {
            "triangles" => ray::Geometry::triangles(rows(points)?, rows(indices)?),
            "curves" => ray::Geometry::curves(rows(points)?, indices, basis),
            "ribbons" => ray::Geometry::ribbons(rows(points)?, indices, basis),
            "boxes" => ray::Geometry::boxes(rows(points)?, self.kind),
            other => return Err(Error::call(format!("there is no geometry of `{other}`"))),
        };
        Ok(if self.is_filtered { geometry.filtered() } else { geometry })
    }
}

/// A shape: one geometry, or a sequence of them.
struct Geometries(Vec<Geometry>);

impl FromPyObject<'_, '_> for Geometries {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        let is_several = given.cast::<PySequence>().is_ok();
        Ok(Self(if is_several { given.extract()? } else { vec![given.extract()?] }))
    }
}

impl Geometries {
    fn borrow(&self) -> Result<Shape<'_>> {
        self.0.iter().map(Geometry::borrow).collect::<Result<_>>().map(Shape)
    }
}

#[derive(FromPyObject)]
struct Instance {
    shape: usize,
    transform: [[f32; 4]; 3],
    mask: u8,
    id: u32,
}

fn placed(instances: Vec<Instance>) -> Vec<ray::Instance> {
    let place =
        |Instance { shape, transform, mask, id }| ray::Instance { shape, transform, mask, id };
    instances.into_iter().map(place).collect()
}

#[derive(FromPyObject)]
pub struct Helpers {
    filter: Option<String>,
    shapes: BTreeMap<u8, String>,
    nearest: u32,
}

impl Helpers {
    pub fn link(self, program: Program) -> Program {
        let helpers = ray::Helpers::new().nearest(self.nearest);
        let helpers = self.filter.into_iter().fold(helpers, ray::Helpers::filter);
        let with_shape = |helpers: ray::Helpers, (kind, function)| helpers.shape(kind, function);
        self.shapes.into_iter().fold(helpers, with_shape).link(program)
    }
}

/// Instances of shapes, ready for ray queries on one device. A shape is one geometry or several.
///
/// Without `instances`, each shape stands once where it is.
#[pyclass(module = "isokern.ray")]
pub struct Scene {
    pub scene: ray::Scene,
    device: isokern::Device,
}

#[pymethods]
impl Scene {
    #[new]
    #[pyo3(signature = (device, shapes, instances = None))]
    fn new(
        py: Python,
        device: Device,
        shapes: Vec<Geometries>,
        instances: Option<Vec<Instance>>,
    ) -> Result<Self> {
        let shapes: Vec<_> = shapes.iter().map(Geometries::borrow).collect::<Result<_>>()?;
        let each_once = || (0..shapes.len()).map(ray::Instance::new).collect();
        let (Device(device), instances) = (device, instances.map_or_else(each_once, placed));
        let scene = released(py, &device, || Ok(ray::Scene::new(&device, &shapes, &instances)?))?;
        Ok(Self { scene, device })
    }

    /// Replaces the instances, and rebuilds their tree.
    fn set_instances(&mut self, py: Python, instances: Vec<Instance>) -> Result<()> {
        released(py, &self.device, || Ok(self.scene.set_instances(&placed(instances))?))
    }

    /// Gives some shapes, by index, new positions. Each keeps its primitives and its tree.
    fn refit(&mut self, py: Python, shapes: BTreeMap<usize, Geometries>) -> Result<()> {
        let moved = shapes.iter().map(|(&index, shape)| Ok((index, shape.borrow()?)));
        let moved: Vec<_> = moved.collect::<Result<_>>()?;
        released(py, &self.device, || Ok(self.scene.refit(&moved)?))
    }

    /// The device memory that it takes.
    #[getter]
    fn nbytes(&self) -> usize {
        self.scene.size_bytes()
    }

    fn __repr__(&self) -> String {
        format!("<isokern.ray.{:?}>", self.scene)
    }
}
