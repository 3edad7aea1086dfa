//! The entry point: its workgroup size, built-in inputs, initial memory and overrides.

use naga::{BuiltIn, TypeInner};
use smallvec::smallvec;

use super::*;

/// A workgroup's position and the grid's size, along each axis.
type Position = [[Value; 3]; 2];

impl Lowerer<'_> {
    pub(super) fn entry_point(&mut self, index: usize) -> Result<()> {
        let module = &self.parsed.unit.module;
        let entry = &module.entry_points[index];
        self.check_override_names()?;
        self.b.module.interface.entry = entry.name.clone();
        self.b.module.interface.workgroup_size = self.workgroup_size(entry)?;
        let grid = self.declare_globals()?;
        let label = self.b.label();
        self.b.open_function();
        match grid {
            Some(grid) => self.each_workgroup(index, &grid)?,
            None => {
                let along = |op: fn(u8) -> Pure| [0, 1, 2].map(|axis| self.b.position(op(axis)));
                let position = [Pure::GroupId, Pure::GroupCount].map(along);
                self.workgroup(index, position)?;
            }
        }
        let body = self.b.close(Exit::Break(label, Values::new()));
        let (name, params, results) = (entry.name.clone(), Values::new(), Vec::new());
        self.b.module.functions.push(Function { name, params, results, label, body });
        Ok(())
    }

    fn workgroup_size(&mut self, entry: &naga::EntryPoint) -> Result<[u32; 3]> {
        let mut size = entry.workgroup_size;
        for (size, expression) in
            size.iter_mut().zip(entry.workgroup_size_overrides.unwrap_or_default())
        {
            if let Some(expression) = expression {
                self.point_at(self.frame.expressions.get_span(expression));
                let value = self.global_value(expression)?;
                *size = self.positive_constant(&value, "a workgroup size")?;
            }
        }
        let invocations: u128 = size.iter().map(|&size| u128::from(size)).product();
        let most = self.target.max_workgroup_invocations;
        self.point_at(entry.function.body.span_iter().next().map(|s| *s.1).unwrap_or_default());
        let feature = format_args!("a workgroup of {invocations} invocations; the limit is {most}");
        self.require(invocations <= most.into(), feature)?;
        Ok(size)
    }

    /// Has the launched workgroups take those of the real grid in turn.
    fn each_workgroup(&mut self, entry: usize, grid: &Place) -> Result<()> {
        let counts = self.load_scalars(grid)?;
        let b = &mut self.b;
        let (first, step) = (b.position(Pure::GroupId(0)), b.position(Pure::GroupCount(0)));
        let layer = b.binary(Pure::Mul, counts[0], counts[1]);
        let total = b.binary(Pure::Mul, layer, counts[2]);
        let (label, index) = (b.label(), b.fresh(&[Type::I32]));
        b.open();
        let done = b.binary(Pure::ULe, total, index[0]);
        b.exit_if(done, Exit::Break(label, Values::new()));
        let row = b.binary(Pure::UDiv, index[0], counts[0]);
        let id = [(Pure::URem, index[0], 0), (Pure::URem, row, 1), (Pure::UDiv, row, 1)]
            .map(|(op, dividend, axis)| b.binary(op, dividend, counts[axis]));
        if self.workgroup(entry, [id, [counts[0], counts[1], counts[2]]])? {
            self.b.emit(Op::Barrier, &[], &[]);
        }
        let b = &mut self.b;
        let left = b.binary(Pure::Sub, total, index[0]);
        let step = b.binary(Pure::UMin, step, left);
        let next = b.binary(Pure::Add, index[0], step);
        let regions = vec![b.close(Exit::Continue(label, smallvec![next]))];
        b.construct(Construct { label, kind: Kind::Loop(index), regions }, &[first], &[]);
        Ok(())
    }

    /// Runs one workgroup, and tells whether it has workgroup memory.
    fn workgroup(&mut self, entry: usize, position: Position) -> Result<bool> {
        let unit = &self.parsed.unit;
        let mut shares_memory = false;
        for handle in self.plan.globals.clone() {
            let global = &unit.module.global_variables[handle];
            let place = self.made.globals[&handle].clone();
            self.point_at(unit.module.global_variables.get_span(handle));
            let space = &self.b.module.variables[place.access.var].space;
            shares_memory |= *space == Space::Workgroup;
            if let Some(init) = global.init {
                let value = self.global_value(init)?;
                self.store(&place, &value)?;
            } else if matches!(space, Space::Workgroup | Space::Private) {
                self.b.emit(Op::Clear(place.access.var), &[], &[]);
            }
        }
        if shares_memory {
            self.b.emit(Op::Barrier, &[], &[]);
        }
        let function = &unit.module.entry_points[entry].function;
        let mut arguments = Vec::new();
        for argument in &function.arguments {
            let bindings = match &unit.module.types[argument.ty].inner {
                TypeInner::Struct { members, .. } => members.iter().map(|m| &m.binding).collect(),
                _ => vec![&argument.binding],
            };
            let inputs = bindings.into_iter().map(|binding| self.input(binding, position));
            arguments.push(inputs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());
        }
        self.inline(unit, function, unit.module.functions.len() + entry, arguments)?;
        Ok(shares_memory)
    }

    fn input(&mut self, binding: &Option<naga::Binding>, [id, counts]: Position) -> Result<Values> {
        let (size, b) = (self.b.module.interface.workgroup_size, &mut self.b);
        let local = |b: &mut Builder, axis: usize| match axis {
            _ if size[axis] == 1 => b.u32(0),
            _ if size[axis] == b.module.invocations() => b.position(Pure::LocalIndex),
            _ => b.position(Pure::LocalId(axis as u8)),
        };
        let global = |b: &mut Builder, axis: usize| {
            let first = b.with_constant(Pure::Mul, id[axis], size[axis].into());
            let local = local(b, axis);
            b.binary(Pure::Add, first, local)
        };
        Ok(match binding.as_ref().and_then(naga::Binding::to_built_in) {
            Some(BuiltIn::GlobalInvocationId) => (0..3).map(|axis| global(b, axis)).collect(),
            Some(BuiltIn::LocalInvocationId) => (0..3).map(|axis| local(b, axis)).collect(),
            Some(BuiltIn::LocalInvocationIndex) => smallvec![b.position(Pure::LocalIndex)],
            Some(BuiltIn::WorkGroupId) => id[..].into(),
            Some(BuiltIn::NumWorkGroups) => counts[..].into(),
            Some(BuiltIn::SubgroupSize) => smallvec![b.u32(SUBGROUP_SIZE)],
            Some(BuiltIn::SubgroupInvocationId) => smallvec![b.lane()],
            Some(BuiltIn::NumSubgroups) => {
                smallvec![b.u32(b.module.invocations().div_ceil(SUBGROUP_SIZE))]
            }
            Some(BuiltIn::SubgroupId) => {
                let index = b.position(Pure::LocalIndex);
                smallvec![b.with_constant(Pure::UDiv, index, SUBGROUP_SIZE.into())]
            }
            other => return Err(self.unsupported(format_args!("the input {other:?}"))),
        })
    }

    fn check_override_names(&self) -> Result<()> {
        let overrides = &self.parsed.unit.module.overrides;
        let declared = |key: &String| overrides.iter().any(|(_, item)| is_named(item, key));
        let Some(key) = self.parsed.program.overrides.keys().find(|key| !declared(key)) else {
            return Ok(());
        };
        let names = self.parsed.overrides().join("`, `");
        let known = if names.is_empty() { "none".into() } else { format!("`{names}`") };
        Err(self.error(format!("there is no override `{key}`; the program declares {known}")))
    }

    pub(super) fn override_value(&mut self, handle: Handle<naga::Override>) -> Result<Val> {
        let module = &self.parsed.unit.module;
        let item = &module.overrides[handle];
        let given = self.parsed.program.overrides.iter().find(|(key, _)| is_named(item, key));
        let scalar = module.types[item.ty].inner.scalar().map_or(Scalar::U32, types::scalar);
        let fault = match (given.map(|(_, bits)| f64::from_bits(*bits)), item.init) {
            (Some(value), _) => match override_bits(scalar, value) {
                Some(bits) => return Ok(Val::from_iter([self.b.constant(Type::of(scalar), bits)])),
                None => format!("is of type `{scalar}`, which cannot hold {value}"),
            },
            (None, Some(init)) => return self.global_value(init),
            (None, None) => "has no default, and was given no value".into(),
        };
        self.point_at(module.overrides.get_span(handle));
        let name = item.name.as_deref().unwrap_or_default();
        Err(self.error(format!("the override `{name}` {fault}")))
    }

    pub(super) fn positive_constant(&self, value: &Val, what: &str) -> Result<u32> {
        let Val::Scalars(values) = value else { return Err(Error::internal("a size in memory")) };
        match self.b.module.constant(values[0]).map(|bits| self.b.ty(values[0]).signed(bits)) {
            Some(size @ 1..) => Ok(size as u32),
            Some(size) => Err(self.error(format!("{what} must be positive, and is {size}"))),
            None => Err(self.error(format!("{what} cannot depend on a maths function"))),
        }
    }
}

fn is_named(item: &naga::Override, key: &str) -> bool {
    item.name.as_deref() == Some(key) || item.id.is_some_and(|id| key.parse() == Ok(id))
}

fn override_bits(scalar: Scalar, value: f64) -> Option<u64> {
    let ty = Type::of(scalar);
    if ty.is_float() {
        return Some(ty.round(value)).filter(|&bits| ty.to_f64(bits).is_finite());
    }
    let bits = value as i64 as u64 & ty.mask();
    let held = if scalar.is_signed() { ty.signed(bits) as f64 } else { bits as f64 };
    (held == value).then_some(bits)
}
