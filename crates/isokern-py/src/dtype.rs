//! Element types and single numbers, between NumPy's terms and isokern's.

use isokern::array::Value;
use isokern::{Scalar, bf16, f16};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};

use crate::error::{Error, Result};

/// The parts of NumPy that are used here.
pub struct NumPy {
    pub ndarray: Py<PyAny>,
    pub generic: Py<PyAny>,
    pub dtype: Py<PyAny>,
    pub from_dlpack: Py<PyAny>,
    /// The class of each of [`Scalar::ALL`]. `float32` stands for `bfloat16`, which NumPy lacks.
    scalars: Vec<Py<PyAny>>,
}

pub fn numpy(py: Python<'_>) -> PyResult<&NumPy> {
    static NUMPY: PyOnceLock<NumPy> = PyOnceLock::new();
    NUMPY.get_or_try_init(py, || {
        let module = py.import("numpy")?;
        let get = |name| module.getattr(name).map(Bound::unbind);
        let class = |&scalar| get(name(if scalar == Scalar::Bf16 { Scalar::F32 } else { scalar }));
        Ok(NumPy {
            ndarray: get("ndarray")?,
            generic: get("generic")?,
            dtype: get("dtype")?,
            from_dlpack: get("from_dlpack")?,
            scalars: Scalar::ALL.iter().map(class).collect::<PyResult<_>>()?,
        })
    })
}

/// The name in NumPy, PyTorch and JAX.
pub fn name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "int8",
        Scalar::U8 => "uint8",
        Scalar::I16 => "int16",
        Scalar::U16 => "uint16",
        Scalar::I32 => "int32",
        Scalar::U32 => "uint32",
        Scalar::I64 => "int64",
        Scalar::U64 => "uint64",
        Scalar::F16 => "float16",
        Scalar::Bf16 => "bfloat16",
        Scalar::F32 => "float32",
        Scalar::F64 => "float64",
    }
}

/// Arrays hold a truth value as a byte.
pub fn stored(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::U8 } else { scalar }
}

/// An element type: anything that `numpy.dtype` takes, or `"bfloat16"`.
#[derive(Clone, Copy)]
pub struct Dtype(pub Scalar);

impl FromPyObject<'_, '_> for Dtype {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        let py = given.py();
        let find = |text: &str| Scalar::ALL.into_iter().find(|&scalar| name(scalar) == text);
        if let Ok(text) = given.cast::<PyString>()
            && let Some(scalar) = find(text.to_str()?)
        {
            return Ok(Self(scalar));
        }
        let numpy = numpy(py)?;
        let dtype = numpy.dtype.bind(py).call1((given,))?;
        // This is many times quicker than asking for the name.
        let class = dtype.getattr(intern!(py, "type"))?;
        if let Some(index) = numpy.scalars.iter().rposition(|known| class.is(known)) {
            return Ok(Self(Scalar::ALL[index]));
        }
        let scalar = find(dtype.getattr(intern!(py, "name"))?.extract()?);
        Ok(Self(scalar.ok_or_else(|| Error::call(format!("isokern has no type {dtype}")))?))
    }
}

impl Dtype {
    /// A `numpy.dtype`, or the text `"bfloat16"`.
    pub fn to_python(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        let text = PyString::new(py, name(self.0)).into_any();
        if self.0 == Scalar::Bf16 { Ok(text) } else { numpy(py)?.dtype.bind(py).call1((text,)) }
    }
}

/// One of Python's own numbers, which has no width yet.
#[derive(Clone, Copy)]
pub enum Number {
    Bool(bool),
    Integer(i128),
    Float(f64),
}

impl Number {
    /// `None` for anything else, NumPy's scalars included.
    #[inline]
    pub fn plain(given: &Bound<PyAny>) -> PyResult<Option<Self>> {
        Ok(Some(if let Ok(float) = given.cast_exact::<PyFloat>() {
            Self::Float(float.value())
        } else if let Ok(truth) = given.cast_exact::<PyBool>() {
            Self::Bool(truth.is_true())
        } else if given.is_instance_of::<PyInt>() {
            // The limited API reads 128 bits slowly.
            Self::Integer(given.extract::<i64>().map(i128::from).or_else(|_| given.extract())?)
        } else {
            return Ok(None);
        }))
    }

    /// One of Python's numbers or NumPy's.
    pub fn any(given: &Bound<PyAny>) -> PyResult<Option<Self>> {
        let py = given.py();
        if given.is_instance(numpy(py)?.generic.bind(py))? {
            Self::plain(&given.call_method0(intern!(py, "item"))?)
        } else {
            Self::plain(given)
        }
    }

    /// The number in a type, which may round it but not overflow or drop a fraction.
    pub fn to_value(self, scalar: Scalar) -> Result<Value> {
        let float = |number: f64| {
            let value = match scalar {
                Scalar::F16 => Value::from(f16::from_f64(number)),
                Scalar::Bf16 => bf16::from_f64(number).into(),
                Scalar::F32 => (number as f32).into(),
                Scalar::F64 => number.into(),
                _ => return None,
            };
            (value.to_f64().is_finite() == number.is_finite()).then_some(value)
        };
        let integer = |number: i128| {
            let value = Value::from_bits(scalar, number as u64);
            let fits = value.integer() == Some(number) && (scalar != Scalar::Bool || number < 2);
            if scalar.is_float() { float(number as f64) } else { fits.then_some(value) }
        };
        let value = match self {
            Self::Bool(truth) => integer(truth.into()),
            Self::Integer(number) => integer(number),
            Self::Float(number) => float(number),
        };
        value.ok_or_else(|| Error::call(format!("{} cannot hold {self}", name(scalar))))
    }
}

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        let refusal = || Error::call(format!("a {} is not a number", type_name(&given))).into();
        Self::any(&given)?.ok_or_else(refusal)
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Bool(truth) => write!(f, "{}", u8::from(*truth)),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
        }
    }
}

pub fn type_name(given: &Bound<PyAny>) -> String {
    given.get_type().name().map_or_else(|_| "value".into(), |name| name.to_string())
}

/// A value as a NumPy scalar of its type.
pub fn to_scalar(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    let class = numpy(py)?.scalars[value.scalar() as usize].bind(py);
    match value.integer() {
        Some(number) if number < 0 => class.call1((number as i64,)),
        Some(number) => class.call1((number as u64,)),
        None => class.call1((value.to_f64(),)),
    }
}
