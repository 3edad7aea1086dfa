//! Gradient-boosted trees for binary classification. Every exact device trains the same model.

pub mod data;
pub mod model;
pub mod train;

pub const FEATURES: usize = 32;
pub const BINS: usize = 64;
/// With more, a histogram's sums could overflow.
pub const MOST_ROWS: usize = 1 << 24;
pub const LEARNING_RATE: f32 = 0.1;
/// The penalty on the square of a leaf's value.
pub const L2: f32 = 1.0;
/// The least sum of hessians in a leaf.
pub const LEAST_HESSIAN: f32 = 1.0;
