//! From naga's module to our IR.
//!
//! Everything that WGSL leaves open is decided here, once for all devices: bounds checks, division
//! by zero, conversions out of range, the maths functions and the order of every sum.

mod bindings;
mod bits;
mod builtin;
mod call;
mod check;
mod collective;
mod entry;
mod expression;
mod geometry;
mod matrix;
mod memory;
mod operator;
mod plan;
mod ray;
mod statement;
pub(crate) mod types;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use naga::front::Typifier;
use naga::{Arena, Expression, GlobalVariable, Handle};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::{Parsed, Unit};
use crate::ir::*;
use crate::{
    Caveat, Error, ErrorKind, Layout, Result, Scalar, Target, Variant, passes, with_large_stack,
};

impl Parsed {
    /// The kernel as checked, unoptimised IR for one device.
    pub fn lower(&self, target: &Target, variant: &Variant) -> Result<Module> {
        with_large_stack(|| {
            let index = self.entry_index()?;
            let module = Module {
                math: self.program.math,
                flushes_subnormals: target.flushes_subnormals,
                wide_lengths: variant.wide_lengths,
                thorough: variant.thorough,
                sources: self.sources.clone(),
                ..Module::default()
            };
            let mut lowerer = Lowerer {
                b: Builder::plain(module),
                parsed: self,
                target,
                variant,
                plan: plan::Plan::new(&self.unit, index),
                frame: Frame::global(&self.unit),
                made: Made::default(),
                depth: 0,
            };
            lowerer.entry_point(index)?;
            let Lowerer { b: Builder { mut module, .. }, made, .. } = lowerer;
            passes::promote(&mut module);
            verify(&module)?;
            check::convergence(&module, &made.unchecked)?;
            check::memory(&module, target)?;
            Ok(module)
        })
    }
}

/// The value of a WGSL expression.
#[derive(Clone)]
enum Val {
    /// Its scalars in order, a matrix column by column.
    Scalars(Rc<[Value]>),
    /// An aggregate too large for that, in memory that does not change while the value is visible.
    Stored(Place),
    /// Such an aggregate that is all zero.
    Zero,
    Pointer(Place),
    /// Declared after a `continue`, and so out of reach of the `continuing` block.
    Skipped,
}

impl FromIterator<Value> for Val {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        Self::Scalars(values.into_iter().collect())
    }
}

/// Memory of any type, with the bounds checks on the way to it as the access's guard.
#[derive(Clone)]
struct Place {
    access: Access,
    layout: Arc<Layout>,
}

/// One instance of a function being lowered, or the module's constant expressions.
struct Frame<'a> {
    unit: &'a Unit,
    expressions: &'a Arena<Expression>,
    types: &'a Typifier,
    values: FxHashMap<Handle<Expression>, Val>,
    /// The keys of `values`, in the order in which they were evaluated.
    evaluated: Vec<Handle<Expression>>,
    arguments: Vec<Val>,
    locals: Vec<Place>,
    returns: Option<call::Return>,
    break_to: Option<Label>,
    continue_to: Option<Label>,
    /// Whether `diagnostic(off, ...)` holds here or in a caller.
    unchecked: bool,
}

impl<'a> Frame<'a> {
    fn new(unit: &'a Unit, expressions: &'a Arena<Expression>, index: usize) -> Self {
        Self {
            unit,
            expressions,
            types: &unit.types[index],
            values: FxHashMap::default(),
            evaluated: Vec::new(),
            arguments: Vec::new(),
            locals: Vec::new(),
            returns: None,
            break_to: None,
            continue_to: None,
            unchecked: false,
        }
    }

    fn global(unit: &'a Unit) -> Self {
        Self::new(unit, &unit.module.global_expressions, unit.types.len() - 1)
    }
}

/// An item of the user's module or of a library.
type Id<T> = (*const Unit, Handle<T>);

/// What has been made so far, and need not be made again.
#[derive(Default)]
struct Made {
    layouts: FxHashMap<(Id<naga::Type>, bool), (Arc<Layout>, u32)>,
    globals: FxHashMap<Handle<GlobalVariable>, Place>,
    /// The variable that holds the length of a binding's runtime array.
    lengths: FxHashMap<Var, Var>,
    constants: FxHashMap<Id<Expression>, Val>,
    tables: FxHashMap<(Rc<[Value]>, Arc<Layout>), Place>,
    functions: FxHashMap<Id<naga::Function>, Func>,
    large_locals: FxHashMap<*const naga::LocalVariable, Place>,
    maths_calls: u32,
    print_log: Option<Place>,
    /// The acceleration structures, which only the traversal library indexes.
    scenes: FxHashSet<Var>,
    queries: FxHashMap<Var, ray::Companions>,
    /// The barriers and matrix operations whose author vouches for their uniformity.
    unchecked: FxHashSet<Option<Range<usize>>>,
}

struct Lowerer<'a> {
    b: Builder,
    parsed: &'a Parsed,
    target: &'a Target,
    variant: &'a Variant,
    plan: plan::Plan,
    frame: Frame<'a>,
    made: Made,
    /// Nested blocks and calls.
    depth: u32,
}

impl Lowerer<'_> {
    fn error(&self, message: impl Into<String>) -> Error {
        self.parsed.sources.error(ErrorKind::Source, self.b.span, message)
    }

    fn unsupported(&self, feature: impl std::fmt::Display) -> Error {
        let message = format!("unsupported on {}: {feature}", self.target.name);
        self.parsed.sources.error(ErrorKind::Unsupported, self.b.span, message)
    }

    fn require(&self, present: bool, feature: impl std::fmt::Display) -> Result<()> {
        if present { Ok(()) } else { Err(self.unsupported(feature)) }
    }

    fn require_types(&self, layout: &Layout) -> Result<()> {
        match layout {
            Layout::Array { element, .. } => self.require_types(element),
            _ if let Some(scalar) = layout.scalar() => self.require_type(scalar),
            _ => layout.fields().iter().try_for_each(|field| self.require_types(&field.layout)),
        }
    }

    fn require_type(&self, scalar: Scalar) -> Result<()> {
        self.require(self.target.types.contains(&scalar), format_args!("the type `{scalar}`"))
    }

    /// Notes, once, something whose result may differ between devices.
    fn caveat(&mut self, message: &str) {
        let caveats = &mut self.b.module.interface.caveats;
        if !caveats.iter().any(|caveat| caveat.message == message) {
            let location = self.parsed.sources.locate(self.b.span);
            caveats.push(Caveat { message: message.into(), location });
        }
    }

    /// Makes errors and new instructions point here. A library's keep pointing at its caller.
    fn point_at(&mut self, span: Span) {
        if span.is_defined() && std::ptr::eq(self.frame.unit, &self.parsed.unit) {
            self.b.span = span;
        }
    }
}
