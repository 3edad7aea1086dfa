//! An acceleration structure on a device: the header, each shape's tree, then the instances.

use std::fmt;

use obvhs::aabb::Aabb;
use rayon::prelude::*;

use super::encode::{HEADER_ROWS, INSTANCE_ROWS, Kind, Row};
use super::geometry::Records;
use super::tree::Tree;
use super::{Instance, Shape, at_most};
use crate::{Arg, Buffer, Device, Error, Result};

/// Addresses and the length have 31 bits.
const MAX_ROWS: usize = (1 << 31) - LACKS;
/// A query of one instance has 24 bits for its index.
const MAX_INSTANCES: usize = 1 << 24;

/// What a scene lacks. The sum is its length modulo [`LACKS`], which specialisation can fold in.
const NO_CURVES: usize = 1;
const NO_BOXES: usize = 2;
const NO_SECOND_INSTANCE: usize = 4;
const LACKS: usize = 8;

/// What is kept of a shape, to refit it.
struct Built {
    tree: Tree,
    contents: Vec<(Kind, usize)>,
}

/// A length of at least `rows` that tells kernels what the scene lacks.
fn length(rows: usize, shapes: &[Built], instances: usize) -> usize {
    let lacks = |kinds: &[Kind]| {
        !shapes.iter().flat_map(|shape| &shape.contents).any(|(kind, _)| kinds.contains(kind))
    };
    rows.next_multiple_of(LACKS)
        + NO_CURVES * usize::from(lacks(&[Kind::Curve, Kind::Ribbon]))
        + NO_BOXES * usize::from(lacks(&[Kind::Box]))
        + NO_SECOND_INSTANCE * usize::from(instances <= 1)
}

/// Instances of shapes, ready for ray queries on one device. Pass `&scene` as the argument of an
/// `acceleration_structure`.
pub struct Scene {
    rows: Buffer<Row>,
    shapes: Vec<Built>,
    /// Each shape's address and bounds.
    roots: Vec<(usize, Aabb)>,
    /// Where the shapes end and the instances begin.
    table: usize,
    instances: Vec<Instance>,
}

/// The header, and the rows that follow the shapes: the table of instances, then their tree.
fn encode_instances(
    instances: &[Instance],
    roots: &[(usize, Aabb)],
    table: usize,
) -> Result<(Row, Vec<Row>)> {
    at_most(instances.len(), MAX_INSTANCES, "instances in a scene")?;
    let encode = |(index, instance): (usize, &Instance)| {
        instance.encode(index, table + index * INSTANCE_ROWS, roots)
    };
    let entries: Vec<_> = instances.par_iter().with_min_len(256).enumerate().map(encode).collect();
    let entries: Vec<_> = entries.into_iter().collect::<Result<_>>()?;
    let tree = Tree::new(entries.len(), 1, &|index| entries[index as usize].1);
    let mut rows: Vec<_> = entries.iter().flat_map(|entry| entry.0).collect();
    let start = rows.len();
    at_most(table + start + tree.rows(), MAX_ROWS, "16-byte rows in a scene")?;
    rows.resize(start + tree.rows(), [0; 4]);
    tree.encode(&mut rows[start..], table + start, &|index| {
        let ([first, second, third, ..], bounds) = entries[index as usize];
        ([first, second, third], bounds)
    });
    Ok(([(table + start) as u32, instances.len() as u32, table as u32, 0], rows))
}

impl Scene {
    /// Builds a tree for each shape and one for the instances, on all the host's threads.
    pub fn new(device: &Device, shapes: &[Shape], instances: &[Instance]) -> Result<Self> {
        let records: Vec<_> = shapes
            .iter()
            .enumerate()
            .map(|(index, shape)| Records::new(index, shape))
            .collect::<Result<_>>()?;
        let trees: Vec<_> = records
            .par_iter()
            .map(|records| Tree::new(records.count(), 3, &|i| records.get(i).1))
            .collect();
        let table = HEADER_ROWS + trees.iter().map(Tree::rows).sum::<usize>();
        at_most(table, MAX_ROWS, "16-byte rows in a scene")?;

        let mut rows = bytemuck::zeroed_vec::<Row>(table);
        let (mut address, mut rest) = (HEADER_ROWS, &mut rows[HEADER_ROWS..]);
        let places = trees.iter().map(|tree| {
            address += tree.rows();
            (
                rest.split_off_mut(..tree.rows()).expect("the rows were counted"),
                address - tree.rows(),
            )
        });
        let roots: Vec<_> = (Vec::from_iter(places), &trees, &records)
            .into_par_iter()
            .map(|((rows, address), tree, records)| {
                (address, tree.encode(rows, address, &|i| records.get(i)))
            })
            .collect();
        let (header, tail) = encode_instances(instances, &roots, table)?;
        rows[0] = header;

        let built = |(tree, records): (_, Records)| Built { tree, contents: records.contents() };
        let shapes: Vec<_> = trees.into_iter().zip(records).map(built).collect();
        let buffer = device.zeros(length(table + tail.len(), &shapes, instances.len()))?;
        buffer.view(..table)?.write(&rows)?;
        buffer.view(table..table + tail.len())?.write(&tail)?;
        Ok(Self { rows: buffer, shapes, roots, table, instances: instances.into() })
    }

    /// Replaces the instances, and rebuilds their tree. After an error the scene is as it was.
    pub fn set_instances(&mut self, instances: &[Instance]) -> Result<()> {
        let (header, tail) = encode_instances(instances, &self.roots, self.table)?;
        self.write_instances(header, &tail)?;
        self.instances = instances.into();
        Ok(())
    }

    /// Gives some shapes, by index, new positions. Each keeps its kinds and numbers of primitives and its tree,
    /// so this is quicker than building, but rays slow down as neighbours drift apart. After an error
    /// in the input the scene is as it was.
    pub fn refit(&mut self, moved: &[(usize, Shape)]) -> Result<()> {
        let mut roots = self.roots.clone();
        let mut changes = Vec::new();
        for (index, shape) in moved {
            let missing = || {
                Error::Call(format!(
                    "cannot refit shape {index}: there are only {} shapes",
                    roots.len()
                ))
            };
            let Built { tree, contents } = self.shapes.get(*index).ok_or_else(missing)?;
            let records = Records::new(*index, shape)?;
            if records.contents() != *contents {
                let (new, old) = (records.contents(), contents);
                return Err(Error::Call(format!(
                    "cannot refit shape {index} with {new:?}: it was built with {old:?}"
                )));
            }
            let (address, bounds) = &mut roots[*index];
            let mut rows = bytemuck::zeroed_vec(tree.rows());
            *bounds = tree.encode(&mut rows, *address, &|i| records.get(i));
            changes.push((*address, rows));
        }
        let (header, tail) = encode_instances(&self.instances, &roots, self.table)?;
        self.write_instances(header, &tail)?;
        self.roots = roots;
        changes.iter().try_for_each(|(address, rows)| self.write(*address, rows))
    }

    /// The device memory that it takes.
    pub fn size_bytes(&self) -> usize {
        self.rows.size_bytes()
    }

    fn write(&self, address: usize, rows: &[Row]) -> Result<()> {
        self.rows.view(address..address + rows.len())?.write(rows)
    }

    fn write_instances(&mut self, header: Row, tail: &[Row]) -> Result<()> {
        let (end, instances) = (self.table + tail.len(), header[1] as usize);
        if end > self.rows.len() || instances > 1 && self.rows.len() & NO_SECOND_INSTANCE != 0 {
            let rows = (end + tail.len() / 4).min(MAX_ROWS);
            let larger = self.rows.device().zeros(length(rows, &self.shapes, instances))?;
            larger.view(..self.table)?.copy_from(&self.rows.view(..self.table)?)?;
            self.rows = larger;
        }
        // Kernels trust a scene's addresses, so it is empty for as long as it is half written.
        self.write(0, &[[0; 4]])?;
        self.write(self.table, tail)?;
        self.write(0, &[header])
    }
}

impl<'a> From<&'a Scene> for Arg<'a> {
    fn from(scene: &'a Scene) -> Self {
        Arg::scene(&scene.rows)
    }
}

impl fmt::Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Scene of {} shapes and {} instances", self.shapes.len(), self.instances.len())
    }
}
