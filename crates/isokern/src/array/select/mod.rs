//! Picking elements by a mask or by their indices. Elements move as bits.

use super::element::{as_bits, ensure_paired, link_element, number_type};
use super::schedule::{index_type, packets};
use super::{Number, Scan, WorkgroupScan};
use crate::error::ensure;
use crate::{Buffer, DynBuffer, Grid, Kernel, Program, Result, Scalar, args, overwrite};

const THREADS: usize = 256;
const TILE: usize = THREADS * 32;

/// A mask as bits, and how many it picks before each tile and in all.
struct Picked {
    bits: Buffer<u32>,
    tile_starts: DynBuffer,
}

fn kernel(
    mask: &DynBuffer,
    entry: &'static str,
    scalar: Scalar,
    keeps_rest: bool,
) -> Result<Kernel> {
    let (device, index) = (mask.device(), index_type(mask.len()));
    device.kernel_for((entry, scalar, index, keeps_rest), || {
        let program = Program::new("select.wgsl", include_str!("select.wgsl"))
            .entry(entry)
            .define("Index", index)
            .define("KEEPS_REST", keeps_rest);
        let sum = WorkgroupScan::sum("sum", Scalar::U32, THREADS as u32);
        sum.link(link_element(program, "", scalar), device.capabilities())
    })
}

impl Picked {
    fn new(input: &DynBuffer, mask: &Buffer<u8>) -> Result<Self> {
        number_type(input)?;
        ensure_paired(input, mask)?;
        let (device, count) = (mask.device(), mask.len());
        let tiles = count.div_ceil(TILE) + 1;
        let (mut bits, mut counts) =
            (device.zeros(tiles * THREADS)?, device.zeros_dyn(index_type(count), tiles)?);
        let (head, aligned) = packets(mask)?;
        let aligned = if head == 0 { aligned } else { aligned.view(..0)? };
        let args = args! {
            mask: mask, mask_packets: &aligned, packed: overwrite(&mut bits),
            tile_counts: overwrite(&mut counts), count: count,
        };
        kernel(mask, "pack_mask", Scalar::U8, false)?.launch(Grid::groups(tiles), args)?;
        Ok(Self { bits, tile_starts: counts.scan(Scan::Exclusive)? })
    }

    /// How many elements are picked, in a buffer of one.
    fn total(&self) -> Result<DynBuffer> {
        self.tile_starts.view(self.tile_starts.len() - 1..)
    }

    fn wait_for_total(&self) -> Result<usize> {
        let bytes = self.total()?.to_bytes()?;
        Ok(bytes.iter().rfold(0, |total, &byte| total << 8 | usize::from(byte)))
    }

    fn scatter(&self, input: &DynBuffer, output: &DynBuffer, keeps_rest: bool) -> Result<()> {
        let ((scalar, input), (_, mut output)) = (as_bits(input)?, as_bits(output)?);
        let args = args! {
            picked: &self.bits, tile_starts: &self.tile_starts, input: &input,
            output: overwrite(&mut output), count: input.len(),
        };
        let grid = Grid::groups(input.len().div_ceil(TILE));
        kernel(&input, "scatter", scalar, keeps_rest)?.launch(grid, args)
    }
}

impl DynBuffer {
    /// The elements whose mask byte is not zero, in order. It waits, to learn how many there are.
    pub fn select(&self, mask: &Buffer<u8>) -> Result<Self> {
        let picked = Picked::new(self, mask)?;
        let output = self.device().zeros_dyn(number_type(self)?, picked.wait_for_total()?)?;
        picked.scatter(self, &output, false)?;
        Ok(output)
    }

    /// The elements whose mask byte is not zero and then the others, both in order, and how many
    /// the first are. It waits for that count.
    pub fn partition(&self, mask: &Buffer<u8>) -> Result<(Self, usize)> {
        let (picked, output) =
            (Picked::new(self, mask)?, self.device().zeros_dyn(number_type(self)?, self.len())?);
        picked.scatter(self, &output, true)?;
        Ok((output, picked.wait_for_total()?))
    }

    /// [`Self::partition`] into another buffer, with no wait. The count stays on the device.
    pub fn partition_into(&self, mask: &Buffer<u8>, output: &mut Self) -> Result<Buffer<u64>> {
        ensure_paired(self, output)?;
        ensure!(
            self.scalar() == output.scalar(),
            "{output:?} cannot hold the elements of {self:?}"
        );
        let picked = Picked::new(self, mask)?;
        picked.scatter(self, output, true)?;
        picked.total()?.dyn_expr()?.cast(Scalar::U64)?.eval()?.typed()
    }

    /// The element at each of these integer indices. As in a kernel, one out of range gives zero.
    pub fn gather(&self, indices: &Self) -> Result<Self> {
        let (device, index_scalar, count) = (self.device(), number_type(indices)?, indices.len());
        ensure!(!index_scalar.is_float(), "indices are integers, and {indices:?} holds floats");
        let (scalar, input) = as_bits(self)?;
        let position = if index_scalar.size() == 8 { Scalar::U64 } else { index_type(self.len()) };
        let kernel =
            device.kernel_for((scalar, index_scalar, index_type(count), position), || {
                let program = Program::new("gather.wgsl", include_str!("gather.wgsl"))
                    .define("Index", index_type(count))
                    .define("Position", position);
                link_element(link_element(program, "", scalar), "INDEX_", index_scalar)
            })?;
        let mut output = device.zeros_dyn(scalar, count)?;
        let args = args! {
            input: &input, indices: indices, output: overwrite(&mut output),
            count: count, input_count: self.len(),
        };
        kernel.launch(Grid::threads(count), args)?;
        output.cast_to(number_type(self)?)
    }
}

impl<T: Number> Buffer<T> {
    /// The elements that a mask picks; see [`DynBuffer::select`].
    pub fn select(&self, mask: &Buffer<u8>) -> Result<Self> {
        DynBuffer::select(self, mask)?.typed()
    }

    /// Those elements and then the others; see [`DynBuffer::partition`].
    pub fn partition(&self, mask: &Buffer<u8>) -> Result<(Self, usize)> {
        let (output, count) = DynBuffer::partition(self, mask)?;
        Ok((output.typed()?, count))
    }

    /// [`Self::partition`] into another buffer, with no wait. The count stays on the device.
    pub fn partition_into(&self, mask: &Buffer<u8>, output: &mut Self) -> Result<Buffer<u64>> {
        DynBuffer::partition_into(self, mask, &mut output.clone().into_dyn())
    }

    /// The element at each index; see [`DynBuffer::gather`].
    pub fn gather<I: Number>(&self, indices: &Buffer<I>) -> Result<Self> {
        DynBuffer::gather(self, indices)?.typed()
    }
}
