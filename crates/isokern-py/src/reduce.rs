//! Reductions, and `isokern.ExactSum`.

use isokern::Scalar;
use isokern::array::{DynExpr, Reduction, Scope};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::array::{Array, Shape, show};
use crate::buffer::Buffer;
use crate::computation::{Computation, formula};
use crate::device::{Device, Sources};
use crate::dtype::{Number, to_scalar};
use crate::error::{Error, Result, ensure};
use crate::operand::{Operand, choose_device, using};
use crate::primitives::ensure_paired;
use crate::strided::Strides;

/// A reduction's name, or a fold's identity and operator.
#[derive(FromPyObject)]
pub enum Kind {
    Named(pyo3::pybacked::PyBackedStr),
    Fold(Number, String),
}

impl Kind {
    fn for_type(&self, scalar: Scalar, link: Option<&Sources>) -> Result<Reduction> {
        Ok(match self {
            Self::Fold(identity, operator) => {
                Reduction::Fold(identity.to_value(scalar)?, formula(operator, link))
            }
            Self::Named(name) => match &**name {
                "sum" => Reduction::Sum,
                "mean" => Reduction::Mean,
                "min" => Reduction::Min,
                "max" => Reduction::Max,
                "argmin" => Reduction::ArgMin,
                "argmax" => Reduction::ArgMax,
                "any" => Reduction::Any,
                "all" => Reduction::All,
                other => return Err(Error::call(format!("there is no reduction `{other}`"))),
            },
        })
    }
}

/// One pass over host memory is done before the memory could reach a GPU, and has the same bits.
fn device_for_host_arrays(is_one_pass: bool) -> &'static str {
    if is_one_pass { "cpu" } else { "auto" }
}

/// The expression as a matrix in which this axis is one of the two.
fn as_matrix(expr: DynExpr, shape: &[usize], axis: usize) -> Result<(DynExpr, Scope)> {
    let (side, product) = (shape[axis], |sides: &[usize]| sides.iter().product::<usize>());
    let (outer, inner) = (product(&shape[..axis]), product(&shape[axis + 1..]));
    if outer == 1 && inner != 1 {
        return Ok((expr, Scope::Axis { shape: [side, inner], axis: 0 }));
    }
    let steps = [side * inner, 1, inner].map(|step| step as i64);
    let expr = match Strides::new(&[outer, inner, side], &steps) {
        Some(axis_last) => axis_last.gather(&expr.eval()?)?.dyn_expr()?.cast(expr.scalar())?,
        None => expr,
    };
    Ok((expr, Scope::Axis { shape: [outer * inner, side], axis: 1 }))
}

/// A reduction along an axis, or of everything, that stays on the device.
fn to_device(
    expr: DynExpr,
    shape: &[usize],
    axis: Option<isize>,
    how: &Reduction,
) -> Result<Array> {
    let is_truth = match how {
        Reduction::Any | Reduction::All => true,
        Reduction::Min | Reduction::Max | Reduction::Fold(..) => expr.scalar() == Scalar::Bool,
        _ => false,
    };
    let (mut rest, rank) = (Shape::new(), shape.len() as isize);
    let (expr, scope) = match axis {
        Some(axis) => {
            ensure!((-rank..rank).contains(&axis), "the shape {} has no axis {axis}", show(shape));
            let axis = axis.rem_euclid(rank) as usize;
            rest.extend(shape[..axis].iter().chain(&shape[axis + 1..]).copied());
            as_matrix(expr, shape, axis)?
        }
        None => (expr, Scope::Whole),
    };
    let buffer = expr.reduce_on_device(how, scope)?;
    let scalar = buffer.scalar().filter(|_| !is_truth).unwrap_or(Scalar::Bool);
    Ok(Array::new(buffer, &rest, scalar))
}

/// What `isokern.sum` and its like call.
#[pyfunction]
#[pyo3(signature = (kind, subject, inputs, axis, on_device, device, link, math, /))]
#[expect(clippy::too_many_arguments, reason = "they are the callers' keywords")]
pub fn reduce<'py>(
    kind: Kind,
    subject: &Bound<'py, PyAny>,
    inputs: &Bound<'py, PyDict>,
    axis: Option<isize>,
    on_device: bool,
    device: Option<Device>,
    link: Option<Sources>,
    math: &str,
) -> Result<Bound<'py, PyAny>> {
    let (py, link) = (subject.py(), link.as_ref());
    let computation = Computation::new(subject, Some(inputs), link, math)?;
    let (operands, to_host) = (computation.operands(), axis.is_none() && !on_device);
    let otherwise = device_for_host_arrays(to_host && !computation.has_formula());
    let device = &choose_device(py, device, &operands, otherwise)?;
    let prepare = || {
        let expr = computation.expr(device, None)?;
        kind.for_type(expr.scalar(), link).map(|reduction| (expr, reduction))
    };
    if to_host {
        let work = || prepare().and_then(|(expr, reduction)| Ok(expr.reduce(&reduction)?));
        return Ok(to_scalar(py, using(py, device, &operands, work)?)?);
    }
    let results = using(py, device, &operands, || {
        let (expr, reduction) = prepare()?;
        to_device(expr, computation.shape(), axis, &reduction)
    })?;
    Ok(Bound::new(py, Buffer(results))?.into_any())
}

/// The sum of the products of two arrays of one shape and type.
#[pyfunction]
#[pyo3(signature = (left, right, /, *, device = None))]
pub fn dot<'py>(
    py: Python<'py>,
    left: Operand,
    right: Operand,
    device: Option<Device>,
) -> Result<Bound<'py, PyAny>> {
    ensure_paired(&left, &right)?;
    let operands = [&left, &right];
    let device = &choose_device(py, device, &operands, device_for_host_arrays(true))?;
    let total = using(py, device, &operands, || {
        let products = left.on(device)?.expr()?.wide_product(&right.on(device)?.expr()?)?;
        Ok(products.reduce(&Reduction::Sum)?)
    })?;
    Ok(to_scalar(py, total)?)
}

/// The sum of an array or a formula of `float32`, `float16` or `bfloat16`, before it is rounded.
#[pyfunction]
#[pyo3(signature = (subject, /, *, device = None, link = None, math = "exact", **inputs))]
pub fn exact_sum(
    subject: &Bound<PyAny>,
    device: Option<Device>,
    link: Option<Sources>,
    math: &str,
    inputs: Option<&Bound<PyDict>>,
) -> Result<ExactSum> {
    let (py, computation) = (subject.py(), Computation::new(subject, inputs, link.as_ref(), math)?);
    let (operands, otherwise) =
        (computation.operands(), device_for_host_arrays(!computation.has_formula()));
    let device = &choose_device(py, device, &operands, otherwise)?;
    using(py, device, &operands, || Ok(ExactSum(computation.expr(device, None)?.exact_sum()?)))
}

/// A sum of floats with no rounding. These add with `+`, in any order, to the same bits.
///
/// `ExactSum()` has no terms, and `ExactSum(bytes(total))` is `total` again.
#[pyclass(frozen, eq, module = "isokern")]
#[derive(PartialEq)]
pub struct ExactSum(isokern::array::ExactSum);

#[pymethods]
impl ExactSum {
    #[new]
    #[pyo3(signature = (data = None))]
    fn new(data: Option<&[u8]>) -> Result<Self> {
        use isokern::array::ExactSum;
        Ok(Self(data.map_or(Ok(ExactSum::new()), ExactSum::from_bytes)?))
    }

    /// The number of terms.
    #[getter]
    fn count(&self) -> u64 {
        self.0.count()
    }

    /// The nearest `float32`. `float(total)` gives the nearest `float64`.
    fn value<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_scalar(py, self.0.value().into())
    }

    /// The nearest `float32` to the mean, or NaN if there are no terms.
    fn mean<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_scalar(py, self.0.mean().into())
    }

    fn __add__(&self, other: &Self) -> Self {
        Self(self.0 + other.0)
    }

    fn __float__(&self) -> f64 {
        self.0.to_f64()
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (self.__bytes__(py),)
    }

    fn __repr__(&self) -> String {
        format!("<isokern.ExactSum of {} terms, about {:?}>", self.0.count(), self.0.to_f64())
    }
}
