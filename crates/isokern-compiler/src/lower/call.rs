//! Calls: inlined, kept as functions, or to our predeclared functions and libraries.

use std::sync::LazyLock;

use naga::diagnostic_filter::{FilterableTriggeringRule, Severity};

use super::types::{MOST_SCALARS, flattened};
use super::*;

static MATHS: LazyLock<Unit> =
    LazyLock::new(|| Unit::library(include_str!("../library/maths.wgsl")));

/// Later calls of maths functions stay calls, so that code grows no faster than its source.
const MOST_INLINED_MATHS: u32 = 192;

/// How the current function returns.
#[derive(Clone)]
pub(super) struct Return {
    label: Label,
    types: Vec<Type>,
    /// Where a result too large for scalars goes.
    slot: Option<Place>,
}

impl<'a> Lowerer<'a> {
    /// Calls a function of the maths library on scalars.
    pub(super) fn maths(&mut self, name: &str, arguments: &[Value]) -> Result<Value> {
        let arguments = arguments.iter().map(|&value| Val::from_iter([value])).collect();
        match self.call_library(&MATHS, name, arguments)? {
            Val::Scalars(values) => Ok(values[0]),
            _ => Err(Error::internal(format!("`{name}` gives no scalar"))),
        }
    }

    pub(super) fn call_library(
        &mut self,
        library: &'a Unit,
        name: &str,
        arguments: Vec<Val>,
    ) -> Result<Val> {
        let found = library.module.functions.fetch_if(|f| f.name.as_deref() == Some(name));
        let handle = found.ok_or_else(|| Error::internal(format!("no library has `{name}`")))?;
        self.call(library, handle, arguments)
    }

    pub(super) fn call(
        &mut self,
        unit: &'a Unit,
        handle: Handle<naga::Function>,
        arguments: Vec<Val>,
    ) -> Result<Val> {
        let function = &unit.module.functions[handle];
        let name = function.name.as_deref().unwrap_or_default();
        let scalars = arguments.iter().map(|argument| match argument {
            Val::Scalars(values) => Some(&values[..]),
            _ => None,
        });
        let scalars = scalars.collect::<Option<Vec<_>>>().map(|lists| lists.concat());
        let inline = match std::ptr::eq(unit, &self.parsed.unit) {
            true => self.plan.inline[handle.index()],
            false if std::ptr::eq(unit, &*MATHS) && !std::ptr::eq(unit, self.frame.unit) => {
                self.made.maths_calls += 1;
                self.made.maths_calls <= MOST_INLINED_MATHS
            }
            false => !name.ends_with("_rare"),
        };
        match scalars {
            Some(scalars) if unit.predeclared.contains(&name) => self.predeclared(name, &scalars),
            Some(scalars) if !inline && let Some(func) = self.kept(unit, handle)? => {
                let types = self.b.module.functions[func].results.clone();
                Ok(self.b.emit(Op::Call(func), &scalars, &types).into_iter().collect())
            }
            _ => self.inline(unit, function, handle.index(), arguments),
        }
    }

    fn predeclared(&mut self, name: &str, args: &[Value]) -> Result<Val> {
        let (op, present, results): (_, _, &[Type]) = match name {
            "deviceFence" => (Op::Fence, self.target.device_fence, &[]),
            "subgroupMatch" => {
                (Op::Subgroup(SubgroupOp::Match), self.target.subgroups, &[Type::I32])
            }
            _ => (Op::Pure(Pure::UMulHigh), true, &[Type::I32]),
        };
        self.require(present, format_args!("`{name}`"))?;
        Ok(self.b.emit(op, args, results).into_iter().collect())
    }

    /// Runs `lower` with a frame for the function, which is the unit's `index`th.
    fn within<T>(
        &mut self,
        unit: &'a Unit,
        function: &'a naga::Function,
        index: usize,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let filters = &unit.module.diagnostic_filters;
        let innermost =
            std::iter::successors(function.diagnostic_filter_leaf, |&f| filters[f].parent)
                .map(|filter| &filters[filter].inner)
                .find(|filter| {
                    matches!(filter.triggering_rule, FilterableTriggeringRule::Standard(_))
                });
        let lifted = innermost.is_some_and(|filter| filter.new_severity != Severity::Error);
        let unchecked = self.frame.unchecked || lifted;
        let frame = Frame { unchecked, ..Frame::new(unit, &function.expressions, index) };
        let (caller, span) = (std::mem::replace(&mut self.frame, frame), self.b.span);
        let result = lower(self);
        (self.frame, self.b.span) = (caller, span);
        result
    }

    pub(super) fn inline(
        &mut self,
        unit: &'a Unit,
        function: &'a naga::Function,
        index: usize,
        arguments: Vec<Val>,
    ) -> Result<Val> {
        self.within(unit, function, index, |this| {
            let Return { label, types, slot } = this.prepare_return(function)?;
            this.b.open();
            this.body(function, arguments)?;
            let results = this.b.close_block(label, Exit::Unreachable, &types);
            Ok(slot.map_or_else(|| results.into_iter().collect(), Val::Stored))
        })
    }

    /// The function's one copy in the IR, unless it passes values too large for that.
    fn kept(&mut self, unit: &'a Unit, handle: Handle<naga::Function>) -> Result<Option<Func>> {
        let (key, function) = ((std::ptr::from_ref(unit), handle), &unit.module.functions[handle]);
        if let Some(&func) = self.made.functions.get(&key) {
            return Ok(Some(func));
        }
        self.within(unit, function, handle.index(), |this| {
            let Return { label, types: results, slot } = this.prepare_return(function)?;
            let layouts = function.arguments.iter().map(|argument| this.layout(argument.ty));
            let layouts = layouts.collect::<Result<Vec<_>>>()?;
            if slot.is_some() || layouts.iter().any(|layout| layout.scalar_count() > MOST_SCALARS) {
                return Ok(None);
            }
            let lists: Vec<_> = layouts.iter().map(|l| this.b.fresh(&flattened(l))).collect();
            this.b.open_function();
            this.body(function, lists.iter().map(|list| list.iter().copied().collect()).collect())?;
            let body = this.b.close(Exit::Unreachable);
            let name = function.name.clone().unwrap_or_default();
            let params = lists.into_iter().flatten().collect();
            let func =
                this.b.module.functions.push(Function { name, params, results, label, body });
            this.made.functions.insert(key, func);
            Ok(Some(func))
        })
    }

    fn prepare_return(&mut self, function: &naga::Function) -> Result<Return> {
        let layout = function.result.as_ref().map(|result| self.layout(result.ty)).transpose()?;
        let (types, slot) = match layout {
            Some(large) if large.scalar_count() > MOST_SCALARS => {
                (Vec::new(), Some(self.temporary(large)))
            }
            small => (small.map(|layout| flattened(&layout)).unwrap_or_default(), None),
        };
        Ok(self.frame.returns.insert(Return { label: self.b.label(), types, slot }).clone())
    }

    fn body(&mut self, function: &'a naga::Function, arguments: Vec<Val>) -> Result<()> {
        self.frame.arguments = arguments;
        for (handle, local) in function.local_variables.iter() {
            self.point_at(function.local_variables.get_span(handle));
            if let Some(query) = self.declare_query(function, handle)? {
                self.frame.locals.push(query);
                continue;
            }
            // Copies of a function never run at once, so they can share its large variables.
            let place = match self.made.large_locals.get(&std::ptr::from_ref(local)) {
                Some(shared) => shared.clone(),
                None => {
                    // A type inferred from narrow storage stands for the widened one.
                    let layout = self.layout(local.ty)?;
                    let name = local.name.as_deref().unwrap_or_default();
                    self.variable(name, Space::Private, layout)
                }
            };
            if place.layout.scalar_count() > MOST_SCALARS {
                self.made.large_locals.insert(local, place.clone());
            }
            let value = local.init.map(|init| self.value(init)).transpose()?;
            self.store(&place, &value.unwrap_or(Val::Zero))?;
            self.frame.locals.push(place);
        }
        self.block(&function.body)?;
        self.leave(None)
    }

    /// Returns. Where naga knows that a function with a result cannot end, it gives no value.
    pub(super) fn leave(&mut self, value: Option<Handle<Expression>>) -> Result<()> {
        let returns = self.frame.returns.clone();
        let Return { label, types, slot } =
            returns.ok_or_else(|| Error::internal("no function"))?;
        let values = match (value, slot) {
            (Some(value), None) => self.scalars(value)?[..].into(),
            (Some(value), Some(slot)) => {
                let value = self.value(value)?;
                self.store(&slot, &value)?;
                Values::new()
            }
            (None, _) => types.into_iter().map(|ty| self.b.constant(ty, 0)).collect(),
        };
        self.b.exit(Exit::Break(label, values));
        Ok(())
    }
}
