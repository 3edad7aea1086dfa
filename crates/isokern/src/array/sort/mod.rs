//! Stable sorting of keys, alone or with values.

mod host;

use super::element::{as_bits, ensure_paired, link_element, number_type};
use super::schedule::{index_type, is_processor};
use super::{Number, Scan, WorkgroupScan};
use crate::error::ensure;
use crate::{Buffer, Device, DynBuffer, Grid, Program, Result, Scalar, args, overwrite};

const THREADS: usize = 256;
const DIGITS: usize = 256;
/// A larger tile writes longer runs. Past this, an invocation's keys crowd its registers.
const MOST_TILE_BYTES: usize = 32 << 10;

const SUBGROUP_LANES: &str = "
fn order_lanes() { subgroupBarrier(); }
fn lanes_alike(digit: u32, thread: u32) -> u32 { return subgroupMatch(digit); }";

/// What the workgroup's memory has room for beside its counts, and its masks if it needs those.
fn tile_bytes(device: &Device) -> usize {
    let (can, table) = (device.capabilities(), size_of::<[[u32; DIGITS]; THREADS / 32]>());
    let others = (4 << 10) + if can.subgroups { table } else { 2 * table };
    let room = (can.max_workgroup_bytes as usize).saturating_sub(others).max(8 * THREADS);
    (1 << room.ilog2()).min(MOST_TILE_BYTES)
}

fn sort(keys: &DynBuffer, values: Option<&DynBuffer>) -> Result<()> {
    let (scalar, device, count) = (number_type(keys)?, keys.device(), keys.len());
    let (key_bits, mut keys) = as_bits(keys)?;
    let (value_bits, mut values) = match values {
        Some(values) => as_bits(values)?,
        None => (key_bits, device.zeros_dyn(key_bits, 0)?),
    };
    let has_values = !values.is_empty();
    if count < 2 || (is_processor(device) && host::sort(scalar, &keys, &values)?) {
        return Ok(());
    }
    let moved = if key_bits.size().max(value_bits.size()) == 8 { Scalar::U64 } else { Scalar::U32 };
    let (items, index) = (tile_bytes(device) / THREADS / moved.size() as usize, index_type(count));
    let kernel = |entry: &'static str| {
        device.kernel_for((entry, scalar, value_bits, has_values, index), || {
            let subgroups = device.capabilities().subgroups;
            let program = Program::new("sort.wgsl", include_str!("sort.wgsl"))
                .link("sort/tile.wgsl", include_str!("tile.wgsl"))
                .link(
                    "sort/lanes.wgsl",
                    if subgroups { SUBGROUP_LANES } else { include_str!("lanes.wgsl") },
                )
                .entry(entry)
                .define("Index", index)
                .define("Moved", moved)
                .define("ITEMS", format!("{items}u"))
                .define("HAS_VALUES", has_values);
            let elements = [("", scalar), ("KEY_", key_bits), ("VALUE_", value_bits)];
            let program = elements
                .into_iter()
                .fold(program, |p, (prefix, scalar)| link_element(p, prefix, scalar));
            WorkgroupScan::sum("sum", Scalar::U32, THREADS as u32)
                .link(program, device.capabilities())
        })
    };
    if count <= THREADS * items {
        let args =
            args! { keys: &mut keys, values: &mut values, count: count, shift: 8 * scalar.size() };
        return kernel("sort_alone")?.launch(Grid::groups(1), args);
    }
    let (count_digits, scatter) = (kernel("count_digits")?, kernel("scatter")?);
    let groups = count.div_ceil(THREADS * items);
    let (mut spare_keys, mut spare_values) =
        (device.zeros_dyn(key_bits, count)?, device.zeros_dyn(value_bits, values.len())?);
    let (mut counts, mut starts) =
        (device.zeros_dyn(index, DIGITS * groups)?, device.zeros_dyn(index, DIGITS * groups)?);
    for shift in (0..8 * scalar.size()).step_by(8) {
        let args = args! { keys: &mut keys, count: count, shift: shift, digit_counts: overwrite(&mut counts) };
        count_digits.launch(Grid::groups(groups), args)?;
        counts.scan_into(Scan::Exclusive, &mut starts)?;
        let args = args! {
            keys: &mut keys, values: &mut values, count: count, shift: shift, digit_starts: &starts,
            sorted_keys: overwrite(&mut spare_keys), sorted_values: overwrite(&mut spare_values),
        };
        scatter.launch(Grid::groups(groups), args)?;
        std::mem::swap(&mut keys, &mut spare_keys);
        std::mem::swap(&mut values, &mut spare_values);
    }
    if scalar.size() % 2 == 1 {
        spare_keys.copy_from(&keys)?;
        spare_values.copy_from(&values)?;
    }
    Ok(())
}

impl DynBuffer {
    /// Sorts the elements, least first. -0 comes before +0, and NaNs come last, in their order.
    pub fn sort(&mut self) -> Result<()> {
        sort(self, None)
    }

    /// Sorts these keys, and moves `values` the same way. Equal keys keep their order.
    pub fn sort_pairs(&mut self, values: &mut Self) -> Result<()> {
        ensure_paired(self, values)?;
        ensure!(!self.overlaps(values), "the keys and the values overlap");
        sort(self, Some(values))
    }
}

impl<T: Number> Buffer<T> {
    /// Sorts the elements; see [`DynBuffer::sort`].
    pub fn sort(&mut self) -> Result<()> {
        sort(self, None)
    }

    /// Sorts these keys, and moves `values` the same way. Equal keys keep their order.
    pub fn sort_pairs<V: Number>(&mut self, values: &mut Buffer<V>) -> Result<()> {
        self.clone().into_dyn().sort_pairs(&mut values.clone().into_dyn())
    }
}
