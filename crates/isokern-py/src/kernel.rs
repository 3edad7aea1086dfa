//! `isokern.Kernel` and `isokern.Recording`.

use std::ffi::CStr;

use isokern::{Grid, Role};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};

use crate::arguments::Arguments;
use crate::buffer::{Buffer, Sides};
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::fastcall::{self, Keywords, Method};
use crate::process::released;
use crate::to_python;

/// An entry point, compiled for one device. Its arguments go by their names in WGSL.
#[pyclass(frozen, module = "isokern")]
pub struct Kernel(pub isokern::Kernel);

#[inline]
fn extent(grid: &Bound<PyAny>) -> Result<[usize; 3]> {
    if grid.is_exact_instance_of::<PyInt>()
        && let Ok(size) = grid.extract()
    {
        return Ok([size, 1, 1]);
    }
    let sides = grid.extract::<Sides>()?.to_shape()?;
    ensure!((1..=3).contains(&sides.len()), "a grid has 1 to 3 axes, not {}", sides.len());
    Ok(std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1)))
}

impl Kernel {
    #[inline]
    fn call<'py>(
        &self,
        py: Python,
        keywords: impl Keywords<'py>,
        launch: impl FnOnce(&isokern::Args) -> isokern::Result<()> + Send,
    ) -> Result<()> {
        let mut arguments = Arguments::new(Some(self.0.interface()));
        arguments.add_all(keywords)?;
        arguments.pass(py, self.0.device(), launch)
    }
}

struct Launch;
struct LaunchGroups;
struct LaunchIndirect;

impl Method for Launch {
    const NAME: &CStr = c"launch";
    const DOC: &CStr = c"launch($self, threads, /, **args)\n--\n\n\
        Queues at least this many invocations: `n`, `(x, y)` or `(x, y, z)`.";

    fn call<'py>(this: &Kernel, grid: &Bound<PyAny>, args: impl Keywords<'py>) -> Result<()> {
        let threads = Grid::threads(extent(grid)?);
        this.call(grid.py(), args, |args| this.0.launch(threads, args))
    }
}

impl Method for LaunchGroups {
    const NAME: &CStr = c"launch_groups";
    const DOC: &CStr = c"launch_groups($self, groups, /, **args)\n--\n\n\
        Queues this many workgroups.";

    fn call<'py>(this: &Kernel, grid: &Bound<PyAny>, args: impl Keywords<'py>) -> Result<()> {
        let groups = Grid::groups(extent(grid)?);
        this.call(grid.py(), args, |args| this.0.launch(groups, args))
    }
}

impl Method for LaunchIndirect {
    const NAME: &CStr = c"launch_indirect";
    const DOC: &CStr = c"launch_indirect($self, groups, /, **args)\n--\n\n\
        Queues the workgroups that a buffer of three `uint32` asks for when its turn comes.";

    fn call<'py>(this: &Kernel, grid: &Bound<PyAny>, args: impl Keywords<'py>) -> Result<()> {
        let groups = grid.cast::<Buffer>().map_err(PyErr::from)?.get().0.buffer.typed()?;
        this.call(grid.py(), args, |args| this.0.launch_indirect(&groups, args))
    }
}

pub fn add_launches(py: Python) -> PyResult<()> {
    fastcall::add::<Launch>(py)?;
    fastcall::add::<LaunchGroups>(py)?;
    fastcall::add::<LaunchIndirect>(py)
}

#[pymethods]
impl Kernel {
    /// Compiles a variant with these uniforms, and the lengths of these buffers, folded in.
    #[pyo3(signature = (**args))]
    fn specialise(&self, py: Python, args: Option<&Bound<PyDict>>) -> Result<()> {
        self.call(py, args.into_iter().flatten(), |args| self.0.specialise(args))
    }

    /// Waits for the variants that are being compiled.
    fn wait_for_variants(&self, py: Python) -> Result<()> {
        released(py, self.0.device(), || Ok(self.0.wait_for_variants()?))
    }

    /// What its variants fold in, how many are pending, and how many launches they have run.
    fn specialisation<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &py.detach(|| self.0.specialisation()))
    }

    /// The device that it runs on.
    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    /// The invocations of a workgroup along each axis.
    #[getter]
    fn workgroup_size(&self) -> (u32, u32, u32) {
        self.0.workgroup_size().into()
    }

    /// Each binding's name, with `read`, `read_write`, `uniform` or `scene`, and its type.
    #[getter]
    fn bindings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let bindings = PyDict::new(py);
        for binding in &self.0.interface().bindings {
            let role = match binding.role {
                Role::Read => "read",
                Role::ReadWrite => "read_write",
                Role::Uniform => "uniform",
                Role::Scene => "scene",
                _ => continue,
            };
            bindings.set_item(&binding.name, (role, binding.layout.to_string()))?;
        }
        Ok(bindings)
    }

    /// Where it leaves the promise of equal bits.
    #[getter]
    fn caveats(&self) -> Vec<&str> {
        self.0.interface().caveats.iter().map(|caveat| &*caveat.message).collect()
    }

    fn __repr__(&self) -> String {
        format!("<isokern.{:?}>", self.0)
    }
}

/// Work that `Device.record` kept. It keeps its buffers alive.
#[pyclass(module = "isokern")]
pub struct Recording {
    pub recording: isokern::Recording,
    pub device: isokern::Device,
}

#[pymethods]
impl Recording {
    /// Queues the work again.
    fn replay(&mut self, py: Python) -> Result<()> {
        released(py, &self.device, || Ok(self.recording.replay()?))
    }

    /// Gives uniforms new values for later replays: in every launch, or in one, counting from 0.
    #[pyo3(signature = (launch = None, /, **args))]
    fn set(
        &mut self,
        py: Python,
        launch: Option<usize>,
        args: Option<&Bound<PyDict>>,
    ) -> Result<()> {
        let mut arguments = Arguments::new(None);
        arguments.add_all(args.into_iter().flatten())?;
        arguments.pass(py, &self.device, |args| match launch {
            Some(launch) => self.recording.set_at(launch, args),
            None => self.recording.set(args),
        })
    }

    /// How many launches it holds.
    #[getter]
    fn launch_count(&self) -> usize {
        self.recording.launch_count()
    }

    fn __repr__(&self) -> String {
        format!("<isokern.{:?}>", self.recording)
    }
}
