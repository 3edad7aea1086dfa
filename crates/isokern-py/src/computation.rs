//! A WGSL formula over named arrays and numbers, or one array alone; and `isokern.map`.

use isokern::array::{DynExpr, Formula, Value};
use isokern::{Math, Scalar};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyString};
use smallvec::SmallVec;

use crate::array::{Array, show};
use crate::buffer::Buffer;
use crate::device::{Device, Sources, parse_math};
use crate::dtype::{Dtype, Number, numpy};
use crate::error::{Error, Result, ensure};
use crate::operand::{Operand, choose_device, using};

pub struct Computation {
    /// Without one, there is one array and no constant.
    formula: Option<Formula>,
    arrays: Vec<(Option<PyBackedStr>, Operand)>,
    constants: Vec<(PyBackedStr, Value)>,
    /// The position of the array whose shape the result has.
    shaped: usize,
    math: Math,
}

pub fn formula(text: &str, link: Option<&Sources>) -> Formula {
    let link = link.into_iter().flatten();
    link.fold(text.into(), |formula: Formula, (name, text)| formula.link(&**name, &**text))
}

/// Python's own numbers have no width, so they take that of the arrays, as in NumPy.
fn type_beside(number: Number, mut arrays: impl Iterator<Item = Scalar>) -> Scalar {
    match number {
        Number::Bool(_) => Scalar::Bool,
        Number::Integer(_) => arrays.find(|&scalar| scalar != Scalar::Bool).unwrap_or(Scalar::I32),
        Number::Float(_) => arrays.find(|scalar| scalar.is_float()).unwrap_or(Scalar::F32),
    }
}

impl Computation {
    pub fn new(
        subject: &Bound<PyAny>,
        inputs: Option<&Bound<PyDict>>,
        link: Option<&Sources>,
        math: &str,
    ) -> Result<Self> {
        let (py, math) = (subject.py(), parse_math(math)?);
        let (mut arrays, mut constants, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        let Ok(text) = subject.cast::<PyString>() else {
            if let Some((name, _)) = inputs.into_iter().flatten().next() {
                return Err(Error::call(format!("`{name}` is no option, and there is no formula")));
            }
            arrays.push((None, subject.extract()?));
            return Ok(Self { formula: None, arrays, constants, shaped: 0, math });
        };
        for (name, input) in inputs.into_iter().flatten() {
            let name: PyBackedStr = name.extract()?;
            if let Some(number) = Number::plain(&input)? {
                numbers.push((name, number, None));
            } else if !input.is_exact_instance_of::<Buffer>()
                && input.is_instance(numpy(py)?.generic.bind(py))?
            {
                numbers.push((
                    name,
                    input.extract()?,
                    Some(input.get_type().extract::<Dtype>()?.0),
                ));
            } else {
                arrays.push((Some(name), input.extract::<Operand>()?));
            }
        }
        ensure!(!arrays.is_empty(), "`{text}` has no array among its inputs");
        for (name, number, scalar) in numbers {
            let types = arrays.iter().map(|(_, operand)| operand.array.scalar);
            let scalar = scalar.unwrap_or_else(|| type_beside(number, types));
            constants.push((name, number.to_value(scalar)?));
        }
        let shapes = || arrays.iter().map(|(_, operand)| &operand.array.shape);
        let shaped = shapes().position(|shape| !shape.is_empty()).unwrap_or(0);
        let wanted = &arrays[shaped].1.array.shape;
        if let Some(other) = shapes().find(|&shape| !shape.is_empty() && shape != wanted) {
            let (wanted, other) = (show(wanted), show(other));
            return Err(Error::call(format!("`{text}` has inputs of shapes {wanted} and {other}")));
        }
        Ok(Self { formula: Some(formula(text.to_str()?, link)), arrays, constants, shaped, math })
    }

    pub fn operands(&self) -> SmallVec<[&Operand; 8]> {
        self.arrays.iter().map(|(_, operand)| operand).collect()
    }

    pub fn shape(&self) -> &[usize] {
        &self.arrays[self.shaped].1.array.shape
    }

    pub fn has_formula(&self) -> bool {
        self.formula.is_some()
    }

    /// The expression, with its arrays on the device. `result` is the formula's type, if known.
    pub fn expr(&self, device: &isokern::Device, result: Option<Scalar>) -> Result<DynExpr> {
        let Some(formula) = &self.formula else { return self.arrays[0].1.on(device)?.expr() };
        let mut inputs = SmallVec::<[(&str, DynExpr); 8]>::new();
        for (name, operand) in &self.arrays {
            let array = operand.on(device)?;
            let expr = if *array.shape == *self.shape() {
                array.expr()?
            } else {
                DynExpr::broadcast(&array.buffer)?.cast(array.scalar)?
            };
            inputs.push((name.as_deref().unwrap_or_default(), expr));
        }
        let constants = self.constants.iter();
        inputs.extend(constants.map(|(name, value)| (&**name, DynExpr::constant(*value))));
        let inputs: SmallVec<[_; 8]> = inputs.iter().map(|(name, expr)| (*name, expr)).collect();
        Ok(DynExpr::wgsl(formula, &inputs, result)?.math(self.math))
    }
}

/// Queues a WGSL expression for each element of its inputs, which are arrays of one shape and numbers.
///
/// The result is a new buffer, or `out`, which may be any writable array.
#[pyfunction]
#[pyo3(signature = (
    formula, /, *, out = None, dtype = None, device = None, link = None, math = "exact", **inputs,
))]
pub fn map<'py>(
    formula: &Bound<'py, PyString>,
    out: Option<Bound<'py, PyAny>>,
    dtype: Option<Dtype>,
    device: Option<Device>,
    link: Option<Sources>,
    math: &str,
    inputs: Option<&Bound<'py, PyDict>>,
) -> Result<Bound<'py, PyAny>> {
    let (py, dtype) = (formula.py(), dtype.map(|dtype| dtype.0));
    let computation = Computation::new(formula, inputs, link.as_ref(), math)?;
    let target = out.as_ref().map(|out| out.extract::<Operand>()).transpose()?;
    let (shape, mut operands) = (computation.shape(), computation.operands());
    operands.extend(&target);
    let device = &choose_device(py, device, &operands, "auto")?;
    let Some((out, target)) = out.zip(target.as_ref()) else {
        let evaluate = || Array::evaluate(&computation.expr(device, dtype)?, shape);
        return Ok(Bound::new(py, Buffer(using(py, device, &operands, evaluate)?))?.into_any());
    };
    let scalar = dtype.unwrap_or(target.array.scalar);
    target.array.ensure_takes(shape, scalar)?;
    using(py, device, &operands, || {
        let expr = computation.expr(device, Some(scalar))?;
        match target.in_place(device) {
            Some(array) => Ok(expr.eval_into(&mut array.buffer.clone())?),
            None => target.assign(&Array::evaluate(&expr, shape)?),
        }
    })?;
    Ok(out)
}
