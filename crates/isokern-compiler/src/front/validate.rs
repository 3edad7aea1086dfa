//! Runs naga's validator on a copy of the module from which our additions have been removed.
//!
//! Uniformity is left to our own analysis.

use naga::common::wgsl::TypeContext;
use naga::valid::{
    Capabilities, ExpressionError, FunctionError, ValidationError, ValidationFlags, Validator,
};
use naga::{
    AddressSpace, Block, Expression, Function, GlobalVariable, Handle, Literal, Module,
    ResourceBinding, Scalar, Span, Statement, StorageAccess, Type, TypeInner,
};

use super::Unit;
use crate::{Error, ErrorKind, Result, SourceMap};

pub(super) fn validate(
    module: Module,
    predeclared: Vec<&'static str>,
    sources: &SourceMap,
) -> Result<Unit> {
    let mut copy = module.clone();
    for entry in &mut copy.entry_points {
        // naga allows subgroup built-ins in one-dimensional workgroups only.
        entry.workgroup_size[1..].iter_mut().for_each(|size| *size = (*size).min(1));
    }
    copy.functions.iter_mut().for_each(|(_, function)| drop_dead_returns(&mut function.body));
    // A module whose types do not resolve is left for the validator to describe.
    let unit = Unit::new(module, predeclared);
    if let Ok(unit) = &unit {
        remove_additions(unit, &mut copy, sources)?;
    }
    let flags = ValidationFlags::all() - ValidationFlags::CONTROL_FLOW_UNIFORMITY;
    let Err(error) = Validator::new(flags, Capabilities::all()).validate(&copy) else {
        return unit.map_err(Error::internal);
    };
    let inner: &dyn std::error::Error = error.as_inner();
    let causes = std::iter::successors(Some(inner), |cause| cause.source());
    let mut causes: Vec<_> = causes.map(|cause| without_handles(&cause.to_string())).collect();
    // The last span is the most precise, and the first is usually a whole function.
    let span = error.spans().map(|(span, _)| (*span, String::new())).last();
    let message = causes.pop().unwrap_or_default();
    let message = unit.ok().and_then(|unit| reworded(&unit, error.as_inner())).unwrap_or(message);
    causes.retain(|cause| !cause.ends_with(" is invalid"));
    Err(sources.labelled(ErrorKind::Source, message, span.as_slice(), causes))
}

/// naga puts a `return` with no value after a function's last loop, even one that never ends.
fn drop_dead_returns(block: &mut Block) {
    fn breaks(block: &Block) -> bool {
        block.iter().any(|statement| match statement {
            Statement::Block(body) => breaks(body),
            Statement::If { accept, reject, .. } => breaks(accept) || breaks(reject),
            _ => matches!(statement, Statement::Break),
        })
    }
    match &mut block[..] {
        [.., Statement::Loop { body, break_if: None, .. }, Statement::Return { value: None }]
            if !breaks(body) =>
        {
            block.cull(block.len() - 1..);
        }
        [.., Statement::Block(body)] => drop_dead_returns(body),
        [.., Statement::If { accept, reject, .. }] => {
            [accept, reject].into_iter().for_each(drop_dead_returns);
        }
        [.., Statement::Switch { cases, .. }] => {
            cases.iter_mut().for_each(|case| drop_dead_returns(&mut case.body));
        }
        _ => {}
    }
}

/// Words the commonest faults with WGSL's names for their types, where naga has only handles.
fn reworded(unit: &Unit, error: &ValidationError) -> Option<String> {
    let (module, names) = (&unit.module, unit.module.to_ctx());
    let (index, fault) = match error {
        ValidationError::Function { handle, source, .. } => (handle.index(), source),
        ValidationError::EntryPoint {
            name,
            source: naga::valid::EntryPointError::Function(fault),
            ..
        } => {
            let position = module.entry_points.iter().position(|entry| entry.name == *name)?;
            (module.functions.len() + position, fault)
        }
        _ => return None,
    };
    // The copy that was validated may have more expressions than the original.
    let functions = module.functions.iter().map(|(_, function)| function);
    let function = functions.chain(module.entry_points.iter().map(|it| &it.function)).nth(index)?;
    let resolve = |handle: Handle<Expression>| {
        function.expressions.try_get(handle).ok().map(|_| &unit.types[index][handle])
    };
    let name = |handle| Some(names.type_resolution_to_string(resolve(handle)?));
    Some(match *fault {
        FunctionError::InvalidStoreTypes { pointer, value } => {
            let place = resolve(pointer)?.inner_with(&module.types).pointer_base_type()?;
            let place = names.type_resolution_to_string(&place);
            format!("cannot store a value of type `{}` in `{place}`", name(value)?)
        }
        FunctionError::InvalidReturnType { expression: None, expected_ty: Some(ty) } => {
            format!("this function can end without returning its `{}`", names.type_to_string(ty))
        }
        FunctionError::Expression { source: ExpressionError::InvalidIndexType(index), .. } => {
            format!("an index must be an integer, not `{}`", name(index)?)
        }
        FunctionError::Expression {
            source: ExpressionError::InvalidBinaryOperandTypes { lhs_expr, rhs_expr, .. },
            ..
        } => format!("this operator does not take `{}` and `{}`", name(lhs_expr)?, name(rhs_expr)?),
        _ => return None,
    })
}

/// Drops naga's arena indices, such as `[12]`, which mean nothing to a user.
fn without_handles(text: &str) -> String {
    let is_handle = |word: &&str| {
        let index = word.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        index.is_some_and(|index| index.parse::<u32>().is_ok())
    };
    text.split(' ').filter(|word| !is_handle(word)).collect::<Vec<_>>().join(" ")
}

fn is_memory_pointer(inner: &TypeInner) -> bool {
    !matches!(inner.pointer_space(), None | Some(AddressSpace::Function | AddressSpace::Private))
}

/// A memory pointer parameter becomes an unused `u32`, and its uses name a new global instead.
/// An `f32` atomic in workgroup memory becomes one in storage.
fn remove_additions(unit: &Unit, copy: &mut Module, sources: &SourceMap) -> Result<()> {
    let mut insert = |inner| copy.types.insert(Type { name: None, inner }, Span::UNDEFINED);
    let (word, atomic) =
        (insert(TypeInner::Scalar(Scalar::U32)), insert(TypeInner::Atomic(Scalar::F32)));
    let mut new_global = |ty, space| {
        let binding =
            ResourceBinding { group: u32::MAX, binding: copy.global_variables.len() as _ };
        let binding = (space != AddressSpace::WorkGroup).then_some(binding);
        let memory_decorations = Default::default();
        let global =
            GlobalVariable { name: None, space, binding, ty, init: None, memory_decorations };
        Expression::GlobalVariable(copy.global_variables.append(global, Span::UNDEFINED))
    };
    let access = StorageAccess::LOAD | StorageAccess::STORE;
    let stored_atomic = new_global(atomic, AddressSpace::Storage { access });
    let entries = copy.entry_points.iter_mut().map(|entry| &mut entry.function);
    for (index, function) in copy.functions.iter_mut().map(|f| f.1).chain(entries).enumerate() {
        let Function { arguments, expressions, body, .. } = function;
        for (_, expression) in expressions.iter_mut() {
            if let Expression::FunctionArgument(position) = *expression
                && let inner = &unit.module.types[arguments[position as usize].ty].inner
                && let TypeInner::Pointer { base, space } = *inner
                && is_memory_pointer(inner)
            {
                *expression = new_global(base, space);
            }
        }
        let takes_pointer = |ty: Handle<Type>| is_memory_pointer(&unit.module.types[ty].inner);
        arguments.iter_mut().filter(|a| takes_pointer(a.ty)).for_each(|a| a.ty = word);
        let type_of = |expression| unit.types[index].get(expression, &unit.module.types);
        for_each_statement(body, &mut |statement, span| {
            match statement {
                Statement::Atomic { pointer, value, .. }
                    if type_of(*value).scalar() == Some(Scalar::F32)
                        && type_of(*pointer).pointer_space() == Some(AddressSpace::WorkGroup)
                        && (type_of(*pointer).pointer_base_type()).is_some_and(|base| {
                            *base.inner_with(&unit.module.types) == TypeInner::Atomic(Scalar::F32)
                        }) =>
                {
                    *pointer = expressions.append(stored_atomic.clone(), span);
                }
                Statement::Call { function, arguments, .. } => {
                    let params = &unit.module.functions[*function].arguments;
                    let pairs = arguments.iter_mut().zip(params);
                    for (argument, param) in pairs.filter(|(_, param)| takes_pointer(param.ty)) {
                        let wanted = &unit.module.types[param.ty].inner;
                        if !unit.is_same_type(type_of(*argument), wanted) {
                            let name = param.name.as_deref().unwrap_or_default();
                            let fault = format!("the argument for `{name}` is not of its type");
                            return Err(sources.error(ErrorKind::Source, span, fault));
                        }
                        *argument = expressions.append(Expression::Literal(Literal::U32(0)), span);
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(())
}

impl Unit {
    /// Compares pointers and arrays by structure, seeing through aliases other than narrow ones.
    fn is_same_type(&self, a: &TypeInner, b: &TypeInner) -> bool {
        let same = |a: Handle<Type>, b: Handle<Type>| match &self.module.types[a].inner {
            TypeInner::Struct { .. } => a == b,
            inner => {
                self.narrow(a) == self.narrow(b)
                    && self.is_same_type(inner, &self.module.types[b].inner)
            }
        };
        match (a, b) {
            (
                &TypeInner::Pointer { base, space },
                &TypeInner::Pointer { base: other, space: other_space },
            ) => space == other_space && same(base, other),
            (
                &TypeInner::Array { base, size, .. },
                &TypeInner::Array { base: other, size: other_size, .. },
            ) => size == other_size && same(base, other),
            _ => a == b || a.non_struct_equivalent(b, &self.module.types),
        }
    }
}

fn for_each_statement(
    block: &mut Block,
    visit: &mut impl FnMut(&mut Statement, Span) -> Result<()>,
) -> Result<()> {
    for (statement, span) in block.span_iter_mut() {
        visit(statement, span.copied().unwrap_or_default())?;
        let nested = match statement {
            Statement::Block(body) => vec![body],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop { body, continuing, .. } => vec![body, continuing],
            Statement::Switch { cases, .. } => cases.iter_mut().map(|c| &mut c.body).collect(),
            _ => Vec::new(),
        };
        nested.into_iter().try_for_each(|body| for_each_statement(body, visit))?;
    }
    Ok(())
}
