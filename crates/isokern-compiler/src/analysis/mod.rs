//! Facts about a whole module.

mod uniformity;

pub use uniformity::{Level, Uniformity};
