//! Which items go in which node. obvhs decides that; boxes are fitted when a tree is encoded.
//!
//! obvhs builds on one thread, so the items are first cut into clusters along a Morton curve. Each
//! cluster gets a tree while it is in the cache, and one more tree joins their roots.

use obvhs::aabb::Aabb;
use obvhs::bvh2::reinsertion::ReinsertionOptimizer;
use obvhs::cwbvh::bvh2_to_cwbvh::bvh2_to_cwbvh;
use obvhs::ploc::morton::morton_encode_u64_unorm;
use obvhs::ploc::{PlocBuilder, PlocSearchDistance, SortPrecision};
use rayon::prelude::*;

const CLUSTER_ITEMS: usize = 1 << 13;

/// The most levels of one [`Part`]. A ray descends four, and its stack has 64 entries.
const MAX_DEPTH: usize = 15;

/// Up to eight children. Its nodes are consecutive, and so are its items.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub first_node: u32,
    pub first_item: u32,
    /// A bit for each slot that holds a node.
    pub inner: u8,
    /// How many items each other slot holds: three at most.
    pub counts: [u8; 8],
}

/// A tree whose root is node 0. Nodes claim their children and their items in the same order.
pub(super) struct Part {
    pub nodes: Vec<Node>,
    pub items: Vec<u32>,
}

pub(super) struct Tree {
    pub clusters: Vec<Part>,
    /// The tree whose items are the clusters, unless there is only one.
    pub crown: Option<Part>,
}

pub(super) fn union(boxes: impl IntoIterator<Item = Aabb>) -> Aabb {
    boxes.into_iter().fold(Aabb::empty(), |all, one| all.union(&one))
}

impl Tree {
    /// Arranges `count` items, with up to `per_slot` of them in one box.
    pub fn new(count: usize, per_slot: u32, bounds: &(impl Fn(u32) -> Aabb + Sync)) -> Self {
        let mut keys: Vec<u64> = (0..count).into_par_iter().map(|item| item as u64).collect();
        let build = |keys: &[u64]| {
            let items: Vec<_> = keys.iter().map(|&key| key as u32).collect();
            let boxes: Vec<_> = items.iter().map(|&item| bounds(item)).collect();
            (Part::new(&boxes, &items, per_slot), union(boxes))
        };
        let (clusters, boxes): (Vec<_>, Vec<_>) =
            cluster(&mut keys, bounds, &build).into_iter().unzip();
        let crown =
            (boxes.len() > 1).then(|| Part::new(&boxes, &Vec::from_iter(0..boxes.len() as u32), 1));
        Self { clusters, crown }
    }
}

/// Builds each cluster of some items. A key is a place on the curve, above the item's number.
fn cluster<T: Send>(
    keys: &mut [u64],
    bounds: &(impl Fn(u32) -> Aabb + Sync),
    build: &(impl Fn(&[u64]) -> T + Sync),
) -> Vec<T> {
    if keys.len() <= CLUSTER_ITEMS {
        return vec![build(keys)];
    }
    let differences = |keys: &[u64]| (keys[0] ^ keys[keys.len() - 1]) >> 32;
    if differences(keys) == 0 {
        place_on_curve(keys, bounds);
    }
    let middle = match differences(keys).checked_ilog2() {
        Some(bit) => keys.partition_point(|key| key >> (32 + bit) & 1 == 0),
        None => keys.len() / 2,
    };
    let (left, right) = keys.split_at_mut(middle);
    let (mut left, right) =
        rayon::join(|| cluster(left, bounds, build), || cluster(right, bounds, build));
    left.extend(right);
    left
}

fn place_on_curve(keys: &mut [u64], bounds: &(impl Fn(u32) -> Aabb + Sync)) {
    let all =
        keys.par_iter().map(|&key| bounds(key as u32)).reduce(Aabb::empty, |a, b| a.union(&b));
    let size = all.diagonal().max_element().max(f32::MIN_POSITIVE);
    keys.par_iter_mut().for_each(|key| {
        let item = bounds(*key as u32);
        // A floor among small things would stretch their cluster, so large items go apart.
        let large = item.diagonal().max_element() > size / 8.0;
        let place = morton_encode_u64_unorm(((item.center() - all.min) / size * 0.999).as_dvec3());
        *key = u64::from(large) << 63 | place >> 32 << 32 | u64::from(*key as u32);
    });
    keys.par_sort_unstable();
}

impl Part {
    fn new(boxes: &[Aabb], items: &[u32], per_slot: u32) -> Self {
        if boxes.is_empty() {
            return Self::balanced(items);
        }
        // At unit size no area overflows. The noise breaks ties, which would make equal boxes
        // merge one at a time.
        let all = union(boxes.iter().copied());
        let scale = all.diagonal().max_element().max(f32::MIN_POSITIVE).recip();
        let mut noise = fastrand::Rng::with_seed(1);
        let normalise = |item: &Aabb| {
            let margin = (item.diagonal().max_element() * scale + 1e-4) * noise.f32() / 256.0;
            let shift = noise.f32() * margin;
            Aabb::new(
                (item.min - all.min) * scale - shift,
                (item.max - all.min) * scale + (margin - shift),
            )
        };
        let boxes: Vec<_> = boxes.iter().map(normalise).collect();
        let mut binary = PlocBuilder::new().build(
            PlocSearchDistance::Low,
            &boxes,
            Vec::from_iter(0..boxes.len() as u32),
            SortPrecision::U64,
            2,
        );
        let mut items = items.to_vec();
        if binary.max_depth < 1000 {
            ReinsertionOptimizer::default().run(
                &mut binary,
                if per_slot == 1 { 0.5 } else { 0.0 },
                None,
            );
            let wide = bvh2_to_cwbvh(&binary, per_slot, true, false);
            let nodes = wide.nodes.iter().map(|node| Node {
                first_node: node.child_base_idx,
                first_item: node.primitive_base_idx,
                inner: node.imask,
                counts: std::array::from_fn(|slot| {
                    (node.child_meta[slot] >> 5).count_ones() as u8 * (!node.imask >> slot & 1)
                }),
            });
            items = wide.primitive_indices.iter().map(|&index| items[index as usize]).collect();
            let part = Self { nodes: nodes.collect(), items };
            if part.depth(0) <= MAX_DEPTH {
                return part;
            }
            items = part.items;
        }
        Self::balanced(&items)
    }

    /// A shallow tree of items in the order given, for when a good one would be too deep.
    fn balanced(items: &[u32]) -> Self {
        let mut part = Self { nodes: Vec::new(), items: Vec::new() };
        let mut spans = vec![items];
        while let Some(&span) = spans.get(part.nodes.len()) {
            let mut node = Node {
                first_node: spans.len() as u32,
                first_item: part.items.len() as u32,
                ..Node::default()
            };
            for (slot, span) in span.chunks(span.len().div_ceil(8).max(1)).enumerate() {
                if let [item] = span {
                    node.counts[slot] = 1;
                    part.items.push(*item);
                } else {
                    node.inner |= 1 << slot;
                    spans.push(span);
                }
            }
            part.nodes.push(node);
        }
        part
    }

    fn depth(&self, node: u32) -> usize {
        let Node { first_node, inner, .. } = self.nodes[node as usize];
        1 + (0..inner.count_ones()).map(|child| self.depth(first_node + child)).max().unwrap_or(0)
    }
}
