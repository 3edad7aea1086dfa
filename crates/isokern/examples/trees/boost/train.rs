//! Grows trees on a device, best leaf first. The host only chooses among the candidate splits.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use isokern::array::WorkgroupScan;
use isokern::{Buffer, Device, Element, Grid, Kernel, Program, Result, Scalar, args, overwrite};

use super::data::Data;
use super::model::{Model, Split, Tree};
use super::{BINS, FEATURES, L2, LEARNING_RATE, LEAST_HESSIAN, MOST_ROWS};

/// The words of a histogram.
const HISTOGRAM: usize = 2 * BINS * FEATURES;
/// The most rows from which the bins' edges are taken.
const SAMPLE: usize = 1 << 14;
/// The rows that a workgroup counts at a time.
const PASS: usize = 512;

/// The best cut of one leaf along one feature.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Candidate {
    gain: f32,
    bin: u32,
    first_count: u32,
}

impl Element for Candidate {}

/// The rows of a leaf, and two places of the same size for its descendants to take turns in.
struct Rows {
    numbers: Buffer<u32>,
    room: [Buffer<u32>; 2],
}

impl Rows {
    fn view(&self, range: Range<usize>) -> Result<Self> {
        let [numbers, next, other] =
            [&self.numbers, &self.room[0], &self.room[1]].map(|whole| whole.view(range.clone()));
        Ok(Self { numbers: numbers?, room: [next?, other?] })
    }
}

struct Leaf {
    rows: Rows,
    histogram: Buffer<i32>,
    feature: usize,
    best: Candidate,
}

/// The data on a device, and its scores under the trees so far.
pub struct Trainer {
    device: Device,
    differentiate: Kernel,
    divide: Kernel,
    count: Kernel,
    search: Kernel,
    edges: Vec<[f32; BINS]>,
    table: Buffer<u32>,
    labels: Buffer<u8>,
    all_rows: Rows,
    stays: Buffer<u8>,
    scores: Buffer<f32>,
    packed: Buffer<i32>,
    counted: Buffer<i32>,
}

/// For each feature, the largest value of each bin: quantiles of the first rows.
pub fn edges(data: &Data) -> Vec<[f32; BINS]> {
    let quantiles = |feature: usize| {
        let mut sample: Vec<_> = data.rows.iter().take(SAMPLE).map(|row| row[feature]).collect();
        sample.sort_unstable_by(f32::total_cmp);
        std::array::from_fn(|bin| sample[((bin + 1) * sample.len()).div_ceil(BINS) - 1])
    };
    (0..FEATURES).map(quantiles).collect()
}

fn program(device: &Device) -> Program {
    let program = Program::new("trees.wgsl", include_str!("trees.wgsl"))
        .define("FEATURES", FEATURES)
        .define("BINS", BINS)
        .define("PASS", PASS)
        .define("L2", L2)
        .define("LEAST_HESSIAN", LEAST_HESSIAN);
    let sum = WorkgroupScan::sum("sum", Scalar::I32, BINS as u32);
    let (operator, identity) = ("max(a, b)", "0");
    let best = WorkgroupScan { name: "best", scalar: Scalar::F32, operator, identity, ..sum };
    best.link(sum.link(program, device.capabilities()), device.capabilities())
}

impl Trainer {
    /// Uploads the data, and puts each value in its bin.
    pub fn new(device: &Device, data: &Data) -> Result<Self> {
        let (len, program) = (data.rows.len(), program(device));
        assert!((1..=MOST_ROWS).contains(&len), "there must be 1 to {MOST_ROWS} rows");
        let kernel = |entry: &str| device.compile(&program.clone().entry(entry));
        let (edges, mut binned) = (edges(data), device.zeros::<u8>(len * FEATURES)?);
        let features = device.upload(data.rows.as_flattened())?;
        let bounds = device.upload(edges.as_flattened())?;
        let args = args! { features: &features, edges: &bounds, binned: overwrite(&mut binned) };
        kernel("bin_features")?.launch(Grid::threads(features.len()), args)?;
        Ok(Self {
            device: device.clone(),
            differentiate: kernel("differentiate")?,
            divide: kernel("divide")?,
            count: kernel("count")?,
            search: kernel("search")?,
            edges,
            table: binned.cast()?,
            labels: device.upload(&data.labels)?,
            all_rows: Rows {
                numbers: device.upload(&Vec::from_iter(0..len as u32))?,
                room: [device.zeros(len)?, device.zeros(len)?],
            },
            stays: device.zeros(len)?,
            scores: device.zeros(len)?,
            packed: device.zeros(len)?,
            counted: device.zeros(HISTOGRAM)?,
        })
    }

    /// Trains a new model of `trees` trees with up to `leaves` leaves each.
    pub fn train(&mut self, trees: usize, leaves: usize) -> Result<Model> {
        self.scores.zero()?;
        let grown = (0..trees).map(|_| self.boost(leaves)).collect::<Result<Vec<_>>>()?;
        let download =
            |(splits, values): (_, Buffer<f32>)| Ok(Tree { splits, values: values.to_vec()? });
        grown.into_iter().map(download).collect::<Result<_>>().map(Model)
    }

    /// The mean logistic loss of the last model on its training data.
    pub fn loss(&self) -> Result<f32> {
        let (score, label) = (self.scores.expr(), self.labels.expr().cast::<f32>());
        (((-score.abs()).exp() + 1.0).ln() + score.maximum(0.0) - &score * label).mean()
    }

    /// Adds one tree to the scores. Its leaves' values stay on the device.
    fn boost(&mut self, most_leaves: usize) -> Result<(Vec<Split>, Buffer<f32>)> {
        let (device, len) = (self.device.clone(), self.scores.len());
        let (mut gradients, mut hessians) = (device.zeros::<f32>(len)?, device.zeros::<f32>(len)?);
        let args = args! {
            scores: &self.scores, labels: &self.labels,
            gradients: overwrite(&mut gradients), hessians: overwrite(&mut hessians),
            packed: overwrite(&mut self.packed),
        };
        self.differentiate.launch(Grid::threads(len), args)?;

        let mut leaf_of_row = device.zeros::<u32>(len)?;
        let splits = self.grow(most_leaves, &mut leaf_of_row)?;

        // Exact sums of the unrounded derivatives.
        let gradients = leaf_of_row.weighted_histogram(&gradients, splits.len() + 1)?;
        let hessians = leaf_of_row.weighted_histogram(&hessians, splits.len() + 1)?;
        let values = (gradients.expr() / (hessians.expr() + L2) * -LEARNING_RATE).eval()?;
        (self.scores.expr() + &values.gather(&leaf_of_row)?).eval_into(&mut self.scores)?;
        Ok((splits, values))
    }

    fn grow(&mut self, most_leaves: usize, leaf_of_row: &mut Buffer<u32>) -> Result<Vec<Split>> {
        let (device, len) = (self.device.clone(), self.scores.len());
        let [root, _] = self.children(
            &self.all_rows.view(0..len)?,
            &device.upload(&[len as u64])?,
            &device.zeros(HISTOGRAM)?,
        )?;
        let (mut leaves, mut splits) = (vec![root], Vec::new());
        while leaves.len() < most_leaves {
            let index = first_highest(leaves.iter().map(|leaf| leaf.best.gain));
            let Leaf { rows: Rows { numbers: rows, room }, histogram, feature, best } =
                &leaves[index];
            if best.gain <= 0.0 {
                break;
            }
            let threshold = self.edges[*feature][best.bin as usize];
            splits.push(Split { leaf: index, feature: *feature, threshold });
            let mut stays = self.stays.view(..rows.len())?;
            let args = args! {
                table: &self.table, rows: rows, cut.feature: *feature, cut.bin: best.bin,
                cut.new_leaf: leaves.len(), stays: overwrite(&mut stays), leaves: &mut *leaf_of_row,
            };
            self.divide.launch(Grid::threads(rows.len()), args)?;
            if leaves.len() + 1 == most_leaves {
                break;
            }
            let mut parted =
                Rows { numbers: room[0].clone(), room: [room[1].clone(), room[0].clone()] };
            let first_count = rows.partition_into(&stays, &mut parted.numbers)?;
            let [first, second] = self.children(&parted, &first_count, histogram)?;
            leaves[index] = first;
            leaves.push(second);
        }
        Ok(splits)
    }

    /// The leaves of the first `first_count` rows and of the rest. This is a split's one wait.
    fn children(
        &mut self,
        parted: &Rows,
        first_count: &Buffer<u64>,
        parent: &Buffer<i32>,
    ) -> Result<[Leaf; 2]> {
        let rows = &parted.numbers;
        // Each workgroup merges a whole histogram, which costs a CPU more than a pass does.
        let capabilities = self.device.capabilities();
        let (passes, per_unit) = if capabilities.host_memory { (8, 1) } else { (1, 3) };
        let most_groups = per_unit * capabilities.compute_units as usize;
        let args = args! {
            half_rows: &self.table, rows: rows, first_count: first_count, derivatives: &self.packed,
            counted: &mut self.counted,
        };
        let groups = rows.len().div_ceil(2 * passes * PASS).min(most_groups);
        self.count.launch(Grid::groups(groups), args)?;

        let mut histograms = self.device.zeros::<i32>(2 * HISTOGRAM)?;
        let mut found = [[Candidate::zeroed(); FEATURES]; 2];
        self.device.read_back(found.as_flattened_mut(), |candidates| {
            let args = args! {
                rows: rows, first_count: first_count, counted: &mut self.counted, parent: parent,
                children: overwrite(&mut histograms), candidates: overwrite(candidates),
            };
            self.search.launch(Grid::groups(FEATURES), args)
        })?;
        let leaf = |child: usize, rows| -> Result<Leaf> {
            let feature = first_highest(found[child].iter().map(|candidate| candidate.gain));
            let histogram = histograms.view(child * HISTOGRAM..(child + 1) * HISTOGRAM)?;
            Ok(Leaf { rows, histogram, feature, best: found[child][feature] })
        };
        let middle = found[0][0].first_count as usize;
        Ok([leaf(0, parted.view(0..middle)?)?, leaf(1, parted.view(middle..rows.len())?)?])
    }
}

fn first_highest(gains: impl Iterator<Item = f32>) -> usize {
    gains.enumerate().min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |(index, _)| index)
}
