//! The exact sum of an `f32` expression, on a GPU by `exact.wgsl` and on the CPU by [`ExactSum`].

use rayon::prelude::*;

use super::{ExactSum, Reduction};
use crate::array::expr::{Lanes, Plan};
use crate::array::map;
use crate::array::schedule::{index_type, is_processor, striding_groups};
use crate::error::ensure;
use crate::{
    Arg, Buffer, Device, DynBuffer, Grid, Kernel, Math, Program, Result, Scalar, args, overwrite,
};

/// As in `digits.wgsl` and `bins.wgsl`.
const WORDS: usize = 20;
const TERMS: usize = 16;

/// Within the limits of `exact.wgsl`, with a workgroup to spare for the last few elements.
const MOST_GROUPS: usize = 8000;
const MOST_ELEMENTS: u64 = 1 << 36;

/// A workgroup takes no more than this while more can be had, since some drivers cut loops short.
const USUAL_MOST_PER_GROUP: usize = 1 << 20;

/// Enough to even out multiprocessors that get their memory at different speeds.
const GROUPS_PER_UNIT: usize = 24;

/// What a CPU thread evaluates and sums at a time, while it is in the cache.
const PIECE: usize = 1 << 16;

pub(super) fn to_host(plan: &Plan) -> Result<ExactSum> {
    let (device, len) = plan.extent()?;
    if len == 0 {
        return Ok(ExactSum::new());
    }
    if runs_on_host(device) {
        return on_processor(plan);
    }
    let mut words = [0; WORDS];
    device.read_back(&mut words, |words| accumulate(plan, words))?;
    Ok(ExactSum::from_digits(&words[..WORDS - 1], words[WORDS - 1] as u8, len as u64))
}

pub(super) fn on_device(plan: &Plan, reduction: &Reduction) -> Result<DynBuffer> {
    let (device, len) = plan.extent()?;
    let mut result = device.zeros::<f32>(1)?;
    if len == 0 || runs_on_host(device) {
        result.fill(reduction.finish_exact(&to_host(plan)?))?;
        return Ok(result.into_dyn());
    }
    let mut words = device.zeros(WORDS)?;
    accumulate(plan, &mut words)?;
    let round = device.kernel_for((), || {
        digits()
            .link("round.wgsl", include_str!("round.wgsl"))
            .link("result.wgsl", include_str!("result.wgsl"))
    })?;
    let divisor = if matches!(reduction, Reduction::Mean) { len } else { 1 };
    let mut bits = result.cast::<u32>()?;
    round.launch(
        Grid::groups(1),
        args! { sum: &words, result: overwrite(&mut bits), divisor: divisor },
    )?;
    Ok(result.into_dyn())
}

/// A recording holds only kernels.
fn runs_on_host(device: &Device) -> bool {
    is_processor(device) && !device.is_recording()
}

fn on_processor(plan: &Plan) -> Result<ExactSum> {
    let (device, len) = plan.extent()?;
    // Each piece is borrowed alone: a thread that waits for others must hold no buffer.
    let sum_piece = |piece: usize| {
        let range = piece * PIECE..len.min((piece + 1) * PIECE);
        let terms = match plan.as_buffer() {
            Some(buffer) => buffer.view(range)?,
            None => {
                let terms = device.zeros_dyn(Scalar::F32, range.len())?;
                map::write(&plan.part(range)?, terms.len(), &terms, false)?;
                terms
            }
        };
        let terms = terms.typed::<f32>()?;
        let lent = terms.with_host(|terms| ExactSum::from(terms))?;
        lent.map_or_else(|| Ok(ExactSum::from(&terms.to_vec()?[..])), Ok)
    };
    let pieces = (0..len.div_ceil(PIECE)).into_par_iter().with_min_len(2);
    pieces.map(sum_piece).try_reduce(ExactSum::new, |a, b| Ok(a + b))
}

fn digits() -> Program {
    Program::new("digits.wgsl", include_str!("digits.wgsl"))
}

/// The invocations of a workgroup, as many as workgroup memory has bins for.
fn group_size(device: &Device) -> usize {
    let room = device.capabilities().max_workgroup_bytes as usize / size_of::<[i64; 17]>();
    (1 << room.ilog2()).min(256)
}

fn kernel(plan: &Plan, entry: &str, lanes: Lanes) -> Result<Kernel> {
    let (device, len) = plan.extent()?;
    let (index, can) = (index_type(len), device.capabilities());
    device.kernel_for((&plan.code, entry, lanes, index), || {
        // A subgroup whose lanes took different ways would pay for both.
        let vote = if can.subgroups { "subgroupAll(own)" } else { "own" };
        let program = digits()
            .link("bins.wgsl", include_str!("bins.wgsl"))
            .link("exact.wgsl", include_str!("exact.wgsl"))
            .link("<vote>", format!("fn all_agree(own: bool) -> bool {{ return {vote}; }}"))
            .entry(entry)
            .define("Index", index)
            .define("GROUP_SIZE", group_size(device))
            .define("ROUNDS_AS_WRITTEN", can.exact && plan.code.math == Math::Exact);
        plan.link(program, lanes, false)
    })
}

/// Queues the writing of each word of the sum of at least one element.
fn accumulate(plan: &Plan, words: &mut Buffer<i32>) -> Result<()> {
    let (device, len) = plan.extent()?;
    ensure!(
        len as u64 <= MOST_ELEMENTS,
        "a sum takes {MOST_ELEMENTS} elements, not {len}; merge parts"
    );
    let segments = map::segments(plan, len, None);
    let groups_for = |len: usize| {
        let tiles = len.div_ceil(group_size(device) * TERMS);
        striding_groups(device, tiles, GROUPS_PER_UNIT)
            .max(len / USUAL_MOST_PER_GROUP)
            .min(MOST_GROUPS)
    };
    let arrivals: usize = segments.iter().map(|(range, _)| groups_for(range.len())).sum();
    let entry = match arrivals {
        1 => "sum_alone",
        _ if device.capabilities().storage_atomics.contains(&Scalar::I64) => "sum_together",
        _ => "sum_apart",
    };
    let (name, mut totals) = match entry {
        "sum_apart" => ("totals", device.counters::<i32>(WORDS)?.into_dyn()),
        _ => ("counted", device.counters::<i64>(WORDS)?.into_dyn()),
    };
    let shared = [("sum", overwrite(words)), (name, Arg::from(&mut totals))];
    let launches = || {
        for (range, lanes) in segments {
            let groups = groups_for(range.len());
            let [packets, grid, arrivals] = *args! {
                summing.packets: range.len() / lanes.width,
                summing.groups: groups,
                summing.arrivals: arrivals,
            };
            let args = [packets, grid, arrivals, shared[0], shared[1]];
            plan.launch(&kernel(plan, entry, lanes)?, Grid::groups(groups), (range, lanes), &args)?;
        }
        if entry == "sum_apart" {
            kernel(plan, "collect_sum", Lanes::SINGLE)?.launch(Grid::groups(1), &shared)?;
        }
        Ok(())
    };
    // Whoever gets these counters next relies on their being zero.
    launches().or_else(|error| totals.zero().and(Err(error)))
}
