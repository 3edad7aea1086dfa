//! Scans, selection, sorting, histograms and matrix products.

use isokern::Scalar;
use isokern::array::{Matrix, Scan};
use pyo3::prelude::*;

use crate::array::{Array, show};
use crate::buffer::Buffer;
use crate::device::Device;
use crate::dtype::{Dtype, name};
use crate::error::{Result, ensure};
use crate::operand::{Operand, choose_device, using};

/// Does work on the device that suits these operands.
fn run<R: Send>(
    py: Python,
    device: Option<Device>,
    operands: &[&Operand],
    work: impl FnOnce(&isokern::Device) -> Result<R> + Send,
) -> Result<R> {
    let device = choose_device(py, device, operands, "auto")?;
    using(py, &device, operands, || work(&device))
}

fn ensure_rank(operand: &Operand, rank: usize, operation: &str) -> Result<()> {
    let shape = &operand.array.shape;
    ensure!(
        shape.len() == rank,
        "`{operation}` takes {rank}-d arrays, not the shape {}",
        show(shape)
    );
    Ok(())
}

pub fn ensure_paired(left: &Operand, right: &Operand) -> Result<()> {
    let (left, right) = (&left.array.shape, &right.array.shape);
    ensure!(left == right, "the shapes {} and {} differ", show(left), show(right));
    Ok(())
}

fn mask_for(
    array: &Operand,
    mask: &Operand,
    device: &isokern::Device,
) -> Result<isokern::Buffer<u8>> {
    ensure_paired(array, mask)?;
    let scalar = mask.array.scalar;
    ensure!(scalar == Scalar::Bool, "a mask holds bools, not {}", name(scalar));
    Ok(mask.on(device)?.buffer.typed()?)
}

fn vector(buffer: isokern::DynBuffer, scalar: Scalar) -> Buffer {
    let len = buffer.len();
    Buffer(Array::new(buffer, &[len], scalar))
}

/// The running sums of a 1-d array, in its type, or in `int64` for bools.
#[pyfunction]
#[pyo3(signature = (array, /, *, exclusive = false, device = None))]
pub fn scan(py: Python, array: Operand, exclusive: bool, device: Option<Device>) -> Result<Buffer> {
    ensure_rank(&array, 1, "scan")?;
    let kind = if exclusive { Scan::Exclusive } else { Scan::Inclusive };
    run(py, device, &[&array], |device| {
        let terms = array.on(device)?;
        let terms = if terms.scalar == Scalar::Bool { terms.cast(Scalar::I64)? } else { terms };
        Ok(vector(terms.buffer.scan(kind)?, terms.scalar))
    })
}

/// The elements where a mask is true, in order. It waits, to learn how many there are.
#[pyfunction]
#[pyo3(signature = (array, mask, /, *, device = None))]
pub fn select(py: Python, array: Operand, mask: Operand, device: Option<Device>) -> Result<Buffer> {
    run(py, device, &[&array, &mask], |device| {
        let mask = mask_for(&array, &mask, device)?;
        Ok(vector(array.on(device)?.buffer.select(&mask)?, array.array.scalar))
    })
}

/// The elements where a mask is true and then the others, both in order, and how many the first are.
#[pyfunction]
#[pyo3(signature = (array, mask, /, *, device = None))]
pub fn partition(
    py: Python,
    array: Operand,
    mask: Operand,
    device: Option<Device>,
) -> Result<(Buffer, usize)> {
    run(py, device, &[&array, &mask], |device| {
        let mask = mask_for(&array, &mask, device)?;
        let (elements, count) = array.on(device)?.buffer.partition(&mask)?;
        Ok((vector(elements, array.array.scalar), count))
    })
}

/// The element of a 1-d array at each index. One that is out of range, or negative, gives zero.
#[pyfunction]
#[pyo3(signature = (array, indices, /, *, device = None))]
pub fn gather(
    py: Python,
    array: Operand,
    indices: Operand,
    device: Option<Device>,
) -> Result<Buffer> {
    ensure_rank(&array, 1, "gather")?;
    ensure!(indices.array.scalar != Scalar::Bool, "indices are integers; `select` takes a mask");
    run(py, device, &[&array, &indices], |device| {
        let elements = array.on(device)?.buffer.gather(&indices.on(device)?.buffer)?;
        Ok(Buffer(Array::new(elements, &indices.array.shape, array.array.scalar)))
    })
}

/// A sorted copy of a 1-d array. -0 comes before +0, and NaNs come last.
#[pyfunction]
#[pyo3(signature = (array, /, *, device = None))]
pub fn sort(py: Python, array: Operand, device: Option<Device>) -> Result<Buffer> {
    ensure_rank(&array, 1, "sort")?;
    run(py, device, &[&array], |device| {
        let mut keys = array.copy_to(device)?;
        keys.buffer.sort()?;
        Ok(Buffer(keys))
    })
}

/// Copies of 1-d keys and values, sorted by key. Equal keys keep their order.
#[pyfunction]
#[pyo3(signature = (keys, values, /, *, device = None))]
pub fn sort_pairs(
    py: Python,
    keys: Operand,
    values: Operand,
    device: Option<Device>,
) -> Result<(Buffer, Buffer)> {
    ensure_rank(&keys, 1, "sort_pairs")?;
    ensure_paired(&keys, &values)?;
    run(py, device, &[&keys, &values], |device| {
        let (mut keys, mut values) = (keys.copy_to(device)?, values.copy_to(device)?);
        keys.buffer.sort_pairs(&mut values.buffer)?;
        Ok((Buffer(keys), Buffer(values)))
    })
}

/// How often each integer below `bins` occurs, or the exact sum of the weights paired with it.
#[pyfunction]
#[pyo3(signature = (array, bins, /, *, weights = None, device = None))]
pub fn histogram(
    py: Python,
    array: Operand,
    bins: usize,
    weights: Option<Operand>,
    device: Option<Device>,
) -> Result<Buffer> {
    let operands: Vec<_> = [&array].into_iter().chain(&weights).collect();
    run(py, device, &operands, |device| {
        let elements = array.on(device)?.buffer;
        let Some(weights) = &weights else {
            return Ok(vector(elements.histogram(bins)?.into_dyn(), Scalar::U64));
        };
        ensure_paired(&array, weights)?;
        let sums = elements.weighted_histogram(&weights.on(device)?.buffer, bins)?;
        Ok(vector(sums.into_dyn(), Scalar::F32))
    })
}

/// The product of two matrices of one type. `dtype` may be `float32` where that type has 16 bits.
#[pyfunction]
#[pyo3(signature = (left, right, /, *, dtype = None, device = None))]
pub fn matmul(
    py: Python,
    left: Operand,
    right: Operand,
    dtype: Option<Dtype>,
    device: Option<Device>,
) -> Result<Buffer> {
    let scalar = dtype.map_or(left.array.scalar, |dtype| dtype.0);
    for factor in [&left, &right] {
        ensure_rank(factor, 2, "matmul")?;
        ensure!(![scalar, factor.array.scalar].contains(&Scalar::Bool), "`matmul` takes no bools");
    }
    run(py, device, &[&left, &right], |device| {
        let matrix = |factor: &Operand| -> Result<_> {
            let Array { buffer, shape, .. } = factor.on(device)?;
            Ok(Matrix::new(&buffer, [shape[0], shape[1]])?)
        };
        let (left, right) = (matrix(&left)?, matrix(&right)?);
        let mut product = Array::zeros(device, &[left.shape()[0], right.shape()[1]], scalar)?;
        left.matmul_into(&right, &mut product.buffer)?;
        Ok(Buffer(product))
    })
}
