//! Cooperative matrices, which are spread over a subgroup's lanes as [`Fragment`]s.

use naga::{CooperativeData, CooperativeRole, TypeInner};

use super::*;
use crate::ir::Pure::*;
use crate::passes::lanes::fragment_origin;

#[derive(Clone, Copy)]
struct Shape {
    size: u32,
    scalar: Scalar,
    fragment: Fragment,
}

/// Where a matrix lies in an array of scalars or of vectors.
struct Tile {
    array: Place,
    /// The element that it starts at.
    first: Value,
    /// Elements from one row to the next, or from one column to the next.
    stride: Value,
    /// Scalars in an element.
    width: u32,
    row_major: bool,
}

impl Lowerer<'_> {
    fn shape(&self, expression: Handle<Expression>) -> Result<Shape> {
        let TypeInner::CooperativeMatrix { rows, scalar, role, .. } = *self.type_of(expression)
        else {
            return Err(self.error("expected a cooperative matrix"));
        };
        let fragment = match role {
            CooperativeRole::A => Fragment::A,
            CooperativeRole::B => Fragment::B,
            CooperativeRole::C => Fragment::C,
        };
        let size = rows as u32;
        let present = self.target.matrices.iter().any(|shape| shape.size == size);
        self.require(present, format_args!("{size} x {size} cooperative matrices"))?;
        match self.b.module.invocations() {
            count if count % SUBGROUP_SIZE == 0 => Ok(Shape { size, scalar: types::scalar(scalar), fragment }),
            count => Err(self.error(format!(
                "cooperative matrices need whole subgroups of {SUBGROUP_SIZE}, and the workgroup has {count} invocations"
            ))),
        }
    }

    fn tile(&mut self, data: &CooperativeData) -> Result<Tile> {
        let Place { mut access, layout } = self.pointer(data.pointer)?;
        let (last, width) = (access.path.pop(), layout.scalar_count());
        let array = self.b.module.layout_at(access.var, &access.path).clone();
        let plain = matches!(*layout, Layout::Scalar(_) | Layout::Vector { len: 2 | 4, .. });
        let shared = self.b.module.variables[access.var].space != Space::Private;
        let (Some(Step::Index(first)), Layout::Array { .. }, true) =
            (last, &array, plain && shared)
        else {
            return Err(self.error(
                "a cooperative matrix must start at an element of an array of scalars, `vec2` or `vec4`, in storage or workgroup memory",
            ));
        };
        let stride = self.scalar(data.stride)?;
        if !self.b.ty(stride).is_int() {
            return Err(self.error("the stride of a cooperative matrix must be an integer"));
        }
        let stride = self.b.resize(stride, self.b.ty(first), false);
        let array = Place { access, layout: Arc::new(array) };
        Ok(Tile { array, first, stride, width, row_major: data.row_major })
    }

    /// The places of this lane's values, each checked alone.
    fn fragment_places(&mut self, shape: Shape, tile: &Tile) -> Result<Vec<Place>> {
        let (row, column) = fragment_origin(&mut self.b, shape.fragment);
        let place = |index: u32| {
            let (b, (down, across)) = (&mut self.b, shape.fragment.offset(index));
            let mut along = [(row, down), (column, across)].map(|(start, offset)| {
                let position = b.with_constant(Add, start, offset.into());
                b.resize(position, b.ty(tile.first), false)
            });
            along.rotate_left(usize::from(!tile.row_major));
            let line = b.binary(Mul, along[0], tile.stride);
            let within = b.with_constant(UDiv, along[1], tile.width.into());
            let component = b.with_constant(URem, along[1], tile.width.into());
            let position = self.fold_left(Add, &[tile.first, line, within]);
            let element = self.element(&tile.array, position, false)?;
            if tile.width == 1 { Ok(element) } else { self.element(&element, component, false) }
        };
        (0..shape.size * shape.size / SUBGROUP_SIZE).map(place).collect()
    }

    pub(super) fn load_matrix(
        &mut self,
        result: Handle<Expression>,
        data: &CooperativeData,
    ) -> Result<Val> {
        let (shape, tile) = (self.shape(result)?, self.tile(data)?);
        self.note_unchecked();
        let native =
            |m: &crate::MatrixShape| m.accelerated && (m.size, m.input) == (16, Scalar::F16);
        let shared = self.b.module.variables[tile.array.access.var].space == Space::Workgroup;
        let at_once = shared
            && (shape.size, shape.scalar) == (16, Scalar::F16)
            && self.target.matrices.iter().any(native);
        let each = |this: &mut Self| -> Result<Values> {
            let places = this.fragment_places(shape, &tile)?;
            places.iter().map(|place| Ok(this.load_scalars(place)?[0])).collect()
        };
        let Some((suits, op, stride)) =
            at_once.then(|| self.whole_tile(shape, &tile)).transpose()?.flatten()
        else {
            return Ok(each(self)?.into_iter().collect());
        };
        let (label, types) = (self.b.label(), [Type::F16; 8]);
        self.b.open();
        let values = self.b.emit(op, &[stride], &types);
        let whole = self.b.close(Exit::Break(label, values));
        self.b.open();
        let values = each(self)?;
        let regions = vec![whole, self.b.close(Exit::Break(label, values))];
        let branch = Construct { label, kind: Kind::If, regions };
        Ok(self.b.construct(branch, &[suits], &types).into_iter().collect())
    }

    /// When a tile is aligned and in bounds, how to load it then, and its stride in scalars.
    fn whole_tile(&mut self, shape: Shape, tile: &Tile) -> Result<Option<(Value, Op, Value)>> {
        const ALIGN: u64 = 16;
        let Linear { offset, terms, .. } = self.b.module.linear(&tile.array.access);
        let strides = terms.iter().map(|term| u64::from(term.1));
        if strides.chain([offset]).any(|bytes| bytes % ALIGN != 0) {
            return Ok(None);
        }
        let (length, width) = (self.length(&tile.array)?, u64::from(tile.width));
        let b = &mut self.b;
        let either = b.binary(Or, tile.first, tile.stride);
        let misalignment = b.with_constant(And, either, ALIGN / 2 / width - 1);
        let aligned = b.with_constant(Eq, misalignment, 0);
        let last_line = b.with_constant(Mul, tile.stride, 15);
        let last = b.binary(Add, tile.first, last_line);
        let last = b.with_constant(Add, last, 16 / width - 1);
        let inside = [tile.stride, last].map(|value| b.binary(ULt, value, length));
        let (stride, zero) = (b.with_constant(Mul, tile.stride, width), b.u32(0));
        let mut access = tile.array.access.then(Step::Index(tile.first));
        access.path.extend((width > 1).then_some(Step::Index(zero)));
        let conditions: Values =
            [aligned].into_iter().chain(inside).chain(access.guard.take()).collect();
        let op = Op::LoadTile { access, fragment: shape.fragment, row_major: tile.row_major };
        Ok(Some((self.fold_left(And, &conditions), op, stride)))
    }

    pub(super) fn store_matrix(
        &mut self,
        matrix: Handle<Expression>,
        data: &CooperativeData,
    ) -> Result<()> {
        let (shape, tile, values) = (self.shape(matrix)?, self.tile(data)?, self.scalars(matrix)?);
        for (place, &value) in self.fragment_places(shape, &tile)?.iter().zip(&*values) {
            self.store(place, &Val::from_iter([value]))?;
        }
        Ok(())
    }

    pub(super) fn multiply_matrices(&mut self, operands: [Handle<Expression>; 3]) -> Result<Val> {
        let [a, b, c] =
            [self.shape(operands[0])?, self.shape(operands[1])?, self.shape(operands[2])?];
        let [left, right, sum] = [a, b, c].map(|m| format!("{0} x {0} `{1}`", m.size, m.scalar));
        if left != right || a.size != c.size {
            let fault = format!("cannot multiply {left} by {right} and add {sum}");
            return Err(self.error(fault + ": sizes, and the factors' types, must agree"));
        }
        let offered =
            |m: &crate::MatrixShape| (m.size, m.input, m.output) == (a.size, a.scalar, c.scalar);
        let feature = format_args!("the product of {left} matrices added to {sum}");
        self.require(self.target.matrices.iter().any(offered), feature)?;
        self.caveat("matrix units round differently on each device");
        self.note_unchecked();
        let lists = operands.iter().map(|&m| self.scalars(m)).collect::<Result<Vec<_>>>()?;
        let (op, types) = (Op::Subgroup(SubgroupOp::MatrixMulAdd(a.size)), self.b.types(&lists[2]));
        Ok(self.b.emit(op, &lists.concat(), &types).into_iter().collect())
    }
}
