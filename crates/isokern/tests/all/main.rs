//! Tests of the public API.

mod conformance;
mod maths;
mod ptxas;
