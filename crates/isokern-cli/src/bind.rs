//! `--bind`: makes a buffer that fits a binding.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use isokern::ray::Scene;
use isokern::{Arg, Binding, Device, Kernel, Layout, Role, Scalar};

use crate::files::{Array, Dtype, Format, Input, obj};
use crate::output::list;
use crate::program::assignment;

/// Where a binding's contents come from.
#[derive(Clone)]
pub enum Contents {
    File(PathBuf),
    Zeros(Vec<usize>),
}

/// Reads `NAME=FILE`, `NAME=zeros:N` or `NAME=zeros:HxW`.
pub fn parse(text: &str) -> Result<(String, Contents)> {
    let (name, value) = assignment(text)?;
    let Some(shape) = value.strip_prefix("zeros:") else {
        return Ok((name, Contents::File(value.into())));
    };
    let shape: Result<_, _> = shape.split(['x', 'X']).map(str::parse).collect();
    Ok((name, Contents::Zeros(shape.ok().context("expected zeros:N or zeros:HxW")?)))
}

/// What a binding is given.
pub enum Bound {
    Array(Array),
    Scene(Scene),
}

impl Bound {
    pub fn array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub fn arg(&self) -> Arg<'_> {
        match self {
            Self::Array(array) => Arg::shared(&array.buffer),
            Self::Scene(scene) => scene.into(),
        }
    }
}

/// Makes the buffer or scene for one binding.
pub fn load(kernel: &Kernel, name: &str, contents: &Contents) -> Result<Bound> {
    let declared = |binding: &&Binding| !matches!(binding.role, Role::Grid | Role::PrintLog);
    let bindings = || kernel.interface().bindings.iter().filter(declared);
    let Some(Binding { layout, role, .. }) = bindings().find(|binding| binding.name == name) else {
        let names = list(bindings().map(|binding| &binding.name));
        bail!("the kernel has no binding `{name}`; its bindings are: {names}");
    };
    let device = kernel.device();
    let bound = match (contents, role) {
        (Contents::File(path), Role::Scene) => obj::read_scene(device, path).map(Bound::Scene),
        (_, Role::Scene) => Err(anyhow!("an acceleration structure needs a .obj file")),
        (Contents::File(path), _) => from_file(device, layout, path).map(Bound::Array),
        (Contents::Zeros(shape), _) => zeros(device, layout, shape).map(Bound::Array),
    };
    bound.with_context(|| format!("binding `{name}`"))
}

/// The axes of a type as NumPy would have them, and whether the last is a `vec3`'s, with a gap
/// after it. A struct is an axis of bytes.
fn axes(mut layout: &Layout) -> (Vec<usize>, bool) {
    let (mut axes, mut padded) = (Vec::new(), false);
    while let Some((element, _, len)) = layout.elements() {
        padded = matches!(layout, Layout::Vector { len: 3, .. });
        axes.extend(len.map(|len| len as usize));
        layout = element;
    }
    if layout.scalar().is_none() {
        axes.push(layout.size() as usize);
    }
    (axes, padded)
}

fn from_file(device: &Device, layout: &Layout, path: &std::path::Path) -> Result<Array> {
    let input = Input::open(path, layout.scalar().unwrap_or(Scalar::U8))?;
    if let Some(scalar) = layout.scalar() {
        let (file, has, needs) = (path.display(), &input.dtype, Dtype::from(scalar));
        ensure!(has.scalar() == Some(scalar), "{layout} needs {needs}, but {file} holds {has}");
    }
    let rows_of_three = input.format == Format::Npy && matches!(input.shape[..], [_, .., 3]);
    let array = input.upload(device, rows_of_three && axes(layout).1)?;
    if let Layout::Array { element, len: None, stride } = layout {
        let size = array.buffer.size_bytes();
        ensure!(
            size % *stride as usize == 0,
            "{} has {size} bytes, which is not a whole number of {element} at {stride} bytes each",
            path.display()
        );
    }
    Ok(array)
}

fn zeros(device: &Device, layout: &Layout, shape: &[usize]) -> Result<Array> {
    let (element, head, stride) = match (layout, layout.runtime_array()) {
        (Layout::Array { element, stride, .. }, _) => (&**element, 0, *stride),
        (_, Some((head, stride))) => (layout, head, stride),
        _ => (layout, 0, layout.size().next_multiple_of(layout.align())),
    };
    let size = (shape.iter().try_fold(stride as usize, |size, &count| size.checked_mul(count)))
        .and_then(|size| size.checked_add(head as usize))
        .with_context(|| format!("{shape:?} elements of {stride} bytes do not fit in memory"))?;
    let scalar = layout.scalar().unwrap_or(Scalar::U8);
    let buffer = device.zeros_dyn(scalar, size / scalar.size() as usize)?;
    if element.runtime_array().is_some() {
        return Ok(Array::new(buffer, vec![size]));
    }
    let (inner, padded) = axes(element);
    Ok(Array { padded, ..Array::new(buffer, [shape, &inner].concat()) })
}
