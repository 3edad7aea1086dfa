//! `isokern.Buffer`.

use isokern::{DynBuffer, Element, Scalar, bytemuck};
use pyo3::exceptions::{PyBufferError, PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PySlice, PyTuple};

use crate::array::{Array, Shape, count, show};
use crate::device::Device;
use crate::dlpack::{self, Place};
use crate::dtype::{Dtype, Number, name, numpy, stored};
use crate::error::{Result, ensure};
use crate::operand::{Operand, using};
use crate::process::{self, released};

/// A row-major array in a device's memory. Slices, `reshape` and `view` share that memory.
#[pyclass(frozen, module = "isokern")]
pub struct Buffer(pub Array);

/// A shape as it is given: one length, or a sequence of them.
pub struct Sides(pub smallvec::SmallVec<[isize; 4]>);

impl FromPyObject<'_, '_> for Sides {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        Ok(Self(match Number::any(&given)? {
            Some(_) => smallvec::smallvec![given.extract()?],
            None => given.extract::<Vec<isize>>()?.into(),
        }))
    }
}

impl Sides {
    pub fn to_shape(&self) -> Result<Shape> {
        ensure!(self.0.iter().all(|&n| n >= 0), "the shape {} is negative", show(&self.0));
        Ok(self.0.iter().map(|&side| side as usize).collect())
    }
}

fn fill_as<T: Element>(buffer: &DynBuffer, bits: u64) -> isokern::Result<()> {
    let value = bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()]);
    buffer.cast_to(T::SCALAR.expect("it is a number"))?.typed::<T>()?.fill(value)
}

impl Buffer {
    fn released<R: Send>(&self, py: Python, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        released(py, self.0.device(), work)
    }

    fn download(&self, py: Python, scalar: Scalar) -> Result<Array> {
        let (array, cpu) = (&self.0, process::cpu(py)?);
        ensure!(!array.device().is_recording(), "cannot download while recording");
        // The pool's pages are mapped already, which makes this quicker than NumPy's allocation.
        self.released(py, || {
            let copy = array.copy_to(&cpu)?;
            if scalar == copy.scalar { Ok(copy) } else { copy.cast(scalar) }
        })
    }
}

#[pymethods]
impl Buffer {
    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.0.shape)
    }

    /// A `numpy.dtype`, or `"bfloat16"`.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Dtype(self.0.scalar).to_python(py)
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.0.buffer.len()
    }

    /// The size of all the elements.
    #[getter]
    fn nbytes(&self) -> usize {
        self.0.buffer.size_bytes()
    }

    /// The device that holds it.
    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    /// Waits for queued work, and returns a copy. `bfloat16` widens to `float32`.
    fn numpy<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let scalar = if self.0.scalar == Scalar::Bf16 { Scalar::F32 } else { self.0.scalar };
        Ok(numpy(py)?.from_dlpack.bind(py).call1((Self(self.download(py, scalar)?),))?)
    }

    /// Waits for queued work, and copies the elements to an array of the same shape and type.
    fn read(&self, py: Python, out: Operand) -> Result<()> {
        using(py, self.0.device(), &[&out], || out.assign(&self.0))
    }

    /// Replaces the elements with those of an array of the same shape and type.
    fn write(&self, py: Python, array: Operand) -> Result<()> {
        using(py, self.0.device(), &[&array], || self.0.assign(&*array.dense()?))
    }

    /// Sets every element.
    fn fill(&self, py: Python, value: Number) -> Result<()> {
        self.0.ensure_writable("the buffer")?;
        let (buffer, bits) = (&self.0.buffer, value.to_value(self.0.scalar)?.bits());
        let fills = [fill_as::<u8>, fill_as::<u16>, fill_as::<u32>, fill_as::<u64>];
        self.released(py, || Ok(fills[buffer.element_size().ilog2() as usize](buffer, bits)?))
    }

    /// A copy in memory of its own.
    fn copy(&self, py: Python) -> Result<Self> {
        self.released(py, || self.0.copy_to(self.0.device())).map(Self)
    }

    /// A copy with each element converted as a kernel would.
    fn astype(&self, py: Python, dtype: Dtype) -> Result<Self> {
        self.released(py, || self.0.cast(dtype.0)).map(Self)
    }

    /// The same elements in another shape, of which one length may be -1.
    fn reshape(&self, mut shape: Sides) -> Result<Self> {
        let (len, asked) = (self.0.buffer.len(), show(&shape.0));
        if let Some(free) = shape.0.iter().position(|&side| side == -1) {
            shape.0[free] = 1;
            shape.0[free] = len.checked_div(count(&shape.to_shape()?)?).unwrap_or(0) as isize;
        }
        let shape = shape.to_shape()?;
        ensure!(count(&shape)? == len, "{len} elements cannot have the shape {asked}");
        Ok(Self(Array { shape, ..self.0.clone() }))
    }

    /// The same bytes as another type. The last axis changes its length to suit.
    fn view(&self, dtype: Dtype) -> Result<Self> {
        let (Array { buffer, shape, writable, .. }, Dtype(scalar)) = (&self.0, dtype);
        let (mut shape, size) = (shape.clone(), stored(scalar).size() as usize);
        let row_bytes = shape.last().unwrap_or(&1) * buffer.element_size();
        let fits = if shape.is_empty() { row_bytes == size } else { row_bytes % size == 0 };
        ensure!(fits, "rows of {row_bytes} bytes cannot be viewed as {}", name(scalar));
        shape.last_mut().into_iter().for_each(|side| *side = row_bytes / size);
        Ok(Self(Array {
            buffer: buffer.cast_to(stored(scalar))?,
            shape,
            scalar,
            writable: *writable,
        }))
    }

    fn __len__(&self) -> PyResult<usize> {
        self.0.shape.first().copied().ok_or_else(|| PyTypeError::new_err("the buffer has no axes"))
    }

    fn __getitem__(&self, index: &Bound<PyAny>) -> Result<Self> {
        let (rows, mut shape) = (self.__len__()? as isize, self.0.shape.clone());
        let (first, taken) = if let Ok(slice) = index.cast::<PySlice>() {
            let range = slice.indices(rows)?;
            ensure!(range.step == 1, "a slice of a buffer has the step 1, not {}", range.step);
            shape[0] = range.slicelength;
            (range.start, range.slicelength)
        } else {
            let row: isize = index.extract()?;
            if !(-rows..rows).contains(&row) {
                return Err(PyIndexError::new_err(format!("no row {row} among {rows}")).into());
            }
            shape.remove(0);
            (row.rem_euclid(rows), 1)
        };
        let (first, row_len) = (first as usize, self.0.shape[1..].iter().product::<usize>());
        let buffer = self.0.buffer.view(first * row_len..(first + taken) * row_len)?;
        Ok(Self(Array { buffer, shape, ..self.0 }))
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> Result<Bound<'py, PyAny>> {
        ensure!(copy != Some(false), "this copies; `numpy.from_dlpack` shares a CPU's buffer");
        let array = self.numpy(py)?;
        Ok(py.import("numpy")?.call_method1("asarray", (array, dtype))?)
    }

    fn __dlpack_device__(&self) -> Place {
        dlpack::place_of(self.0.device())
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<Place>,
        copy: Option<bool>,
    ) -> Result<Bound<'py, PyCapsule>> {
        let copied = match dl_device.filter(|place| *place != self.__dlpack_device__()) {
            None if copy == Some(true) => Some(self.copy(py)?.0),
            None => None,
            Some((dlpack::CPU, _)) if copy != Some(false) => {
                Some(self.download(py, self.0.scalar)?)
            }
            Some(place) => {
                let reason =
                    format!("{} cannot share a buffer with {place:?}", self.0.device().name());
                return Err(PyBufferError::new_err(reason).into());
            }
        };
        let is_versioned = max_version.is_some_and(|(major, _)| major >= 1);
        let array = copied.as_ref().unwrap_or(&self.0);
        dlpack::export(py, array, stream, is_versioned, copied.is_some())
    }

    fn __repr__(&self) -> String {
        let (shape, dtype) = (show(&self.0.shape), name(self.0.scalar));
        format!("<isokern.Buffer of {dtype}, shape {shape}, on {}>", self.0.device().name())
    }
}

/// A buffer over another library's array, on the `cpu` or `cuda` device, with no copy.
#[pyfunction]
#[pyo3(signature = (array, /))]
pub fn from_dlpack(array: &Bound<PyAny>) -> Result<Buffer> {
    if let Ok(buffer) = array.cast_exact::<Buffer>() {
        return Ok(Buffer(buffer.get().0.clone()));
    }
    dlpack::import(array)?.into_shared().map(Buffer)
}
