//! `isokern.Kernel` and `isokern.Recording`.

use isokern::{Grid, Role};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::arguments::Arguments;
use crate::buffer::{Buffer, Sides};
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::process::released;
use crate::to_python;

type Keywords<'py> = Bound<'py, PyDict>;

/// An entry point, compiled for one device. Its arguments go by their names in WGSL.
#[pyclass(frozen, module = "isokern")]
pub struct Kernel(pub isokern::Kernel);

/// The one positional argument of a launch. Unless that is `*args`, PyO3 copies the keywords.
#[inline]
fn only<'a, 'py>(positional: &'a Bound<'py, PyTuple>) -> Result<Borrowed<'a, 'py, PyAny>> {
    let count = positional.len();
    ensure!(count == 1, "a launch takes its grid and then keywords, not {count} other arguments");
    Ok(positional.get_borrowed_item(0)?)
}

#[inline]
fn extent(grid: Borrowed<PyAny>) -> Result<[usize; 3]> {
    if grid.is_exact_instance_of::<pyo3::types::PyInt>()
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
    fn call(
        &self,
        py: Python,
        keywords: Option<&Keywords>,
        launch: impl FnOnce(&isokern::Args) -> isokern::Result<()> + Send,
    ) -> Result<()> {
        let mut arguments = Arguments::new(Some(self.0.interface()));
        arguments.add_all(keywords)?;
        arguments.pass(py, self.0.device(), launch)
    }
}

#[pymethods]
impl Kernel {
    /// Queues at least this many invocations: `n`, `(x, y)` or `(x, y, z)`.
    #[pyo3(signature = (*grid, **args), text_signature = "($self, threads, /, **args)")]
    fn launch(&self, grid: &Bound<PyTuple>, args: Option<&Keywords>) -> Result<()> {
        let threads = Grid::threads(extent(only(grid)?)?);
        self.call(grid.py(), args, |args| self.0.launch(threads, args))
    }

    /// Queues this many workgroups.
    #[pyo3(signature = (*grid, **args), text_signature = "($self, groups, /, **args)")]
    fn launch_groups(&self, grid: &Bound<PyTuple>, args: Option<&Keywords>) -> Result<()> {
        let groups = Grid::groups(extent(only(grid)?)?);
        self.call(grid.py(), args, |args| self.0.launch(groups, args))
    }

    /// Queues the workgroups that a buffer of three `uint32` asks for when its turn comes.
    #[pyo3(signature = (*grid, **args), text_signature = "($self, groups, /, **args)")]
    fn launch_indirect(&self, grid: &Bound<PyTuple>, args: Option<&Keywords>) -> Result<()> {
        let groups = only(grid)?.cast::<Buffer>().map_err(PyErr::from)?.get().0.buffer.typed()?;
        self.call(grid.py(), args, |args| self.0.launch_indirect(&groups, args))
    }

    /// Compiles a variant with these uniforms, and the lengths of these buffers, folded in.
    #[pyo3(signature = (**args))]
    fn specialise(&self, py: Python, args: Option<&Keywords>) -> Result<()> {
        self.call(py, args, |args| self.0.specialise(args))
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
    fn set(&mut self, py: Python, launch: Option<usize>, args: Option<&Keywords>) -> Result<()> {
        let mut arguments = Arguments::new(None);
        arguments.add_all(args)?;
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
