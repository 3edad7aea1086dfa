//! Methods that read any keywords where the caller left them. For `**args`, PyO3 has Python build a
//! tuple and a dict, which costs about as much as the rest of a launch's checks.

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::{Error, Result};
use crate::kernel::Kernel;

/// Names with their values.
pub trait Keywords<'py>: Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)> {}
impl<'py, T: Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)>> Keywords<'py> for T {}

/// A kernel's method that takes one positional argument and any keywords, and returns `None`.
pub trait Method {
    const NAME: &'static CStr;
    /// The signature, a line of `--`, an empty line and the text.
    const DOC: &'static CStr;

    fn call<'py>(this: &Kernel, positional: &Bound<PyAny>, args: impl Keywords<'py>) -> Result<()>;
}

/// Adds the method to the class.
pub fn add<M: Method>(py: Python) -> PyResult<()> {
    let class = py.get_type::<Kernel>();
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: M::NAME.as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: enter::<M> },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: M::DOC.as_ptr(),
    }));
    // SAFETY: the definition is never freed, and its flags are those of its function.
    let method = unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition))?
    };
    class.setattr(M::NAME, method)
}

/// `values` holds `positional` arguments, then one for each of `names`, which is a tuple or null.
unsafe extern "C" fn enter<M: Method>(
    this: *mut ffi::PyObject,
    values: *const *mut ffi::PyObject,
    positional: ffi::Py_ssize_t,
    names: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    let call = |py: Python| {
        if positional != 1 {
            let name = M::NAME.to_string_lossy();
            let message =
                format!("`{name}` takes 1 argument before its keywords, not {positional}");
            return Err(Error::call(message));
        }
        // SAFETY: Python keeps these alive during the call, and has checked the class of `this`.
        unsafe {
            let value = |index| Borrowed::from_ptr(py, *values.add(index));
            let names =
                Borrowed::from_ptr_or_opt(py, names).map(|it| it.cast_unchecked::<PyTuple>());
            let names = names.iter().flat_map(|names| names.iter());
            let keywords = names.zip((1..).map(|index| value(index).to_owned()));
            M::call(Borrowed::from_ptr(py, this).cast_unchecked().get(), &value(0), keywords)
        }
    };
    let guarded = |py: Python| {
        let panicked = |_| Err(isokern::Error::Internal("isokern panicked".into()).into());
        match catch_unwind(AssertUnwindSafe(|| call(py))).unwrap_or_else(panicked) {
            Ok(()) => py.None().into_ptr(),
            Err(error) => {
                PyErr::from(error).restore(py);
                std::ptr::null_mut()
            }
        }
    };
    // SAFETY: Python calls a method with the GIL held.
    unsafe { Python::attach_unchecked(guarded) }
}
