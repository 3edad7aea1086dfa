//! Operations on whole arrays, for every element type and any length, with the same bits on every
//! exact device.

#![allow(dead_code, reason = "the operations that use this plumbing follow")]

mod element;
mod number;
mod schedule;

pub use number::{Number, Value};
