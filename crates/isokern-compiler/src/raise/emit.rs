//! Writes the rewritten IR as a naga module: its types, variables, functions and values.
//!
//! Every value gets a statement of its own, which also keeps Metal from fusing across two of them.

use std::num::NonZeroU32;

use cranelift_entity::{EntityRef, SecondaryMap};
use naga::{
    AddressSpace, Block, BuiltIn, Expression, Handle, Span, Statement, StorageAccess, TypeInner,
    VectorSize,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::control::Carried;
use super::operations::carrier;
use super::{BUFFER_GROUP, Dialect, VALUE_GROUP};
use crate::ir::*;
use crate::{Layout, Scalar};

pub(super) type Expr = Handle<Expression>;
pub(super) type Exprs = SmallVec<[Expr; 4]>;
pub(super) type Global = Handle<naga::GlobalVariable>;

/// The name of an array of bytes, whose elements naga takes for `u32`.
pub(super) const BYTES: &str = "Bytes";

/// The first arguments of every function. The last is there only with wide subgroups.
#[derive(Clone, Copy)]
pub(super) enum Position {
    LocalIndex,
    GroupId,
    GroupCount,
    DeviceLane,
}

pub(super) struct Emitter<'a> {
    pub ir: &'a Module,
    pub dialect: Dialect,
    pub module: naga::Module,
    /// The workgroup arrays that matrices pass through.
    pub tiles: FxHashMap<Type, Global>,
    pub globals: FxHashMap<Var, Global>,
    /// Each finished function, with the private variables that take its results.
    pub functions: Vec<(Handle<naga::Function>, Vec<Global>)>,
    function: naga::Function,
    block: Block,
    values: SecondaryMap<Value, Option<Expr>>,
    /// Pointers to the variables that hold values which would be out of scope where they are used.
    pub spilled: SecondaryMap<Value, Option<Expr>>,
    pub labels: SecondaryMap<Label, Carried>,
    /// How many blocks are open.
    pub depth: u32,
    /// Whether writable storage can have been touched by now, so that barriers must order it.
    pub touched_storage: bool,
}

pub(super) fn emit(ir: &Module, dialect: Dialect) -> naga::Module {
    let mut emitter = Emitter {
        ir,
        dialect,
        module: naga::Module::default(),
        tiles: FxHashMap::default(),
        globals: FxHashMap::default(),
        functions: Vec::new(),
        function: naga::Function::default(),
        block: Block::new(),
        values: SecondaryMap::new(),
        spilled: SecondaryMap::new(),
        labels: SecondaryMap::new(),
        depth: 0,
        touched_storage: false,
    };
    for var in ir.used_variables() {
        let global = emitter.variable(&ir.variables[var]);
        emitter.globals.insert(var, global);
    }
    for function in ir.functions.values() {
        emitter.function(function, std::ptr::eq(function, ir.entry()));
    }
    emitter.module
}

pub(super) fn stored(scalar: Scalar) -> naga::Scalar {
    match scalar {
        Scalar::U16 => naga::Scalar::U16,
        Scalar::I32 => naga::Scalar::I32,
        Scalar::I64 => naga::Scalar::I64,
        other => carrier(Type::of(other)),
    }
}

fn vector(scalar: naga::Scalar, len: usize) -> TypeInner {
    let size = [VectorSize::Bi, VectorSize::Tri, VectorSize::Quad][len - 2];
    TypeInner::Vector { size, scalar }
}

impl Emitter<'_> {
    pub fn ty(&mut self, inner: TypeInner) -> Handle<naga::Type> {
        self.module.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
    }

    pub fn value_type(&mut self, ty: Type) -> Handle<naga::Type> {
        self.ty(TypeInner::Scalar(carrier(ty)))
    }

    pub fn layout(&mut self, layout: &Layout) -> Handle<naga::Type> {
        let mut name = None;
        let inner = match *layout {
            Layout::Scalar(scalar) => TypeInner::Scalar(stored(scalar)),
            Layout::Atomic(scalar) => TypeInner::Atomic(stored(scalar)),
            Layout::Vector { scalar, len } => vector(stored(scalar), len as usize),
            Layout::Array { ref element, len, stride } => {
                name = (stride == 1).then(|| BYTES.into());
                let len = len.and_then(NonZeroU32::new);
                let size = len.map_or(naga::ArraySize::Dynamic, naga::ArraySize::Constant);
                let stride = if stride == 1 { 4 } else { stride };
                TypeInner::Array { base: self.layout(element), size, stride }
            }
            _ => unreachable!("variables are flat by now"),
        };
        self.module.types.insert(naga::Type { name, inner }, Span::UNDEFINED)
    }

    pub fn global(&mut self, name: &str, space: AddressSpace, ty: Handle<naga::Type>) -> Global {
        let (name, memory_decorations) = (Some(name.into()), naga::MemoryDecorations::empty());
        let global =
            naga::GlobalVariable { name, space, binding: None, ty, init: None, memory_decorations };
        self.module.global_variables.append(global, Span::UNDEFINED)
    }

    fn variable(&mut self, variable: &Variable) -> Global {
        let ty = self.layout(&variable.layout);
        let (space, binding) = match variable.space {
            Space::Buffer { slot, writable, .. } => {
                let mut access = StorageAccess::LOAD;
                access.set(StorageAccess::STORE, writable);
                (AddressSpace::Storage { access }, Some((BUFFER_GROUP, slot)))
            }
            Space::Values(_) => (AddressSpace::Uniform, Some((VALUE_GROUP, 0))),
            Space::Workgroup => (AddressSpace::WorkGroup, None),
            Space::Private | Space::Constant(_) => (AddressSpace::Private, None),
        };
        let global = self.global(&format!("m_{}", variable.name), space, ty);
        let mut init = None;
        if let Space::Constant(bytes) = &variable.space {
            let expressions = &mut self.module.global_expressions;
            let components = (0..variable.layout.size() as usize / 4).map(|word| {
                let bytes = std::array::from_fn(|i| bytes.get(4 * word + i).copied().unwrap_or(0));
                let literal = naga::Literal::U32(u32::from_le_bytes(bytes));
                expressions.append(Expression::Literal(literal), Span::UNDEFINED)
            });
            let table = Expression::Compose { ty, components: components.collect() };
            init = Some(expressions.append(table, Span::UNDEFINED));
        }
        let declared = &mut self.module.global_variables[global];
        declared.binding = binding.map(|(group, binding)| naga::ResourceBinding { group, binding });
        declared.init = init;
        global
    }

    fn function(&mut self, function: &Function, is_entry: bool) {
        let (one, three) = (self.value_type(Type::I32), self.ty(vector(naga::Scalar::U32, 3)));
        let positions = [
            ("local_index", one, BuiltIn::LocalInvocationIndex),
            ("group_id", three, BuiltIn::WorkGroupId),
            ("group_count", three, BuiltIn::NumWorkGroups),
            ("device_lane", one, BuiltIn::SubgroupInvocationId),
        ];
        for &(name, ty, built_in) in &positions[..self.position_count()] {
            let binding = is_entry.then_some(naga::Binding::BuiltIn(built_in));
            self.function.arguments.push(naga::FunctionArgument {
                name: Some(name.into()),
                ty,
                binding,
            });
        }
        for &param in &function.params {
            let (index, ty) = (self.function.arguments.len(), self.value_type(self.ir.ty(param)));
            self.function.arguments.push(naga::FunctionArgument { name: None, ty, binding: None });
            self.values[param] = Some(self.expression(Expression::FunctionArgument(index as u32)));
        }
        let mut results = Vec::new();
        for &ty in &function.results {
            let ty = self.value_type(ty);
            let global = self.global("result", AddressSpace::Private, ty);
            let pointer = self.expression(Expression::GlobalVariable(global));
            self.labels[function.label].results.push(pointer);
            results.push(global);
        }
        self.labels[function.label].leave = Some(Statement::Return { value: None });
        self.touched_storage = false;
        self.function.body = self.nested(|e| e.region(&function.body));
        let mut written = std::mem::take(&mut self.function);
        if !is_entry {
            written.name = Some(format!("f_{}", function.name));
            self.functions.push((self.module.functions.append(written, Span::UNDEFINED), results));
            return;
        }
        // Metal's and Direct3D's identifiers are ASCII.
        let name = self.ir.interface.entry.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.module.entry_points.push(naga::EntryPoint {
            name: format!("kernel_{name}"),
            stage: naga::ShaderStage::Compute,
            early_depth_test: None,
            workgroup_size: [self.ir.invocations(), 1, 1],
            workgroup_size_overrides: None,
            function: written,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
    }

    pub fn position_count(&self) -> usize {
        3 + usize::from(self.dialect.has_wide_subgroups())
    }

    pub fn position(&mut self, position: Position) -> Expr {
        self.expression(Expression::FunctionArgument(position as u32))
    }

    /// An expression that is evaluated here.
    pub fn expression(&mut self, expression: Expression) -> Expr {
        let is_given = expression.needs_pre_emit();
        let handle = self.function.expressions.append(expression, Span::UNDEFINED);
        if !is_given {
            self.statement(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    /// An expression that a statement gives its value.
    pub fn result_of(
        &mut self,
        result: Expression,
        statement: impl FnOnce(Expr) -> Statement,
    ) -> Expr {
        let result = self.function.expressions.append(result, Span::UNDEFINED);
        self.statement(statement(result));
        result
    }

    pub fn statement(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.block);
        self.depth += 1;
        write(self);
        self.depth -= 1;
        std::mem::replace(&mut self.block, outer)
    }

    pub fn component(&mut self, base: Expr, index: u32) -> Expr {
        self.expression(Expression::AccessIndex { base, index })
    }

    pub fn load(&mut self, pointer: Expr) -> Expr {
        self.expression(Expression::Load { pointer })
    }

    pub fn store(&mut self, pointer: Expr, value: Expr) {
        self.statement(Statement::Store { pointer, value });
    }

    pub fn repeat(&mut self, write: impl FnOnce(&mut Self)) {
        let body = self.nested(write);
        self.statement(Statement::Loop { body, continuing: Block::new(), break_if: None });
    }

    pub fn local(&mut self, name: &str, scalar: naga::Scalar) -> Expr {
        let ty = self.ty(TypeInner::Scalar(scalar));
        let local = naga::LocalVariable { name: Some(name.into()), ty, init: None };
        let local = self.function.local_variables.append(local, Span::UNDEFINED);
        self.expression(Expression::LocalVariable(local))
    }

    pub fn locals(&mut self, like: &[Value]) -> Exprs {
        like.iter().map(|&value| self.local("carried", carrier(self.ir.ty(value)))).collect()
    }

    pub fn values(&mut self, values: &[Value]) -> Exprs {
        let find = |&value: &Value| match (self.ir.constant(value), self.spilled[value]) {
            (Some(bits), _) => self.constant(self.ir.ty(value), bits),
            (_, Some(pointer)) => self.load(pointer),
            _ => self.values[value].expect("a value is defined before its uses"),
        };
        values.iter().map(find).collect()
    }

    /// Has an expression evaluated where it is, and not where it is used.
    pub fn pin(&mut self, expression: Expr, name: &str) {
        if !self.function.expressions[expression].needs_pre_emit() {
            self.function.named_expressions.insert(expression, name.into());
        }
    }

    pub fn define(&mut self, values: &[Value], expressions: impl IntoIterator<Item = Expr>) {
        for (&value, expression) in values.iter().zip(expressions) {
            self.pin(expression, &format!("v{}", value.index()));
            self.values[value] = Some(expression);
        }
    }
}
