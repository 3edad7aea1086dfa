//! An acceleration structure on a device: the header, each shape's tree, then the instances.

use std::fmt;

use obvhs::aabb::Aabb;
use rayon::prelude::*;

use super::encode::{HEADER_ROWS, INSTANCE_ROWS, Row};
use super::geometry::Records;
use super::tree::Tree;
use super::{Instance, Shape, at_most};
use crate::{Arg, Buffer, Device, Error, Result};

/// Addresses have 31 bits.
const MAX_ROWS: usize = (1 << 31) - 1;
/// A query of one instance has 24 bits for its index.
const MAX_INSTANCES: usize = 1 << 24;

/// What is kept of a shape, to refit it.
struct Built {
    tree: Tree,
    starts: Vec<usize>,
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

        let buffer = device.zeros(table + tail.len())?;
        buffer.view(..table)?.write(&rows)?;
        buffer.view(table..)?.write(&tail)?;
        let shapes = trees
            .into_iter()
            .zip(records)
            .map(|(tree, records)| Built { tree, starts: records.starts });
        Ok(Self {
            rows: buffer,
            shapes: shapes.collect(),
            roots,
            table,
            instances: instances.into(),
        })
    }

    /// Replaces the instances, and rebuilds their tree. After an error the scene is as it was.
    pub fn set_instances(&mut self, instances: &[Instance]) -> Result<()> {
        let (header, tail) = encode_instances(instances, &self.roots, self.table)?;
        self.write_instances(header, &tail)?;
        self.instances = instances.into();
        Ok(())
    }

    /// Gives some shapes, by index, new positions. Each keeps its number of primitives and its tree,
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
            let Built { tree, starts } = self.shapes.get(*index).ok_or_else(missing)?;
            let records = Records::new(*index, shape)?;
            if records.starts != *starts {
                let counts = |starts: &[usize]| {
                    Vec::from_iter(starts.array_windows().map(|[start, end]| end - start))
                };
                let (new, old) = (counts(&records.starts), counts(starts));
                return Err(Error::Call(format!(
                    "cannot refit shape {index} with {new:?} primitives: it was built with {old:?}"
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
        if self.table + tail.len() > self.rows.len() {
            let larger = self.rows.device().zeros(self.table + tail.len() + tail.len() / 4)?;
            larger.view(..self.rows.len())?.copy_from(&self.rows)?;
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
