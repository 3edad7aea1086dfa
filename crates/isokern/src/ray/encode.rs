//! A scene as the kernels' library reads it: rows of four words, addressed by row.
//!
//! | Part | Rows |
//! |---|---|
//! | Header | (root of the instances' tree, their number, their table, 0), then eight of zeros |
//! | Node | (grid corner, first node); (x and y steps, z step, first record, slots); then for each axis the low and the high planes of the eight slots, a byte each |
//! | Record | (point, primitive); (point, tag); (third corner, 0), a curve's radii and span, or else ones |
//! | Instance | a record of (root, own address, mask, index) and (id, 0, 0, tag); the inverse transform; the transform |
//!
//! Plane `p` lies at `corner + (65536 + p) * step`. The low byte of `slots` marks those that hold
//! nodes, and three more bits for each slot mark its records. A tag has a [`Kind`] in three bits,
//! a bit for opacity, the kind of a user's shape in eight bits, and then the geometry's index.

use glam::{DVec3, Vec3A};
use obvhs::aabb::Aabb;
use rayon::prelude::*;

use super::tree::{Part, Tree, union};

pub(super) type Row = [u32; 4];
pub(super) const HEADER_ROWS: usize = 9;
pub(super) const INSTANCE_ROWS: usize = 9;
const NODE_ROWS: usize = 5;
const RECORD_ROWS: usize = 3;
/// As floats, since idle SIMD lanes compute with them and a subnormal would be slow.
pub(super) const ONES: Row = [1f32.to_bits(); 4];

/// What a record holds, numbered as ray queries report it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Triangle = 1,
    Box = 3,
    Curve = 4,
    Ribbon = 5,
    Instance = 6,
}

/// Some rows, and the box around what they describe.
pub(super) type Bounded<const ROWS: usize> = ([Row; ROWS], Aabb);
pub(super) type Record = Bounded<RECORD_ROWS>;

pub(super) fn row(point: Vec3A, word: u32) -> Row {
    [point.x.to_bits(), point.y.to_bits(), point.z.to_bits(), word]
}

impl Part {
    /// The rows below the root, where each item takes `item_rows`.
    fn rows(&self, item_rows: usize) -> usize {
        (self.nodes.len() - 1) * NODE_ROWS + self.items.len() * item_rows
    }

    /// Writes all that is below a node into `rows`, which lie at `address`, and returns the node.
    /// The items are records, or the roots of other parts.
    fn encode<const ITEM_ROWS: usize>(
        &self,
        node: u32,
        rows: &mut [Row],
        address: usize,
        items: &[Bounded<ITEM_ROWS>],
    ) -> Bounded<NODE_ROWS> {
        let node = self.nodes[node as usize];
        let start =
            (node.first_node as usize - 1) * NODE_ROWS + node.first_item as usize * ITEM_ROWS;
        let records = start + node.inner.count_ones() as usize * NODE_ROWS;
        let (mut next_node, mut next_item) = (node.first_node, node.first_item as usize);
        let (mut node_cursor, mut record_cursor, mut slots) = (start, records, 0);
        let mut boxes = [None; 8];
        for (slot, bounds) in boxes.iter_mut().enumerate() {
            let mut put = |rows: &mut [Row], child: &[Row], index: usize, child_bounds: Aabb| {
                let (cursor, bit) = match child.len() {
                    NODE_ROWS => (&mut node_cursor, slot),
                    _ => (&mut record_cursor, 8 + 3 * slot + index),
                };
                rows[*cursor..][..child.len()].copy_from_slice(child);
                *cursor += child.len();
                slots |= 1 << bit;
                *bounds = Some(child_bounds.union(&bounds.unwrap_or(child_bounds)));
            };
            if node.inner >> slot & 1 == 1 {
                let (child, bounds) = self.encode(next_node, rows, address, items);
                put(rows, &child, 0, bounds);
                next_node += 1;
            }
            for index in 0..node.counts[slot].into() {
                put(rows, &items[next_item].0, index, items[next_item].1);
                next_item += 1;
            }
        }
        compress(&boxes, [(address + start) as u32, (address + records) as u32, slots])
    }
}

/// Rounds the children's boxes outwards to a grid of 256 planes on each axis.
fn compress(boxes: &[Option<Aabb>; 8], [nodes, records, slots]: [u32; 3]) -> Bounded<NODE_ROWS> {
    const FIRST_PLANE: f64 = 65536.0;
    let all = if slots == 0 { Aabb::default() } else { union(boxes.iter().flatten().copied()) };
    // A triangle's test may err by this much on any axis, however thin the node is there.
    let margin = f64::from(all.diagonal().max_element()) / f64::from(1 << 20) + 1e-30;
    let (low, high) = (all.min.as_dvec3() - margin, all.max.as_dvec3() + margin);
    // The spare planes and the second term leave room to round the corner.
    let rounding = low.abs().max(high.abs()) / f64::from(1 << 22);
    let [x, y, z] = ((high - low + 2.0 * rounding) / 254.0).as_vec3().to_array().map(f32::to_bits);
    // Two steps share a word: the second is shifted up, and the first is read as it stands.
    let steps = ((x >> 16) + 1) << 16 | ((y >> 16) + 1);
    let step = Vec3A::from_array([steps, steps << 16, z].map(f32::from_bits)).as_dvec3();
    let corner = (low - rounding - (FIRST_PLANE + 0.25) * step).as_vec3a();
    let (origin, scale) = (corner.as_dvec3() + FIRST_PLANE * step, step.recip());
    // The slab test errs by less than a sixteenth of a step.
    let slack = margin * scale + 1.0 / 16.0;
    let place = |point: Vec3A| -> DVec3 { (point.as_dvec3() - origin) * scale };
    let mut planes = [[0u8; 16]; 3];
    for (slot, bounds) in boxes.iter().enumerate() {
        let Some(bounds) = bounds else { continue };
        let (low, high) = (place(bounds.min) - slack, place(bounds.max) + slack + 1.0);
        for (axis, planes) in planes.iter_mut().enumerate() {
            (planes[slot], planes[8 + slot]) = (low[axis] as u8, high[axis] as u8);
        }
    }
    let [x_planes, y_planes, z_planes] = bytemuck::cast(planes);
    ([row(corner, nodes), [steps, z, records, slots], x_planes, y_planes, z_planes], all)
}

impl Tree {
    pub fn rows(&self) -> usize {
        let clusters = self.clusters.iter().map(|part| part.rows(RECORD_ROWS));
        NODE_ROWS
            + self.crown.as_ref().map_or(0, |crown| crown.rows(NODE_ROWS))
            + clusters.sum::<usize>()
    }

    /// Fits boxes to the records, and writes [`Self::rows`] rows that will lie at `address`, the
    /// root first. Returns the box around everything.
    pub fn encode(
        &self,
        rows: &mut [Row],
        address: usize,
        record: &(impl Fn(u32) -> Record + Sync),
    ) -> Aabb {
        let (root_rows, mut rest) = rows.split_at_mut(NODE_ROWS);
        let mut next = address + NODE_ROWS;
        let mut claim = |count: usize| {
            next += count;
            (rest.split_off_mut(..count).expect("the rows were counted"), next - count)
        };
        let crown = self.crown.as_ref().map(|crown| (crown, claim(crown.rows(NODE_ROWS))));
        let clusters: Vec<_> =
            self.clusters.iter().map(|part| (part, claim(part.rows(RECORD_ROWS)))).collect();
        let roots: Vec<_> = (clusters.into_par_iter())
            .map(|(part, (rows, address))| {
                part.encode(
                    0,
                    rows,
                    address,
                    &Vec::from_iter(part.items.iter().map(|&item| record(item))),
                )
            })
            .collect();
        let (root, bounds) = crown.map_or(roots[0], |(crown, (rows, address))| {
            crown.encode(
                0,
                rows,
                address,
                &Vec::from_iter(crown.items.iter().map(|&item| roots[item as usize])),
            )
        });
        root_rows.copy_from_slice(&root);
        bounds
    }
}
