//! What can be checked only once the whole kernel is in the IR.

use super::*;
use crate::analysis::{Level, Uniformity};

/// Barriers need the whole workgroup, and matrix operations a whole subgroup.
pub(super) fn convergence(
    module: &Module,
    unchecked: &FxHashSet<Option<Range<usize>>>,
) -> Result<()> {
    if !module.entry().body.any_inst(&mut |inst| inst.op.is_convergent()) {
        return Ok(());
    }
    let mut first = None;
    Uniformity::of(module).for_each_inst(module.entry(), &mut |inst, control| {
        let (needed, what, who) = match inst.op {
            Op::Barrier => (Level::Workgroup, "barrier", "workgroup"),
            Op::LoadTile { .. } | Op::Subgroup(SubgroupOp::MatrixMulAdd(_)) => {
                (Level::Subgroup, "cooperative matrix operation", "subgroup")
            }
            _ => return,
        };
        if control > needed && !unchecked.contains(&inst.span.to_range()) {
            first.get_or_insert((inst.span, what, who));
        }
    });
    let Some((span, what, who)) = first else { return Ok(()) };
    let message = format!("divergent {what}: its control flow is not uniform across the {who}");
    let remark = format!("some invocations of a {who} may not get here");
    let note = "a branch, loop, `break` or `return` on the way depends on the invocation; \
        `diagnostic(off, derivative_uniformity);` lifts this check";
    Err(module.sources.labelled(ErrorKind::Source, message, &[(span, remark)], vec![note.into()]))
}

pub(super) fn memory(module: &Module, target: &Target) -> Result<()> {
    let limits = [
        (Space::Workgroup, target.max_workgroup_bytes, "workgroup memory"),
        (Space::Private, target.max_private_bytes, "private and function memory"),
    ];
    for (space, limit, what) in limits {
        let (placed, bytes) = module.pack(&space);
        let variables = placed.iter().map(|&(var, _)| &module.variables[var]);
        if let Some(largest) =
            variables.max_by_key(|v| v.layout.size()).filter(|_| bytes > limit.into())
        {
            let message = format!(
                "unsupported on {}: {bytes} bytes of {what}; the limit is {limit}",
                target.name
            );
            return Err(module.sources.error(ErrorKind::Unsupported, largest.span, message));
        }
    }
    Ok(())
}
