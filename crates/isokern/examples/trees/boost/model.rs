//! The trained model, which needs no device.

use super::FEATURES;

/// Moves the rows of `leaf` whose feature is above the threshold to a new leaf.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub leaf: usize,
    pub feature: usize,
    pub threshold: f32,
}

/// All rows start in leaf 0, and split `n` makes leaf `n + 1`.
#[derive(Debug, PartialEq)]
pub struct Tree {
    pub splits: Vec<Split>,
    pub values: Vec<f32>,
}

#[derive(Debug, PartialEq)]
pub struct Model(pub Vec<Tree>);

impl Tree {
    fn value(&self, row: &[f32; FEATURES]) -> f32 {
        let follow = |leaf, (split, new): (&Split, usize)| {
            if split.leaf == leaf && row[split.feature] > split.threshold { new } else { leaf }
        };
        self.values[self.splits.iter().zip(1..).fold(0, follow)]
    }
}

impl Model {
    /// The log-odds that a row's label is 1.
    pub fn score(&self, row: &[f32; FEATURES]) -> f32 {
        self.0.iter().map(|tree| tree.value(row)).sum()
    }

    /// A hash of every bit of the model.
    pub fn digest(&self) -> u64 {
        let mut words = Vec::new();
        for Tree { splits, values } in &self.0 {
            words.push(splits.len() as u32);
            let fields = |it: &Split| [it.leaf as u32, it.feature as u32, it.threshold.to_bits()];
            words.extend(splits.iter().flat_map(fields));
            words.extend(values.iter().map(|value| value.to_bits()));
        }
        xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&words))
    }
}
