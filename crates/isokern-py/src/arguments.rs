//! The keyword arguments of a launch. Buffers and numbers are read without allocating.

use std::fmt::Write;

use isokern::{Arg, Args, Binding, Device, Interface, Role, overwrite};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBytes, PyDict, PySequence, PyString};
use smallvec::SmallVec;

use crate::array::Array;
use crate::buffer::Buffer;
use crate::dtype::{Number, type_name};
use crate::error::{Error, Result, ensure};
use crate::fastcall::Keywords;
use crate::operand::{Operand, using};
use crate::process::released;
use crate::scene::Scene;

/// Deeper than any uniform, so that a list that holds itself is an error.
const MOST_DEPTH: usize = 64;

/// Marks an output that a launch writes in full and never reads, so that a new buffer need not be
/// zeroed first. An element that it does not write has any value.
#[pyclass(frozen, name = "overwrite", module = "isokern")]
pub struct Overwrite(Py<Buffer>);

#[pymethods]
impl Overwrite {
    #[new]
    fn new(buffer: Py<Buffer>) -> Self {
        Self(buffer)
    }
}

enum Given<'py> {
    Buffer(Bound<'py, Buffer>),
    Overwritten(Bound<'py, Buffer>),
    Number(Number),
    /// The borrow keeps other threads from changing it during the launch.
    Scene(PyRef<'py, Scene>),
    Bytes(Bound<'py, PyBytes>),
    /// Numbers with commas between them.
    Text(String),
    /// One of [`Arguments::borrowed`].
    Borrowed,
}

/// Another library's array, for a storage binding.
struct Borrowed {
    position: usize,
    operand: Operand,
    is_written: bool,
    align: usize,
}

pub struct Arguments<'a, 'py> {
    /// `None` where only the values of uniforms are taken.
    interface: Option<&'a Interface>,
    given: SmallVec<[(PyBackedStr, Given<'py>); 12]>,
    borrowed: Vec<Borrowed>,
}

/// Appends the numbers of nested sequences, each with a comma.
fn flatten(name: &str, given: &Bound<PyAny>, text: &mut String, depth: usize) -> Result<()> {
    if let Some(number) = Number::any(given)? {
        let _ = write!(text, "{number},");
        return Ok(());
    }
    let refusal = || Error::call(format!("`{name}` takes numbers, not a {}", type_name(given)));
    if given.is_instance_of::<PyString>() || depth == MOST_DEPTH {
        return Err(refusal());
    }
    if let Ok(list) = given.call_method0("tolist") {
        return flatten(name, &list, text, depth + 1);
    }
    let mut items = given.cast::<PySequence>().map_err(|_| refusal())?.try_iter()?;
    items.try_for_each(|item| flatten(name, &item?, text, depth + 1))
}

impl<'a, 'py> Arguments<'a, 'py> {
    #[inline]
    pub fn new(interface: Option<&'a Interface>) -> Self {
        Self { interface, given: SmallVec::new(), borrowed: Vec::new() }
    }

    fn binding(&self, name: &str) -> Option<&'a Binding> {
        self.interface?.bindings.iter().find(|binding| binding.name == name)
    }

    #[inline]
    pub fn add_all(&mut self, mut keywords: impl Keywords<'py>) -> Result<()> {
        keywords.try_for_each(|(name, value)| self.add(name.extract()?, value))
    }

    #[inline]
    fn add(&mut self, name: PyBackedStr, value: Bound<'py, PyAny>) -> Result<()> {
        let given = if let Ok(buffer) = value.cast_exact::<Buffer>() {
            self.check_access(&name, &buffer.get().0)?;
            Given::Buffer(buffer.clone())
        } else if let Some(number) = Number::plain(&value)? {
            Given::Number(number)
        } else {
            return self.add_other(name, value);
        };
        self.given.push((name, given));
        Ok(())
    }

    #[inline]
    fn check_access(&self, name: &str, array: &Array) -> Result<()> {
        if !array.writable && self.binding(name).is_some_and(|it| it.role == Role::ReadWrite) {
            array.ensure_writable(&format!("`{name}`"))?;
        }
        Ok(())
    }

    fn add_other(&mut self, name: PyBackedStr, value: Bound<'py, PyAny>) -> Result<()> {
        let py = value.py();
        let is_storage = |binding: &&Binding| matches!(binding.role, Role::Read | Role::ReadWrite);
        let given = if let Ok(marked) = value.cast_exact::<Overwrite>() {
            self.check_access(&name, &marked.get().0.get().0)?;
            Given::Overwritten(marked.get().0.bind(py).clone())
        } else if let Ok(scene) = value.cast_exact::<Scene>() {
            Given::Scene(scene.try_borrow().map_err(PyErr::from)?)
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            Given::Bytes(bytes.clone())
        } else if let Ok(fields) = value.cast::<PyDict>() {
            ensure!(name.matches('.').count() < MOST_DEPTH, "`{name}` is nested too deeply");
            // A copy, since reading a field can run code that changes the original.
            return fields.copy()?.iter().try_for_each(|(field, value)| {
                let name = PyString::new(py, &format!("{name}.{field}"));
                self.add(name.try_into()?, value)
            });
        } else if let Some(number) = Number::any(&value)? {
            Given::Number(number)
        } else if let Some(binding) = self.binding(&name).filter(is_storage) {
            let operand: Operand = value.extract()?;
            self.check_access(&name, &operand.array)?;
            self.borrowed.push(Borrowed {
                position: self.given.len(),
                operand,
                is_written: binding.role == Role::ReadWrite,
                align: binding.layout.align() as usize,
            });
            Given::Borrowed
        } else if self.interface.is_some() && !name.contains('.') && self.binding(&name).is_none() {
            // The launch refuses the name, whatever its value.
            Given::Number(Number::Integer(0))
        } else {
            let mut text = String::new();
            flatten(&name, &value, &mut text, 0)?;
            text.pop();
            Given::Text(text)
        };
        self.given.push((name, given));
        Ok(())
    }

    /// Calls `launch` without the GIL. Other libraries' arrays are copied to the device if they
    /// must be, and back if they are written.
    #[inline]
    pub fn pass(
        &self,
        py: Python,
        device: &Device,
        launch: impl FnOnce(&Args) -> isokern::Result<()> + Send,
    ) -> Result<()> {
        let mut args = SmallVec::<[(&str, Arg); 12]>::new();
        for (name, given) in &self.given {
            let arg = match given {
                Given::Buffer(buffer) => buffer_arg(&buffer.get().0),
                Given::Overwritten(buffer) => overwrite(buffer_arg(&buffer.get().0)),
                Given::Number(Number::Bool(truth)) => Arg::integer((*truth).into()),
                Given::Number(Number::Integer(number)) => Arg::integer(*number),
                Given::Number(Number::Float(number)) => Arg::float(*number),
                Given::Scene(scene) => Arg::from(&scene.scene),
                Given::Bytes(bytes) => Arg::bytes(bytes.as_bytes()),
                Given::Text(text) => Arg::text(text),
                Given::Borrowed => Arg::bytes(&[]),
            };
            args.push((name, arg));
        }
        if self.borrowed.is_empty() {
            return released(py, device, || Ok(launch(&args)?));
        }
        let borrowed = &self.borrowed;
        let operands: Vec<_> = borrowed.iter().map(|one| &one.operand).collect();
        using(py, device, &operands, || {
            let copy_if_needed = |Borrowed { operand, align, .. }: &Borrowed| {
                let suits = |array: &Array| array.buffer.alignment() >= *align;
                let needed = !operand.in_place(device).is_some_and(suits);
                needed.then(|| operand.copy_to(device)).transpose()
            };
            let copies: Vec<_> = borrowed.iter().map(copy_if_needed).collect::<Result<_>>()?;
            let mut args = args.to_vec();
            for (one, copy) in borrowed.iter().zip(&copies) {
                args[one.position].1 = buffer_arg(copy.as_ref().unwrap_or(&one.operand.array));
            }
            launch(&args)?;
            for (one, copy) in borrowed.iter().zip(&copies).filter(|(one, _)| one.is_written) {
                copy.iter().try_for_each(|copy| one.operand.assign(copy))?;
            }
            Ok(())
        })
    }
}

#[inline]
fn buffer_arg(array: &Array) -> Arg<'_> {
    if array.writable { Arg::shared(&array.buffer) } else { Arg::from(&array.buffer) }
}
