//! Matrix products.

use super::Number;
use super::element::{link_element, number_type, running_type};
use super::schedule::{PACKET_BYTES, index_type};
use crate::error::ensure;
use crate::{Arg, Buffer, DynBuffer, Grid, Program, Result, Scalar, args, overwrite};

/// The `f16` in a packet.
const PACKET: usize = PACKET_BYTES / 2;
/// The most rows or columns.
const LONGEST_SIDE: usize = u32::MAX as usize - 1024;

/// Elements of a buffer, seen as a matrix.
#[derive(Clone, Debug)]
pub struct Matrix {
    buffer: DynBuffer,
    shape: [usize; 2],
    strides: [usize; 2],
}

impl Matrix {
    /// A whole buffer as so many rows and columns, row by row.
    pub fn new(buffer: &DynBuffer, shape: [usize; 2]) -> Result<Self> {
        ensure!(
            shape[0].checked_mul(shape[1]) == Some(buffer.len()),
            "{buffer:?} does not have the shape {shape:?}"
        );
        Self::strided(buffer, shape, [shape[1], 1])
    }

    /// The matrix whose element `(i, j)` is at `i * strides[0] + j * strides[1]`.
    pub fn strided(buffer: &DynBuffer, shape: [usize; 2], strides: [usize; 2]) -> Result<Self> {
        number_type(buffer)?;
        ensure!(
            shape.iter().all(|&side| side <= LONGEST_SIDE),
            "the shape {shape:?} has a side past {LONGEST_SIDE}"
        );
        // A side of one never takes a step, and its stride must not overflow a kernel's index.
        let strides = [0, 1]
            .map(|axis| if shape[axis] > 1 && !shape.contains(&0) { strides[axis] } else { 1 });
        let last: u128 =
            (0..2).map(|axis| shape[axis].saturating_sub(1) as u128 * strides[axis] as u128).sum();
        let fits = shape.contains(&0) || last < buffer.len() as u128;
        ensure!(
            fits,
            "the shape {shape:?} with strides {strides:?} reaches past the end of {buffer:?}"
        );
        Ok(Self { buffer: buffer.clone(), shape, strides })
    }

    /// Its rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The same elements with rows and columns exchanged. Nothing is copied.
    pub fn transposed(&self) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        Self { buffer: self.buffer.clone(), shape: [columns, rows], strides: [across, down] }
    }

    /// The product, row by row, in a new buffer; see [`Self::matmul_into`] for its types.
    pub fn matmul<T: Number>(&self, right: &Self) -> Result<Buffer<T>> {
        let product =
            self.buffer.device().zeros::<T>(self.shape[0].saturating_mul(right.shape[1]))?;
        self.matmul_into(right, &mut product.clone().into_dyn())?;
        Ok(product)
    }

    /// The product, row by row. It has the factors' type, or `f32` if that is `f16` or `bf16`.
    ///
    /// Each element is one chain of fused multiply-adds in `f32` or `f64`, the same on every exact
    /// device, and integers wrap. Only `f16` goes to a device's matrix units, which round as they do.
    pub fn matmul_into(&self, right: &Self, product: &mut DynBuffer) -> Result<()> {
        let (scalar, result) = (number_type(&self.buffer)?, number_type(product)?);
        let ([rows, inner], [right_inner, columns]) = (self.shape, right.shape);
        ensure!(
            inner == right_inner,
            "cannot multiply the shapes {:?} and {:?}",
            self.shape,
            right.shape
        );
        ensure!(
            right.buffer.scalar() == Some(scalar),
            "{:?} and {:?} differ in type",
            self.buffer,
            right.buffer
        );
        let sum = running_type(scalar);
        let suits = result == scalar || (result == sum && sum.is_float());
        ensure!(
            suits && rows.checked_mul(columns) == Some(product.len()),
            "{product:?} cannot hold a {rows} x {columns} product of {scalar}"
        );
        if inner == 0 || product.is_empty() {
            return product.zero();
        }
        let units = |shape: &crate::MatrixShape| {
            scalar == Scalar::F16 && shape.accelerated && (shape.size, shape.input) == (16, scalar)
        };
        match product.device().capabilities().matrices.iter().any(units) {
            true => on_matrix_units(&self.in_packets()?, &right.in_packets()?, product),
            false => in_tiles(self, right, sum, product),
        }
    }

    /// Whether its rows are whole, aligned packets.
    fn has_packets(&self) -> bool {
        let width = PACKET_BYTES / self.buffer.element_size();
        let whole =
            [self.shape[1], self.strides[0]].iter().all(|count| count.is_multiple_of(width));
        whole
            && self.strides[0] > 0
            && self.strides[1] == 1
            && self.buffer.alignment() >= PACKET_BYTES
    }

    /// The matrix with rows of whole, aligned packets: itself, or a copy padded with zeros.
    fn in_packets(&self) -> Result<Self> {
        let ([rows, columns], device) = (self.shape, self.buffer.device());
        if self.has_packets() {
            return Ok(self.clone());
        }
        let pitch = columns.next_multiple_of(PACKET);
        let (source, mut packed) =
            (self.buffer.cast_to(Scalar::U16)?, device.zeros_dyn(Scalar::U16, rows * pitch)?);
        let index = index_type(source.len().max(packed.len()));
        let program =
            || Program::new("matmul/pack.wgsl", include_str!("pack.wgsl")).define("Index", index);
        let strides = Indices::new(index, &self.strides);
        let args = args! { source: &source, packed: overwrite(&mut packed), columns: columns, pitch: pitch, strides: strides.arg() };
        device.kernel_for(index, program)?.launch(Grid::threads([pitch, rows]), args)?;
        Ok(Self { buffer: packed, shape: self.shape, strides: [pitch, 1] })
    }
}

/// A vector of a kernel's `Index` type, as bytes.
struct Indices(Vec<u8>);

impl Indices {
    fn new(index: Scalar, values: &[usize]) -> Self {
        let bytes =
            |value: &usize| (*value as u64).to_le_bytes().into_iter().take(index.size() as usize);
        Self(values.iter().flat_map(bytes).collect())
    }

    fn arg(&self) -> Arg<'_> {
        Arg::bytes(&self.0)
    }
}

/// The index type for a product, and its rows, columns and inner dimension.
fn sizes(a: &Matrix, b: &Matrix, product: &DynBuffer) -> (Scalar, Indices) {
    let index = index_type(a.buffer.len().max(b.buffer.len()).max(product.len()).max(a.shape[1]));
    (index, Indices::new(index, &[a.shape[0], b.shape[1], a.shape[1]]))
}

fn in_tiles(a: &Matrix, b: &Matrix, sum: Scalar, product: &mut DynBuffer) -> Result<()> {
    let (device, scalar, result) =
        (&product.device().clone(), number_type(&a.buffer)?, number_type(product)?);
    let grid = |quads: usize| [b.shape[1], a.shape[0]].map(|side| side.div_ceil(64 * quads));
    let fills_device =
        grid(2).iter().product::<usize>() >= device.capabilities().compute_units as usize;
    let has_room = device.capabilities().max_workgroup_bytes > 17 << 10;
    let quads = if fills_device && has_room && sum.size() == 4 && a.shape[0].min(b.shape[1]) > 64 {
        2
    } else {
        1
    };
    let ((index, size), b) = (sizes(a, b, product), b.transposed());
    let inner_first = [a, &b].map(|factor| factor.strides[1] <= factor.strides[0]);
    let in_packets = |factor: &Matrix| factor.has_packets() || factor.transposed().has_packets();
    let run =
        if scalar.size() == 4 && in_packets(a) && in_packets(&b) && quads == 2 { 4 } else { 1 };
    let kernel = device.kernel_for((scalar, result, index, quads, inner_first, run), || {
        let multiply_add = if sum.is_float() { "fma(x, y, z)" } else { "x * y + z" };
        let signature = "fn multiply_add(x: vec4<Sum>, y: vec4<Sum>, z: vec4<Sum>) -> vec4<Sum>";
        let program = Program::new("matmul/product.wgsl", include_str!("product.wgsl"))
            .link("matmul/step.wgsl", format!("{signature} {{ return {multiply_add}; }}"))
            .link("matmul/run.wgsl", if run == 4 { "alias Run = vec4<Sum>; fn widened(run: Run) -> Run { return run; }" } else { "alias Run = Stored; fn widened(run: Value) -> vec4<Sum> { return vec4(Sum(run)); }" })
            .define("Index", index)
            .define("Sum", sum)
            .define("PADDING", if sum.is_float() { "-0.0" } else { "0" })
            .define("QUADS", format!("{quads}u"))
            .define("RUN", format!("{run}u"))
            .define("A_INNER_FIRST", inner_first[0])
            .define("B_INNER_FIRST", inner_first[1]);
        link_element(link_element(program, "", scalar), "RESULT_", result)
    })?;
    let strides = Indices::new(index, &[a.strides, b.strides].concat());
    let args = args! { a: &a.buffer, b: &b.buffer, product: overwrite(product), size: size.arg(), strides: strides.arg() };
    kernel.launch(Grid::groups(grid(quads)), args)
}

fn on_matrix_units(a: &Matrix, b: &Matrix, product: &mut DynBuffer) -> Result<()> {
    // Two steps of both factors with their padding, and room for the results.
    let room = product.device().capabilities().max_workgroup_bytes;
    let depth = [64, 32].into_iter().find(|depth| 1056 * depth + (10 << 10) <= room).unwrap_or(16);
    let (result, (index, size)) = (number_type(product)?, sizes(a, b, product));
    let kernel = product.device().kernel_for((result, index), || {
        let program = Program::new("matmul/units.wgsl", include_str!("units.wgsl"))
            .define("Index", index)
            .define("DEPTH", format!("{depth}u"));
        link_element(program, "RESULT_", result)
    })?;
    let words =
        |factor: &Matrix| factor.buffer.view(..factor.buffer.len() / 2 * 2)?.cast_to(Scalar::U32);
    let (pitch, grid) = (
        [a, b].map(|factor| factor.strides[0] / PACKET),
        [b.shape[1].div_ceil(128), a.shape[0].div_ceil(128)],
    );
    let (a, b, pitch) = (words(a)?, words(b)?, Indices::new(index, &pitch));
    let args =
        args! { a: &a, b: &b, product: overwrite(product), size: size.arg(), pitch: pitch.arg() };
    kernel.launch(Grid::groups(grid), args)
}
