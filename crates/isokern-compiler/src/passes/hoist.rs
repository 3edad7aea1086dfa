//! Lets loads from buffers be reused: in a kernel that never writes them, and across a loop's rounds.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::ir::*;

/// Makes read-only the `read_write` buffers that a kernel only loads plainly.
pub fn protect_unwritten(module: &mut Module) {
    let mut shared = EntitySet::new();
    module.for_each_inst(&mut |inst| match &inst.op {
        Op::Load(access) if !module.linear(access).atomic => {}
        op => shared.extend(op.var()),
    });
    for (var, variable) in &mut module.variables {
        if let Space::Buffer { writable, coherent: false, .. } = &mut variable.space {
            *writable &= shared.contains(var);
        }
    }
}

/// Moves out of each loop what starts it and is the same in every round, such as a loaded limit.
/// Later instructions stay, as their guards may rest on the loop's test.
pub fn hoist_invariants(module: &mut Module) {
    let mut functions = std::mem::take(&mut module.functions);
    functions.values_mut().for_each(|function| visit(module, &mut function.body));
    module.functions = functions;
}

fn visit(module: &Module, region: &mut Region) {
    for mut inst in std::mem::take(&mut region.insts) {
        if let Op::Construct(construct) = &mut inst.op {
            construct.regions.iter_mut().for_each(|region| visit(module, region));
            if let Kind::Loop(params) = &construct.kind {
                let mut varying: FxHashSet<_> = params.iter().copied().collect();
                let body = &mut construct.regions[0].insts;
                let head = body.iter().take_while(|inst| inst.regions().is_empty()).count();
                region.insts.extend(body.extract_if(..head, |inst| {
                    let repeatable = match &inst.op {
                        Op::Load(access) => module.variables[access.var].space.is_read_only(),
                        op => matches!(op, Op::Pure(_)),
                    };
                    let fixed = repeatable && !inst.operands().any(|it| varying.contains(&it));
                    varying.extend(inst.results.iter().filter(|_| !fixed));
                    fixed
                }));
            }
        }
        region.insts.push(inst);
    }
}
