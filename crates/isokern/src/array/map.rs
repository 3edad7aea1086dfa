//! Evaluating an expression into a buffer.

use std::ops::Range;

use smallvec::SmallVec;

use super::DynExpr;
use super::element::stored_type;
use super::expr::{Lanes, Plan};
use super::schedule::{PACKET_BYTES, index_type, is_processor};
use crate::{Arg, DynBuffer, Grid, Program, Result, args, overwrite};

const GROUP_SIZE: usize = 256;

/// Below this, a second launch for the elements after the last packet costs more than packets save.
const LEAST_SPLIT: usize = 1 << 21;

impl DynExpr {
    /// Queues the computation, into a new buffer. That holds a `bool` as a `u8`.
    pub fn eval(&self) -> Result<DynBuffer> {
        let plan = Plan::new(self, &[])?;
        let (device, len) = plan.extent()?;
        // With whole words, the first launch can bind all of it, and so it needs no zeroing.
        let padded = device.zeros_dyn(stored_type(self.scalar()), len.next_multiple_of(4))?;
        write(&plan, len, &padded, false)?;
        padded.view(..len)
    }

    /// Queues the computation, into a buffer that the expression may read too.
    pub fn eval_into(&self, output: &mut DynBuffer) -> Result<()> {
        eval_into(Plan::new(self, &[])?, output)
    }
}

pub(super) fn eval_into(mut plan: Plan, output: &DynBuffer) -> Result<()> {
    let in_place = plan.aim_at(output)?;
    write(&plan, output.len(), output, in_place)
}

/// The launches that cover `len` elements in any order: packets if they can be used, then the rest.
pub(super) fn segments(
    plan: &Plan,
    len: usize,
    output: Option<&DynBuffer>,
) -> SmallVec<[(Range<usize>, Lanes); 2]> {
    let width = plan.packet_width(output);
    let is_scalar = output.or(plan.first().ok()).is_some_and(|array| is_processor(array.device()));
    let packs = !is_scalar && plan.is_aligned(width, output);
    let body = if packs && (len >= LEAST_SPLIT || len.is_multiple_of(width)) {
        len - len % width
    } else {
        0
    };
    let both = [(0..body, Lanes { width, aligned: true }), (body..len, Lanes::SINGLE)];
    both.into_iter().filter(|(range, _)| !range.is_empty()).collect()
}

/// Writes the first `len` elements of `output`. Any others are padding.
pub(super) fn write(plan: &Plan, len: usize, output: &DynBuffer, in_place: bool) -> Result<()> {
    let device = output.device();
    for (range, lanes) in segments(plan, len, Some(output)) {
        let packet_bytes = PACKET_BYTES / plan.packet_width(Some(output)) * lanes.width;
        let unroll = if is_processor(device) { 1 } else { (PACKET_BYTES / packet_bytes).min(8) };
        let index = index_type(len);
        let kernel = device.kernel_for((&plan.code, lanes, index, unroll), || {
            let program = Program::new("map.wgsl", include_str!("map.wgsl"))
                .define("Index", index)
                .define("GROUP_SIZE", GROUP_SIZE)
                .define("UNROLL", unroll);
            plan.link(program, lanes, true)
        })?;
        let mut view = lanes.view(output, range.start..output.len())?;
        let output = if in_place { Arg::from(&mut view) } else { overwrite(&mut view) };
        let packet_count = range.len() / lanes.width;
        let grid = Grid::groups(packet_count.div_ceil(GROUP_SIZE * unroll));
        plan.launch(
            &kernel,
            grid,
            (range, lanes),
            args! { output: output, packet_count: packet_count },
        )?;
    }
    Ok(())
}
