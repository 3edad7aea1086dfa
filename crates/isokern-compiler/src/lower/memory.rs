//! Places: stepping into them with bounds checks, and moving values of any type in and out.

use super::types::{MOST_SCALARS, flattened};
use super::*;

impl Layout {
    fn is_leaf(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Atomic(_) | Self::Vector { .. })
    }

    /// The number of members or elements.
    fn part_count(&self) -> u32 {
        self.elements().map_or(self.fields().len() as u32, |(_, _, len)| len.unwrap_or(0))
    }

    /// Where a member's or element's scalars are among those of the whole.
    pub(super) fn scalar_range(&self, index: u32) -> std::ops::Range<usize> {
        let (start, count) = match self.elements() {
            Some((element, ..)) => (index * element.scalar_count(), element.scalar_count()),
            None => {
                let mut counts = self.fields().iter().map(|field| field.layout.scalar_count());
                (counts.by_ref().take(index as usize).sum(), counts.next().unwrap_or(0))
            }
        };
        start as usize..(start + count) as usize
    }
}

impl Lowerer<'_> {
    /// A member, or an element whose index is a constant.
    pub(super) fn part(&mut self, place: &Place, index: u32) -> Result<Place> {
        match place.layout.fields().get(index as usize) {
            Some(field) => {
                let access = place.access.then(Step::Field(index));
                Ok(Place { access, layout: field.layout.clone() })
            }
            None => {
                let index = self.b.u32(index);
                self.element(place, index, false)
            }
        }
    }

    /// How many elements an array, matrix or vector has.
    pub(super) fn length(&mut self, place: &Place) -> Result<Value> {
        if let Some((_, _, Some(len))) = place.layout.elements() {
            return Ok(self.b.u32(len));
        }
        let length = self.made.lengths.get(&place.access.var);
        let length = *length.ok_or_else(|| Error::internal("a runtime array with no length"))?;
        Ok(self.load_leaf(Access::root(length))[0])
    }

    /// An element, guarded by a check of its index.
    pub(super) fn element(&mut self, place: &Place, index: Value, signed: bool) -> Result<Place> {
        if place.access.path.is_empty() && self.made.scenes.contains(&place.access.var) {
            return Ok(self.unchecked_element(place, index, Type::I32, signed));
        }
        let length = self.length(place)?;
        let b = &mut self.b;
        // Lengths leave the sign bit clear, so a negative index fails the unsigned comparison.
        let compared = b.ty(index).max(b.ty(length));
        let (wide_index, wide_length) =
            (b.resize(index, compared, signed), b.resize(length, compared, false));
        let inside = b.binary(Pure::ULt, wide_index, wide_length);
        let kept = b.ty(index).clamp(Type::I32, b.ty(length));
        let mut element = self.unchecked_element(place, index, kept, signed);
        element.access.guard = self.b.also(place.access.guard, inside);
        Ok(element)
    }

    fn unchecked_element(&mut self, place: &Place, index: Value, ty: Type, signed: bool) -> Place {
        let layout = match &*place.layout {
            Layout::Array { element, .. } | Layout::Matrix { column: element, .. } => {
                element.clone()
            }
            vector => Arc::new(Layout::Scalar(vector.scalar().unwrap_or(Scalar::U32))),
        };
        Place { access: place.access.then(Step::Index(self.b.resize(index, ty, signed))), layout }
    }

    pub(super) fn temporary(&mut self, layout: Arc<Layout>) -> Place {
        self.variable("(a value)", Space::Private, layout)
    }

    /// Memory that holds a value, so that it can be indexed.
    pub(super) fn materialise(&mut self, value: &Val, layout: Arc<Layout>) -> Result<Place> {
        match value {
            Val::Stored(place) | Val::Pointer(place) => Ok(place.clone()),
            Val::Scalars(values) if values.len() > 4 && self.is_constant(value) => {
                Ok(self.table(values, layout))
            }
            _ => {
                let place = self.temporary(layout);
                self.store(&place, value)?;
                Ok(place)
            }
        }
    }

    pub(super) fn is_constant(&self, value: &Val) -> bool {
        match value {
            Val::Scalars(values) => values.iter().all(|&v| self.b.module.constant(v).is_some()),
            Val::Stored(place) => {
                let space = &self.b.module.variables[place.access.var].space;
                matches!(space, Space::Constant(_)) && place.access.path.is_empty()
            }
            other => matches!(other, Val::Zero),
        }
    }

    fn table(&mut self, values: &Rc<[Value]>, layout: Arc<Layout>) -> Place {
        let key = (values.clone(), layout.clone());
        if let Some(found) = self.made.tables.get(&key) {
            return found.clone();
        }
        let mut bytes = vec![0; layout.size() as usize];
        let mut bits = values.iter().filter_map(|&value| self.b.module.constant(value));
        layout.for_each_scalar(0, &mut |offset, scalar| {
            let (size, bits) = (scalar.size() as usize, bits.next().unwrap_or(0).to_le_bytes());
            bytes[offset as usize..][..size].copy_from_slice(&bits[..size]);
        });
        let place = self.variable("(a constant)", Space::Constant(bytes.into()), layout);
        self.made.tables.insert(key, place.clone());
        place
    }

    pub(super) fn zero(&mut self, layout: &Layout) -> Val {
        if layout.scalar_count() > MOST_SCALARS {
            return Val::Zero;
        }
        flattened(layout).into_iter().map(|ty| self.b.constant(ty, 0)).collect()
    }

    /// The value in a place. `layout` is the value's own, in which narrow types have widened.
    pub(super) fn load(&mut self, place: &Place, layout: Arc<Layout>) -> Result<Val> {
        if layout.scalar_count() <= MOST_SCALARS {
            return Ok(self.load_scalars(place)?.into_iter().collect());
        }
        if self.b.module.variables[place.access.var].space.is_read_only() {
            return Ok(Val::Stored(place.clone()));
        }
        let copy = self.temporary(layout);
        self.store(&copy, &Val::Stored(place.clone()))?;
        Ok(Val::Stored(copy))
    }

    pub(super) fn load_scalars(&mut self, place: &Place) -> Result<Vec<Value>> {
        if place.layout.is_leaf() {
            return Ok(self.load_leaf(place.access.clone()).into_vec());
        }
        let mut values = Vec::new();
        for index in 0..place.layout.part_count() {
            let part = self.part(place, index)?;
            values.extend(self.load_scalars(&part)?);
        }
        Ok(values)
    }

    fn load_leaf(&mut self, access: Access) -> Values {
        let Linear { offset, terms, scalar, .. } = self.b.module.linear(&access);
        let fixed = match self.b.module.variables[access.var].space {
            Space::Values(base) if terms.is_empty() && access.guard.is_none() => Some(base),
            _ => None,
        };
        let mut values = self.b.load(access);
        for (index, value) in (0..).zip(&mut values) {
            let at = fixed.map(|base| base + offset as u32 + index * scalar.size());
            if let Some(bits) = at.and_then(|at| self.known_bits(at, scalar.size())) {
                *value = self.b.constant(Type::of(scalar), bits);
            }
            *value = widen(&mut self.b, scalar, *value);
        }
        values
    }

    /// What the variant fixes these bytes of the value block to.
    fn known_bits(&self, offset: u32, size: u32) -> Option<u64> {
        let word = |offset: u32| self.variant.known.get(&(offset & !3)).map(|&w| u64::from(w));
        let high = if size > 4 { word(offset + 4)? } else { 0 };
        Some(high << 32 | word(offset)? >> (offset % 4 * 8))
    }

    pub(super) fn store(&mut self, place: &Place, value: &Val) -> Result<()> {
        let private = self.b.module.variables[place.access.var].space == Space::Private;
        let whole = private && place.access.path.is_empty();
        match value {
            Val::Zero if whole => {
                self.b.emit(Op::Clear(place.access.var), &[], &[]);
                Ok(())
            }
            Val::Scalars(values) => self.store_scalars(place, values),
            _ if place.layout.scalar_count() <= MOST_SCALARS => {
                let values = match value {
                    Val::Stored(source) => self.load_scalars(source)?.into_iter().collect(),
                    _ => self.zero(&place.layout),
                };
                self.store(place, &values)
            }
            _ => self.store_parts(place, value),
        }
    }

    /// Copies a large aggregate: a struct member by member, and an array in a loop.
    fn store_parts(&mut self, place: &Place, value: &Val) -> Result<()> {
        let part_of = |this: &mut Self, part: &dyn Fn(&mut Self, &Place) -> Result<Place>| {
            let to = part(this, place)?;
            match value {
                Val::Stored(source) => {
                    part(this, source).and_then(|from| this.store(&to, &Val::Stored(from)))
                }
                _ => this.store(&to, value),
            }
        };
        if place.layout.elements().is_none() {
            return (0..place.layout.part_count())
                .try_for_each(|index| part_of(self, &|this, whole| this.part(whole, index)));
        }
        let range = [0, place.layout.part_count(), 1].map(|bound| self.b.u32(bound));
        let counter = self.b.open_range(range);
        let index = counter.index;
        part_of(self, &|this, whole| Ok(this.unchecked_element(whole, index, Type::I32, false)))?;
        self.b.close_range(counter);
        Ok(())
    }

    fn store_scalars(&mut self, place: &Place, mut values: &[Value]) -> Result<()> {
        if let Some(scalar) = place.layout.scalar().filter(|_| place.layout.is_leaf()) {
            let values: Values = values.iter().map(|&v| narrow(&mut self.b, scalar, v)).collect();
            self.b.store(place.access.clone(), &values);
            return Ok(());
        }
        for index in 0..place.layout.part_count() {
            let part = self.part(place, index)?;
            let (own, rest) = values.split_at(part.layout.scalar_count() as usize);
            self.store_scalars(&part, own)?;
            values = rest;
        }
        Ok(())
    }
}

fn widen(b: &mut Builder, scalar: Scalar, bits: Value) -> Value {
    match scalar {
        Scalar::I8 => {
            let high = b.with_constant(Pure::Shl, bits, 24);
            b.with_constant(Pure::SShr, high, 24)
        }
        Scalar::Bf16 => {
            let high = b.with_constant(Pure::Shl, bits, 16);
            b.convert(Pure::Bitcast, high, Type::F32)
        }
        _ => bits,
    }
}

/// Integers keep their low bits. A `bf16` rounds to nearest even, and NaN stays NaN.
fn narrow(b: &mut Builder, scalar: Scalar, value: Value) -> Value {
    if scalar != Scalar::Bf16 {
        return value;
    }
    let bits = b.convert(Pure::Bitcast, value, Type::I32);
    let high = b.with_constant(Pure::UShr, bits, 16);
    let odd = b.with_constant(Pure::And, high, 1);
    let biased = b.binary(Pure::Add, bits, odd);
    let biased = b.with_constant(Pure::Add, biased, 0x7fff);
    let rounded = b.with_constant(Pure::UShr, biased, 16);
    let (is_nan, nan) = (b.binary(Pure::FNe, value, value), b.u32(0x7fc0));
    b.select(is_nan, nan, rounded)
}
