//! Running sums.

use super::element::{ensure_paired, link_element, number_type, running_type};
use super::schedule::{index_type, is_processor};
use super::{Number, WorkgroupScan};
use crate::error::ensure;
use crate::{Buffer, Device, DynBuffer, Grid, Program, Result, args, overwrite};

const THREADS: usize = 256;
/// A tile waits long for those before it, so it is large. Its size is part of the order of a float sum.
const TILE_BYTES: usize = 52 << 10;
/// The children of a node of the tree of sums.
const FAN: usize = 32;

/// Whether an element counts towards its own running sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    /// It does, so the last result is the total.
    Inclusive,
    /// It does not, so the first result is zero.
    Exclusive,
}

/// Workgroup memory holds a waiting tile with fewer registers, so that a GPU has more in flight.
const KEEP_SHARED: &str = "var<workgroup> waiting: array<array<SUM_Value, THREADS>, ITEMS>;
fn keep(k: u32, thread: u32, value: SUM_Value) { waiting[k][thread] = value; }
fn kept(k: u32, thread: u32) -> SUM_Value { return waiting[k][thread]; }";

const KEEP_PRIVATE: &str = "var<private> waiting: Line;
fn keep(k: u32, thread: u32, value: SUM_Value) { waiting[k] = value; }
fn kept(k: u32, thread: u32) -> SUM_Value { return waiting[k]; }";

fn link_tile(program: Program, device: &Device) -> Program {
    let can = device.capabilities();
    if !can.subgroups {
        return program.link("scan/direct.wgsl", include_str!("direct.wgsl"));
    }
    let shares = !is_processor(device) && can.max_workgroup_bytes as usize > TILE_BYTES + 1024;
    program
        .link("scan/lanes.wgsl", include_str!("lanes.wgsl"))
        .link("scan/keep.wgsl", if shares { KEEP_SHARED } else { KEEP_PRIVATE })
        .define("IS_PROCESSOR", is_processor(device))
}

impl DynBuffer {
    /// The running sums, in a new buffer of the same type. Integers wrap. Floats add in an order
    /// that depends on their positions alone, `f16` and `bf16` as `f32`.
    pub fn scan(&self, kind: Scan) -> Result<Self> {
        let mut output = self.device().zeros_dyn(number_type(self)?, self.len())?;
        self.scan_into(kind, &mut output)?;
        Ok(output)
    }

    /// [`Self::scan`] into another buffer.
    pub fn scan_into(&self, kind: Scan, output: &mut Self) -> Result<()> {
        let (scalar, device, count) = (number_type(self)?, self.device(), self.len());
        ensure_paired(self, output)?;
        ensure!(number_type(output)? == scalar, "{output:?} cannot hold the sums of {self:?}");
        let sum = running_type(scalar);
        let pieces = (8 * sum.size() as usize).div_ceil(22);
        let items = TILE_BYTES / THREADS / sum.size() as usize;
        let (tiles, index) = (count.div_ceil(THREADS * items), index_type(count));
        let kernel = |entry: &'static str| {
            device.kernel_for((entry, scalar, index, kind), || {
                let program = Program::new("scan.wgsl", include_str!("scan.wgsl"))
                    .entry(entry)
                    .define("Index", index)
                    .define("ITEMS", format!("{items}u"))
                    .define("EXCLUSIVE", kind == Scan::Exclusive);
                let program = link_tile(program, device);
                let program = link_element(link_element(program, "", scalar), "SUM_", sum);
                WorkgroupScan::sum("sum", sum, THREADS as u32).link(program, device.capabilities())
            })
        };
        let mut nodes = device.zeros::<u32>(1 + pieces * (tiles + tiles / (FAN - 1) + 8))?;
        let mut launch = |entry, groups: usize, level: u32| {
            let args = args! {
                input: self, output: overwrite(&mut *output), nodes: &mut nodes,
                count: count, tile_count: tiles, closing_level: level,
            };
            kernel(entry)?.launch(Grid::groups(groups), args)
        };
        if device.capabilities().forward_progress || tiles <= 1 {
            return launch("scan", tiles, 0);
        }
        launch("sum_tiles", tiles, 0)?;
        (1..=tiles.ilog(FAN))
            .try_for_each(|level| launch("sum_nodes", tiles / FAN.pow(level), level))?;
        launch("scan_tiles", tiles, 0)
    }
}

impl<T: Number> Buffer<T> {
    /// The running sums; see [`DynBuffer::scan`].
    pub fn scan(&self, kind: Scan) -> Result<Self> {
        DynBuffer::scan(self, kind)?.typed()
    }

    /// [`Self::scan`] into another buffer.
    pub fn scan_into(&self, kind: Scan, output: &mut Self) -> Result<()> {
        DynBuffer::scan_into(self, kind, &mut output.clone().into_dyn())
    }
}
