//! Folds along an axis of a matrix, in passes: each cuts the axis into chunks and leaves a matrix
//! of partial results for the next, until one chunk is left.
//!
//! The numbers marked as *order* decide how floats round, so they are part of the promise of equal
//! bits. They may depend on the shape and the element types, and on nothing else.

use std::hash::Hash;
use std::ops::Range;

use super::monoid::Monoid;
use crate::array::element::link_element;
use crate::array::expr::{Lanes, Plan};
use crate::array::schedule::{index_type, is_processor};
use crate::{Args, Device, DynBuffer, Grid, Kernel, Program, Result, args, overwrite};

/// Order: the invocations that share a row, at most, and the packets that each takes from a chunk.
const LARGEST_TEAM: usize = 32;
const ROW_ROUNDS: usize = 32;
/// Order: from this length, one row is cut into whole packets and a rest.
const LEAST_SPLIT: usize = 1 << 16;
/// Order: the invocations that share a tile of columns, and the columns that each takes, at most.
const TILE_SIZE: usize = 256;
const WIDEST_COLUMN_PACKET: usize = 4;

/// What every pass declares.
const COMMON: &str = "struct Folding { count: u64, identity: u64 }
@group(0) @binding(0) var<uniform> folding: Folding;
@group(0) @binding(1) var<storage, read_write> results: array<Delivered>;";

const FROM_ELEMENTS: &str =
    "fn partial_of(value: Value, position: u64) -> Partial { return lift(value, position); }";

/// Stands in for a plan's WGSL.
const FROM_PARTIALS: &str = "const WIDTH = 1u;
alias Fetched = Partial;
@group(1) @binding(0) var<storage> earlier: array<Partial>;
fn fetch(packet: Index) -> Partial { return earlier[packet]; }
fn values(fetched: Partial) -> array<Partial, 1> { return array(fetched); }
fn partial_of(partial: Partial, position: u64) -> Partial { return partial; }";

const TO_PARTIALS: &str = "alias Delivered = Partial;
fn deliver(index: Index, partial: Partial) { results[index] = partial; }";

const TO_RESULTS: &str = "alias Delivered = result_Stored;
fn deliver(index: Index, partial: Partial) {
    results[index] = result_Value(finished(partial, folding.count));
}";

const EXCHANGE_IN_SUBGROUP: &str = "
fn exchange(own: Partial, thread: u32, distance: u32) -> Partial {
    return subgroupShuffleXor(own, distance);
}";

const EXCHANGE_IN_MEMORY: &str = "var<workgroup> exchanged: array<Partial, GROUP_SIZE>;
fn exchange(own: Partial, thread: u32, distance: u32) -> Partial {
    exchanged[thread] = own;
    workgroupBarrier();
    let other = exchanged[thread ^ distance];
    workgroupBarrier();
    return other;
}";

/// Folds a row-major matrix along an axis.
pub(super) fn fold(
    plan: &Plan,
    monoid: &Monoid,
    mut shape: [usize; 2],
    axis: usize,
    results: &mut DynBuffer,
) -> Result<()> {
    if results.is_empty() {
        return Ok(());
    }
    let (count, mut earlier) = (shape[axis], None);
    loop {
        let pass = Pass { plan, earlier: earlier.as_ref(), monoid, shape, count, results };
        let (chunks, partials) = if axis == 0 { pass.columns() } else { pass.rows() }?;
        if chunks == 1 {
            return Ok(());
        }
        (shape[axis], earlier) = (chunks, Some(partials));
    }
}

struct Pass<'a, 'e> {
    plan: &'a Plan<'e>,
    /// What is read, if not the plan's elements.
    earlier: Option<&'a DynBuffer>,
    monoid: &'a Monoid,
    shape: [usize; 2],
    count: usize,
    results: &'a DynBuffer,
}

/// The largest power of two that is at most `n`, or 1.
fn power_of_two_below(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

impl Pass<'_, '_> {
    fn device(&self) -> &Device {
        self.results.device()
    }

    /// Order: the elements that an invocation takes at a time, where that need not divide a row.
    fn widest(&self) -> usize {
        if self.earlier.is_some() { 1 } else { self.plan.packet_width(None) }
    }

    /// Order: the same where it must.
    fn dividing(&self, widest: usize) -> usize {
        1 << (self.shape[1] | widest).trailing_zeros()
    }

    /// Each chunk's results: the final ones, if there is one chunk.
    fn destination(&self, chunks: usize) -> Result<DynBuffer> {
        let (scalar, scalars) = self.monoid.partial;
        match chunks {
            1 => Ok(self.results.clone()),
            _ => self.device().zeros_dyn(scalar, self.results.len() * chunks * scalars),
        }
    }

    /// How many packets to load before using any. It does not affect the order.
    fn unroll(&self, lanes: Lanes, most: usize) -> usize {
        let enough = if lanes.width == self.widest() && lanes.width > 1 { 4 } else { 16 };
        if is_processor(self.device()) { 1 } else { enough.min(most.next_power_of_two()) }
    }

    fn kernel(
        &self,
        key: impl Hash,
        lanes: Lanes,
        chunks: usize,
        body: impl FnOnce() -> Program,
    ) -> Result<Kernel> {
        let Self { plan, monoid, earlier, .. } = self;
        let (is_last, code) = (chunks == 1, earlier.is_none().then_some(&plan.code));
        let index = index_type((self.shape[0] * self.shape[1]).max(self.results.len()));
        self.device().kernel_for((key, code, monoid, lanes, is_last, index), || {
            let program = monoid.link(body(), self.device().capabilities());
            let (program, source) = match code {
                Some(_) => (plan.link(program, lanes, false), FROM_ELEMENTS),
                None => (link_element(program, "", monoid.operand), FROM_PARTIALS),
            };
            let glue = [COMMON, source, if is_last { TO_RESULTS } else { TO_PARTIALS }].join("\n");
            link_element(program, "result_", monoid.stored_result())
                .link("<fold>", glue)
                .define("Index", index)
        })
    }

    fn launch(
        &self,
        kernel: &Kernel,
        grid: Grid,
        segment: (Range<usize>, Lanes),
        mut results: DynBuffer,
        shape: &Args,
    ) -> Result<()> {
        let mut args = smallvec::SmallVec::<[_; 8]>::from_slice(args! {
            folding.count: self.count,
            folding.identity: self.monoid.identity.0,
            results: overwrite(&mut results),
        });
        args.extend_from_slice(shape);
        let Some(earlier) = self.earlier else {
            return self.plan.launch(kernel, grid, segment, &args);
        };
        args.push(("earlier", earlier.into()));
        kernel.launch(grid, &args)
    }

    /// Gives the chunks in a row, and their results.
    fn rows(&self) -> Result<(usize, DynBuffer)> {
        let [rows, columns] = self.shape;
        // Where the order is free, the CPU takes long runs of neighbouring scalars.
        let is_scalar = is_processor(self.device()) && self.monoid.is_order_free();
        let (widest, rounds) =
            if is_scalar { (1, 16 * ROW_ROUNDS) } else { (self.widest(), ROW_ROUNDS) };
        let width =
            if rows == 1 && columns >= LEAST_SPLIT { widest } else { self.dividing(widest) };
        let lanes = Lanes { width, aligned: self.plan.is_aligned(width, None) };
        let (packets, rest) = (columns / width, columns % width);
        let team = power_of_two_below(packets / 2).min(LARGEST_TEAM);
        let body_chunks = packets.div_ceil(team * rounds).max(1);
        let chunks = body_chunks + usize::from(rest > 0);
        let results = self.destination(chunks)?;

        let run = |range: Range<usize>, lanes: Lanes, chunks_per_row: usize, results| {
            let packets_per_row = range.len() / rows / lanes.width;
            let unroll = self.unroll(lanes, packets_per_row.div_ceil(team));
            let is_one_team = is_processor(self.device()) && team == LARGEST_TEAM;
            let (group_size, is_chunked) =
                (if is_one_team { team } else { 256 }, chunks_per_row > 1);
            let key = ("rows", group_size, team, rounds, unroll, is_chunked);
            let kernel = self.kernel(key, lanes, chunks, || {
                let subgroups = self.device().capabilities().subgroups;
                Program::new("rows.wgsl", include_str!("rows.wgsl"))
                    .link(
                        "<exchange>",
                        if subgroups { EXCHANGE_IN_SUBGROUP } else { EXCHANGE_IN_MEMORY },
                    )
                    .define("GROUP_SIZE", group_size)
                    .define("TEAM_SIZE", team)
                    .define("CHUNK_PACKETS", team * rounds)
                    .define("IS_CHUNKED", is_chunked)
                    .define("UNROLL", unroll)
            })?;
            let teams = rows * chunks_per_row;
            let shape = args! {
                shape.teams: teams,
                shape.packets_per_row: packets_per_row,
                shape.chunks_per_row: chunks_per_row,
                shape.start: range.start,
            };
            let grid = Grid::groups(teams.div_ceil(group_size / team));
            self.launch(&kernel, grid, (range, lanes), results, shape)
        };
        run(0..rows * columns - rest, lanes, body_chunks, results.clone())?;
        if rest > 0 {
            let last = results.view(body_chunks * self.monoid.partial.1..)?;
            run(columns - rest..columns, Lanes::SINGLE, 1, last)?;
        }
        Ok((chunks, results))
    }

    /// Gives the chunks in a column, and their results.
    fn columns(&self) -> Result<(usize, DynBuffer)> {
        let [rows, columns] = self.shape;
        let across = |packets: usize, most: usize| match packets {
            ..32 => packets.min(most),
            _ => packets.next_power_of_two().min(most),
        };
        // Order: the rows of a tile, and the rows of a chunk.
        let width = self.dividing(self.widest().min(WIDEST_COLUMN_PACKET));
        let most_across = TILE_SIZE / power_of_two_below(rows / 8).min(8);
        let down = power_of_two_below((TILE_SIZE / across(columns / width, most_across)).min(rows));
        let rounds = power_of_two_below((rows * columns / width) >> 18).clamp(16, 64);
        let chunks = rows.div_ceil(down * rounds).max(1);

        // Each column has its own partial result, so any width gives that order.
        let packs = !is_processor(self.device()) && self.plan.is_aligned(width, None);
        let lanes = if packs { Lanes { width, aligned: true } } else { Lanes::SINGLE };
        let packets = columns / lanes.width;
        let (across, unroll) =
            (across(packets, TILE_SIZE / down), self.unroll(lanes, rows.div_ceil(down)));
        let kernel = self.kernel(("columns", across, down, unroll), lanes, chunks, || {
            Program::new("columns.wgsl", include_str!("columns.wgsl"))
                .define("ACROSS", across)
                .define("DOWN", down)
                .define("UNROLL", unroll)
        })?;
        let (results, grid) =
            (self.destination(chunks)?, Grid::groups([packets.div_ceil(across), chunks]));
        let shape = args! { shape.rows: rows, shape.packets_per_row: packets, shape.chunk_rows: down * rounds };
        self.launch(&kernel, grid, (0..rows * columns, lanes), results.clone(), shape)?;
        Ok((chunks, results))
    }
}
