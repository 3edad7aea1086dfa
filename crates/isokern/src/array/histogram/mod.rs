//! Counts and exact sums by bin.

use super::element::{ensure_paired, link_element, number_type};
use super::schedule::{index_type, packets, striding_groups};
use crate::error::ensure;
use crate::{Buffer, Device, DynBuffer, Grid, Program, Result, Scalar, args, overwrite};

/// The most bins of a histogram.
const MOST_BINS: usize = 1 << 27;
/// More workgroup memory than this leaves too few workgroups on a multiprocessor.
const MOST_SHARED_BYTES: u32 = 96 << 10;
/// What copies of the counts may fill, to keep lanes from meeting in one bank.
const COPIED_WORDS: usize = 8192;
/// One bin of weights in storage, and in workgroup memory; see `weights.wgsl`.
const BIN_WORDS: usize = 21;
const SLOT_WORDS: usize = 31;
/// Two rounds of the seven that fit with 256 bins of weights. Each more must merge its bins.
const GROUPS_PER_UNIT: usize = 14;
/// The most elements for a workgroup, so that its tallies and its loops stay short.
const LONGEST_SHARE: usize = 1 << 20;

fn check_bins(elements: &DynBuffer, bins: usize) -> Result<Scalar> {
    let scalar = number_type(elements)?;
    ensure!(!scalar.is_float(), "bin numbers are integers, and {elements:?} holds floats");
    ensure!(bins <= MOST_BINS, "{bins} bins are too many; the limit is {MOST_BINS}");
    Ok(scalar)
}

/// How many bins of this many words a workgroup keeps for itself: all, rounded up so that few
/// kernels are needed, or none.
fn slots(device: &Device, bins: usize, words: usize) -> usize {
    let room =
        device.capabilities().max_workgroup_bytes.min(MOST_SHARED_BYTES) as usize / 4 / words;
    if bins <= room { bins.next_power_of_two().min(room) } else { 0 }
}

/// A workgroup must have enough elements to repay clearing and merging its `words`.
fn groups(device: &Device, count: usize, words: usize, per_unit: usize) -> Grid {
    let busy = striding_groups(device, count.div_ceil(words.max(2048)), per_unit);
    Grid::groups(busy.max(count.div_ceil(LONGEST_SHARE)))
}

impl DynBuffer {
    /// How often each integer from 0 up to `bins` occurs. Other integers are left out.
    pub fn histogram(&self, bins: usize) -> Result<Buffer<u64>> {
        let (scalar, device, count) = (check_bins(self, bins)?, self.device(), self.len());
        // Bits from here on are negative numbers, or cannot occur.
        let limit =
            (1u128 << (8 * scalar.size() - u32::from(scalar.is_signed()))).min(MOST_BINS as u128);
        let (slots, index) = (slots(device, bins.min(limit as usize).max(1), 1), index_type(count));
        let can = device.capabilities();
        let room = COPIED_WORDS.min(can.max_workgroup_bytes as usize / 4);
        let copies = room.checked_div(slots).map_or(0, |copies| copies.clamp(1, 32));
        let kernel = device.kernel_for((scalar, index, slots), || {
            let program = Program::new("histogram/counts.wgsl", include_str!("counts.wgsl"))
                .define("Index", index)
                .define("THREADS", format!("{}u", can.max_workgroup_invocations.min(512)))
                .define("LIMIT", format!("{limit}u"))
                .define("SLOTS", format!("{slots}u"))
                .define("COPIES", format!("{copies}u"));
            link_element(program, "", scalar)
        })?;
        let (totals, (head, packets)) = (device.zeros::<u64>(bins)?, packets(self)?);
        let mut words = totals.cast::<u32>()?;
        let args = args! {
            elements: self, packets: &packets, totals: &mut words, count: count, head: head, bin_count: bins,
        };
        kernel.launch(groups(device, count, 4 * slots * copies, GROUPS_PER_UNIT), args)?;
        Ok(totals)
    }

    /// For each integer from 0 up to `bins`, the sum of the `f32`, `f16` or `bf16` weights that are
    /// paired with it. Each sum is exact, and rounded once.
    pub fn weighted_histogram(&self, weights: &Self, bins: usize) -> Result<Buffer<f32>> {
        let (scalar, weight) = (check_bins(self, bins)?, number_type(weights)?);
        ensure_paired(self, weights)?;
        ensure!(
            weight.is_float() && weight != Scalar::F64,
            "weights are f32, f16 or bf16, not {weight}"
        );
        let (device, count) = (self.device(), self.len());
        let (slots, index) = (slots(device, bins.max(1), SLOT_WORDS), index_type(count));
        let kernel = |entry: &'static str, scalar, weight, index: Scalar, slots: usize| {
            device.kernel_for((entry, scalar, weight, index, slots), || {
                let program = Program::new("histogram/weights.wgsl", include_str!("weights.wgsl"))
                    .link("digits.wgsl", include_str!("../reduce/digits.wgsl"))
                    .link("round.wgsl", include_str!("../reduce/round.wgsl"))
                    .entry(entry)
                    .define("Index", index)
                    .define("SLOTS", format!("{slots}u"));
                link_element(link_element(program, "", scalar), "WEIGHT_", weight)
            })
        };
        let (mut totals, sums) =
            (device.zeros::<u32>(bins * BIN_WORDS)?, device.zeros::<f32>(bins)?);
        let args = args! { bins: self, weights: weights, totals: &mut totals, count: count, bin_count: bins };
        let grid = groups(device, count, slots * SLOT_WORDS, GROUPS_PER_UNIT);
        kernel("sum_weights", scalar, weight, index, slots)?.launch(grid, args)?;
        let mut bits = sums.cast::<u32>()?;
        let args = args! { totals: &mut totals, sums: overwrite(&mut bits), bin_count: bins };
        kernel("round_bins", Scalar::U32, Scalar::F32, Scalar::U32, 0)?
            .launch(Grid::threads(bins), args)?;
        Ok(sums)
    }
}
