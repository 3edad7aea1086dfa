//! Expressions: constructing values and taking them apart.

use naga::{Literal, RelationalFunction};

use super::types::MOST_SCALARS;
use super::*;

impl Lowerer<'_> {
    /// An expression that has been evaluated, or that may be evaluated anywhere.
    pub(super) fn value(&mut self, expression: Handle<Expression>) -> Result<Val> {
        match self.frame.values.get(&expression) {
            Some(Val::Skipped) => {
                self.point_at(self.frame.expressions.get_span(expression));
                Err(self.error("a `continue` skips this value, which the `continuing` block uses"))
            }
            Some(value) => Ok(value.clone()),
            // A constant may be a part of another many times over.
            None if std::ptr::eq(
                self.frame.expressions,
                &self.frame.unit.module.global_expressions,
            ) =>
            {
                self.global_value(expression)
            }
            None => self.evaluate(expression),
        }
    }

    /// A module-scope constant or override expression.
    pub(super) fn global_value(&mut self, expression: Handle<Expression>) -> Result<Val> {
        let key = (std::ptr::from_ref(self.frame.unit), expression);
        if let Some(value) = self.made.constants.get(&key) {
            return Ok(value.clone());
        }
        self.check_size()?;
        let global = Frame::global(self.frame.unit);
        let frame = std::mem::replace(&mut self.frame, global);
        let value = self.evaluate(expression);
        self.frame = frame;
        let value = value?;
        if self.is_constant(&value) {
            self.made.constants.insert(key, value.clone());
        }
        Ok(value)
    }

    pub(super) fn scalars(&mut self, expression: Handle<Expression>) -> Result<Rc<[Value]>> {
        match self.value(expression)? {
            Val::Scalars(values) => Ok(values),
            _ => Err(self.error("expected a value, and found a pointer or a large array")),
        }
    }

    pub(super) fn scalar(&mut self, expression: Handle<Expression>) -> Result<Value> {
        Ok(self.scalars(expression)?[0])
    }

    pub(super) fn pointer(&mut self, expression: Handle<Expression>) -> Result<Place> {
        match self.value(expression)? {
            Val::Pointer(place) => Ok(place),
            _ => Err(self.error("expected a pointer")),
        }
    }

    pub(super) fn evaluate(&mut self, handle: Handle<Expression>) -> Result<Val> {
        if let Some(scalar) = self.type_of(handle).scalar() {
            self.require_type(types::scalar(scalar))?;
        }
        let (module, expressions) = (&self.frame.unit.module, self.frame.expressions);
        Ok(match expressions[handle] {
            Expression::Literal(literal) => {
                let ty = Type::of(types::scalar(literal.scalar()));
                Val::from_iter([self.b.constant(ty, literal_bits(literal))])
            }
            Expression::Constant(constant) => self.global_value(module.constants[constant].init)?,
            Expression::Override(item) => self.override_value(item)?,
            Expression::ZeroValue(ty) => {
                let layout = self.layout(ty)?;
                self.zero(&layout)
            }
            Expression::Compose { ty, ref components } => self.compose(ty, components)?,
            Expression::Splat { size, value } => {
                std::iter::repeat_n(self.scalar(value)?, size as usize).collect()
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.scalars(vector)?;
                pattern[..size as usize].iter().map(|&part| vector[part as usize]).collect()
            }
            Expression::AccessIndex { base, index } => match self.value(base)? {
                Val::Scalars(all) => {
                    all[self.layout_of(base)?.scalar_range(index)].iter().copied().collect()
                }
                whole => self.part_value(handle, base, whole, |this, at| this.part(at, index))?,
            },
            Expression::Access { base, index } => {
                let (whole, signed) = (self.value(base)?, self.scalar_of(index).is_signed());
                let index = self.scalar(index)?;
                // An override can pick a constant, which may then be an array's length.
                if let (Val::Scalars(all), Some(at)) = (&whole, self.b.module.constant(index))
                    && let layout = self.layout_of(base)?
                    && layout.elements().and_then(|e| e.2).is_some_and(|len| at < len.into())
                {
                    return Ok(all[layout.scalar_range(at as u32)].iter().copied().collect());
                }
                self.part_value(handle, base, whole, |this, at| this.element(at, index, signed))?
            }
            Expression::FunctionArgument(index) => self.frame.arguments[index as usize].clone(),
            Expression::GlobalVariable(global) => Val::Pointer(self.made.globals[&global].clone()),
            Expression::LocalVariable(local) => {
                Val::Pointer(self.frame.locals[local.index()].clone())
            }
            Expression::Load { pointer } => {
                let (place, layout) = (self.pointer(pointer)?, self.layout_of(handle)?);
                self.require_atomic(&place)?;
                self.load(&place, layout)?
            }
            Expression::ArrayLength(pointer) => {
                let array = self.pointer(pointer)?;
                let mut length = self.length(&array)?;
                if self.b.ty(length) == Type::I64 {
                    length = self.b.with_constant(Pure::UMin, length, u32::MAX.into());
                }
                Val::from_iter([self.b.resize(length, Type::I32, false)])
            }
            Expression::Unary { op, expr } => {
                let values = self.scalars(expr)?;
                let apply = |&value| match op {
                    naga::UnaryOperator::Negate => self.negate(value),
                    _ => self.b.unary(Pure::Not, value),
                };
                values.iter().map(apply).collect()
            }
            Expression::Binary { op, left, right } => self.binary(op, left, right)?,
            Expression::Select { condition, accept, reject } => {
                let lists =
                    [self.scalars(condition)?, self.scalars(accept)?, self.scalars(reject)?];
                self.each(&lists, |this, [c, a, b, _]| Ok(this.b.select(c, a, b)))?
            }
            Expression::Relational { fun, argument } => {
                let op = if fun == RelationalFunction::All { Pure::And } else { Pure::Or };
                let values = self.scalars(argument)?;
                Val::from_iter([self.fold_left(op, &values)])
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let arguments: Vec<_> =
                    [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect();
                self.builtin(fun, &arguments)?
            }
            Expression::As { expr, target } => {
                let (from, to) = (self.scalar_of(expr), types::scalar(target));
                self.scalars(expr)?.iter().map(|&value| self.convert(value, from, to)).collect()
            }
            Expression::Bitcast { expr, .. } => {
                let (values, to) = (self.scalars(expr)?, Type::of(self.scalar_of(handle)));
                self.bitcast(&values, to)
            }
            Expression::CooperativeLoad { ref data, .. } => self.load_matrix(handle, data)?,
            Expression::CooperativeMultiplyAdd { a, b, c } => self.multiply_matrices([a, b, c])?,
            Expression::RayQueryGetIntersection { query, committed } => {
                self.ray_hit("query_intersection", query, committed)?
            }
            Expression::RayQueryVertexPositions { query, committed } => {
                self.ray_hit("query_vertices", query, committed)?
            }
            _ => return Err(self.unsupported("textures, derivatives and ray pipelines")),
        })
    }

    /// Applies `apply` component by component. A list of one stands for all components.
    pub(super) fn each(
        &mut self,
        lists: &[Rc<[Value]>],
        mut apply: impl FnMut(&mut Self, [Value; 4]) -> Result<Value>,
    ) -> Result<Val> {
        let count = lists.iter().map(|list| list.len()).max().unwrap_or(0);
        let component = |index: usize| {
            let list = |position: usize| &lists[position.min(lists.len() - 1)];
            std::array::from_fn(|position| list(position)[index % list(position).len()])
        };
        (0..count).map(|index| apply(self, component(index))).collect()
    }

    /// A part of a pointer's target, or of a value that is or must be put in memory.
    fn part_value(
        &mut self,
        result: Handle<Expression>,
        base: Handle<Expression>,
        whole: Val,
        step: impl FnOnce(&mut Self, &Place) -> Result<Place>,
    ) -> Result<Val> {
        if let Val::Pointer(place) = &whole {
            return step(self, place).map(Val::Pointer);
        }
        let (outer, inner) = (self.layout_of(base)?, self.layout_of(result)?);
        if let Val::Zero = whole {
            return Ok(self.zero(&inner));
        }
        let place = self.materialise(&whole, outer)?;
        let part = step(self, &place)?;
        match inner.scalar_count() {
            ..=MOST_SCALARS => self.load(&part, inner),
            _ => Ok(Val::Stored(part)),
        }
    }

    fn compose(&mut self, ty: Handle<naga::Type>, parts: &[Handle<Expression>]) -> Result<Val> {
        let layout = self.layout(ty)?;
        let mut scalars = Vec::new();
        if self.gather(parts, &mut scalars)? {
            let whole = Val::Scalars(scalars.into());
            return match layout.scalar_count() {
                ..=MOST_SCALARS => Ok(whole),
                _ => self.materialise(&whole, layout).map(Val::Stored),
            };
        }
        let whole = self.temporary(layout);
        for (index, &part) in (0..).zip(parts) {
            let (place, value) = (self.part(&whole, index)?, self.value(part)?);
            self.store(&place, &value)?;
        }
        Ok(Val::Stored(whole))
    }

    /// Lists the scalars of a constructor's arguments, if they can be had without loads.
    fn gather(&mut self, parts: &[Handle<Expression>], scalars: &mut Vec<Value>) -> Result<bool> {
        let expressions = self.frame.expressions;
        for &part in parts {
            match (self.value(part)?, &expressions[part]) {
                (Val::Scalars(values), _) => scalars.extend(&*values),
                // A row of a large table is itself large, and should not make the table a variable.
                (stored, Expression::Compose { components, .. })
                    if self.is_constant(&stored) && self.gather(components, scalars)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

fn literal_bits(literal: Literal) -> u64 {
    match literal {
        Literal::F64(value) | Literal::AbstractFloat(value) => value.to_bits(),
        Literal::F32(value) => value.to_bits().into(),
        Literal::F16(value) => value.to_bits().into(),
        Literal::U16(value) => value.into(),
        Literal::I16(value) => value as u64,
        Literal::U32(value) => value.into(),
        Literal::I32(value) => value as u64,
        Literal::U64(value) => value,
        Literal::I64(value) | Literal::AbstractInt(value) => value as u64,
        Literal::Bool(value) => value.into(),
    }
}
