//! Reductions and scans across a workgroup, for users' kernels and our own.

use super::element::directive;
use crate::{Program, Scalar, Target};

/// WGSL functions that reduce and scan one value from each invocation of a workgroup.
///
/// For the name `sum`, [linking](Self::link) declares these, which every invocation must call
/// together, with its `local_invocation_index`:
///
/// ```wgsl
/// fn sum_reduce(value: T, index: u32) -> T            // the same total for all
/// fn sum_inclusive_scan(value: T, index: u32) -> T
/// fn sum_exclusive_scan(value: T, index: u32) -> T
/// fn sum_scan(value: T, index: u32) -> sum_Scan       // .exclusive, .inclusive and .total
/// ```
///
/// Values combine in one order on every device, and never change places, so the operator need not
/// be commutative.
#[derive(Clone, Copy, Debug)]
pub struct WorkgroupScan<'a> {
    /// What the declared names start with.
    pub name: &'a str,
    /// The type of the values.
    pub scalar: Scalar,
    /// The invocations in the workgroup.
    pub size: u32,
    /// An associative WGSL expression of `a` and `b`.
    pub operator: &'a str,
    /// A WGSL expression for the value that changes no other.
    pub identity: &'a str,
}

impl<'a> WorkgroupScan<'a> {
    /// Addition.
    pub fn sum(name: &'a str, scalar: Scalar, size: u32) -> Self {
        Self { name, scalar, size, operator: "a + b", identity: "0" }
    }

    /// Adds the functions to a program, for a device with these capabilities.
    pub fn link(&self, program: Program, target: &Target) -> Program {
        let lanes = match target.subgroups && self.scalar.widened().size() >= 4 {
            true => include_str!("shuffle.wgsl"),
            false => include_str!("exchange.wgsl"),
        };
        let Self { name, scalar, size, operator, identity } = *self;
        let own = [lanes, include_str!("scan.wgsl")].concat().replace('$', &format!("{name}_"));
        let given = format!(
            "{}alias {name}_T = {}; const {name}_SIZE = {size}u;\n\
             fn {name}_combine(a: {name}_T, b: {name}_T) -> {name}_T {{ return {operator}\n; }}\n\
             fn {name}_identity() -> {name}_T {{ return {name}_T({identity}\n); }}\n",
            directive(scalar),
            scalar.widened(),
        );
        program.link(format!("the operator of {name}"), given).link("workgroup/scan.wgsl", own)
    }
}
