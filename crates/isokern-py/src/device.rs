//! `isokern.Device`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use isokern::{Math, Options, Program, Scalar, Specialise};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString};

use crate::array::Array;
use crate::buffer::{Buffer, Sides};
use crate::dtype::{Dtype, type_name};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Recording};
use crate::operand::{Operand, using};
use crate::process::{self, released};
use crate::scene::Helpers;
use crate::to_python;

/// A GPU or the CPU, with one queue on which work runs in call order.
///
/// The name is `auto`, `cpu`, `cuda[:N]`, `metal[:N]` or `check`. A process opens each device once,
/// and only the call that does so can have options.
#[pyclass(frozen, eq, module = "isokern")]
#[derive(PartialEq)]
pub struct Device(pub isokern::Device);

/// An argument that is a device or its name.
impl FromPyObject<'_, '_> for Device {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        if let Ok(name) = given.cast::<PyString>() {
            return Ok(Self(process::open(given.py(), name.to_str()?, None)?));
        }
        let refusal = |_| Error::call(format!("a {} is not a device", type_name(&given)));
        Ok(Self(given.cast_exact::<Self>().map_err(refusal)?.get().0.clone()))
    }
}

/// WGSL sources by the names that errors call them.
pub type Sources = BTreeMap<String, String>;

pub fn parse_math(name: &str) -> Result<Math> {
    match name {
        "exact" => Ok(Math::Exact),
        "fast" => Ok(Math::Fast),
        _ => Err(Error::call(format!("`math` is \"exact\" or \"fast\", not {name:?}"))),
    }
}

fn parse_specialise(name: &str) -> Result<Specialise> {
    match name {
        "auto" => Ok(Specialise::Auto),
        "eager" => Ok(Specialise::Eager),
        "off" => Ok(Specialise::Off),
        _ => Err(Error::call(format!(
            "`specialise` is \"auto\", \"eager\" or \"off\", not {name:?}"
        ))),
    }
}

impl Device {
    /// Calls one of the library's functions that takes a closure, with a Python function for that.
    fn around<R: Send>(
        &self,
        work: &Bound<PyAny>,
        outer: impl FnOnce(&mut dyn FnMut() -> isokern::Result<()>) -> isokern::Result<R> + Send,
    ) -> Result<R> {
        let (py, work) = (work.py(), work.as_unbound());
        released(py, &self.0, || {
            let mut raised = None;
            let result = outer(&mut || {
                raised = Python::attach(|py| work.call0(py).err());
                raised.as_ref().map_or(Ok(()), |_| Err(isokern::Error::Call(String::new())))
            });
            raised.map_or_else(|| Ok(result?), |error| Err(error.into()))
        })
    }
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (name = "auto", *, cache_dir = None, specialise = None, keep_prints = None))]
    fn new(
        py: Python,
        name: &str,
        cache_dir: Option<PathBuf>,
        specialise: Option<&str>,
        keep_prints: Option<bool>,
    ) -> Result<Self> {
        let specialise = specialise.map(parse_specialise).transpose()?;
        let has_options = cache_dir.is_some() || specialise.is_some() || keep_prints.is_some();
        let options = has_options.then(|| Options {
            cache_dir: cache_dir.or_else(isokern::cache::default_dir),
            specialise: specialise.unwrap_or_default(),
            keep_prints: keep_prints.unwrap_or_default(),
            ..Options::default()
        });
        process::open(py, name, options).map(Self)
    }

    /// The name that opens it, such as `cuda:0` or `cpu`.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Its types, atomics, limits and memory, and whether its results are exact.
    #[getter]
    fn capabilities<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.capabilities())
    }

    /// The handle of its queue, a `CUstream` or an `MTLCommandQueue`, for other libraries to use.
    #[getter]
    fn stream(&self) -> Option<usize> {
        self.0.raw_stream()
    }

    /// A buffer of zeros.
    #[pyo3(signature = (shape, dtype = Dtype(Scalar::F32)))]
    fn zeros(&self, py: Python, shape: Sides, dtype: Dtype) -> Result<Buffer> {
        released(py, &self.0, || Array::zeros(&self.0, &shape.to_shape()?, dtype.0)).map(Buffer)
    }

    /// A buffer with a copy of any array, converted to `dtype` if that is given.
    #[pyo3(signature = (array, dtype = None))]
    fn upload(&self, py: Python, array: Operand, dtype: Option<Dtype>) -> Result<Buffer> {
        let copy = || match dtype.filter(|dtype| dtype.0 != array.array.scalar) {
            Some(Dtype(scalar)) => array.dense()?.cast(scalar)?.copy_to(&self.0),
            None => array.copy_to(&self.0),
        };
        using(py, &self.0, &[&array], copy).map(Buffer)
    }

    /// Compiles an entry point, unless the device or the disk cache has it already.
    ///
    /// `link` holds further sources by name. `defines` holds type aliases and constants.
    #[pyo3(signature = (
        source, entry = None, *, name = "kernel.wgsl", link = None, defines = None,
        overrides = None, math = "exact", helpers = None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn kernel(
        &self,
        py: Python,
        source: &str,
        entry: Option<String>,
        name: &str,
        link: Option<Sources>,
        defines: Option<BTreeMap<String, Bound<PyAny>>>,
        overrides: Option<BTreeMap<String, f64>>,
        math: &str,
        helpers: Option<Helpers>,
    ) -> Result<Kernel> {
        let mut program = Program { entry, ..Program::new(name, source) }.math(parse_math(math)?);
        for (name, text) in link.unwrap_or_default() {
            program = program.link(name, text);
        }
        for (name, value) in defines.unwrap_or_default() {
            program = match value.cast::<PyBool>() {
                Ok(truth) => program.define(name, truth.is_true()),
                Err(_) => program.define(name, value.str()?.to_str()?),
            };
        }
        for (name, value) in overrides.unwrap_or_default() {
            program = program.set_override(name, value);
        }
        if let Some(helpers) = helpers {
            program = helpers.link(program);
        }
        released(py, &self.0, || Ok(Kernel(self.0.compile(&program)?)))
    }

    /// Calls `work`, and keeps the launches, copies and array operations that it makes, unrun.
    fn record(&self, work: &Bound<PyAny>) -> Result<Recording> {
        let recording = self.around(work, |work| self.0.record(work))?;
        Ok(Recording { recording, device: self.0.clone() })
    }

    /// The seconds that the device takes over what `work` queues. This waits for it.
    fn time(&self, work: &Bound<PyAny>) -> Result<f64> {
        Ok(self.around(work, |work| self.0.time(work))?.as_secs_f64())
    }

    /// Starts the queued work, without waiting for it.
    fn flush(&self, py: Python) -> Result<()> {
        released(py, &self.0, || Ok(self.0.flush()?))
    }

    /// Waits for the queued work, and raises its errors.
    fn sync(&self, py: Python) -> Result<()> {
        released(py, &self.0, || Ok(self.0.sync()?))
    }

    /// The bytes that its buffers use, that it holds, and that they used at the peak.
    fn memory_stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.0.memory_stats())
    }

    /// Limits the bytes that it holds. Past that, allocation raises `OutOfMemoryError`.
    fn set_memory_cap(&self, py: Python, bytes: Option<usize>) -> Result<()> {
        process::enter(&self.0).map(|()| py.detach(|| self.0.set_memory_cap(bytes)))
    }

    /// Gives the memory of dropped buffers back to the system.
    fn trim(&self, py: Python) -> Result<()> {
        process::enter(&self.0).map(|()| py.detach(|| self.0.trim()))
    }

    /// The lines that kernels have printed since the last call, under `keep_prints`.
    fn take_prints(&self) -> Vec<String> {
        self.0.take_prints()
    }

    /// What the `check` device has seen, since the last call, that may differ between devices.
    fn take_notes(&self) -> Vec<String> {
        self.0.take_notes().iter().map(ToString::to_string).collect()
    }

    fn __hash__(&self) -> usize {
        std::ptr::from_ref(self.0.capabilities()).addr()
    }

    fn __getnewargs__(&self) -> (&str,) {
        (self.0.name(),)
    }

    fn __repr__(&self) -> String {
        format!("<isokern.Device {:?}>", self.0)
    }
}

/// Every device that is present, the best first.
#[pyfunction]
pub fn devices(py: Python) -> Result<Vec<Device>> {
    process::refuse_lost_gpu()?;
    let present = py.detach(|| isokern::Device::list().present);
    Ok(present.iter().map(|device| Device(process::adopt(py, device))).collect())
}
