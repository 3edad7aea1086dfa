//! naga's types as layouts.

use naga::proc::TypeResolution;
use naga::{ArraySize, ScalarKind, TypeInner};

use super::*;
use crate::Field;
use crate::front::misplaced_narrow_type;

/// A value with more scalars than this stays in memory.
pub(super) const MOST_SCALARS: u32 = 64;
const MAX_TYPE_BYTES: u64 = 1 << 31;
/// Counting a member once for each way to it, since walks over a layout do.
const MAX_TYPE_PARTS: u32 = 1 << 16;
/// Layouts reach the caller, whose stack may be small, and walks over them recurse.
const MAX_TYPE_DEPTH: u32 = 64;

pub(crate) fn scalar(scalar: naga::Scalar) -> Scalar {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => Scalar::Bool,
        (ScalarKind::Uint, 2) => Scalar::U16,
        (ScalarKind::Uint, 4) => Scalar::U32,
        (ScalarKind::Uint, _) => Scalar::U64,
        (ScalarKind::Sint, 2) => Scalar::I16,
        (ScalarKind::Sint, 4) => Scalar::I32,
        (ScalarKind::Sint | ScalarKind::AbstractInt, _) => Scalar::I64,
        (ScalarKind::Float, 2) => Scalar::F16,
        (ScalarKind::Float, 4) => Scalar::F32,
        (ScalarKind::Float | ScalarKind::AbstractFloat, _) => Scalar::F64,
    }
}

pub(super) fn array_of(scalar: Scalar, len: Option<u32>) -> Layout {
    Layout::Array { element: Arc::new(Layout::Scalar(scalar)), len, stride: scalar.size() }
}

/// The types of a value's scalars.
pub(super) fn flattened(layout: &Layout) -> Vec<Type> {
    let mut types = Vec::new();
    layout.for_each_scalar(0, &mut |_, scalar| types.push(Type::of(scalar.widened())));
    types
}

impl<'a> Lowerer<'a> {
    pub(super) fn type_of(&self, expression: Handle<Expression>) -> &'a TypeInner {
        self.frame.types.get(expression, &self.frame.unit.module.types)
    }

    /// The scalar type of a scalar, vector or matrix.
    pub(super) fn scalar_of(&self, expression: Handle<Expression>) -> Scalar {
        self.type_of(expression).scalar().map_or(Scalar::U32, scalar)
    }

    pub(super) fn layout_of(&mut self, expression: Handle<Expression>) -> Result<Arc<Layout>> {
        let types = self.frame.types;
        match &types[expression] {
            TypeResolution::Handle(ty) => self.layout(*ty),
            TypeResolution::Value(inner) => Ok(Arc::new(self.new_layout(inner, None, false)?.0)),
        }
    }

    /// The layout of a value, in which narrow types have widened.
    pub(super) fn layout(&mut self, ty: Handle<naga::Type>) -> Result<Arc<Layout>> {
        Ok(self.counted_layout(ty, false)?.0)
    }

    /// The layout of a variable. Only a storage binding may be an array of a narrow type.
    pub(super) fn variable_layout(
        &mut self,
        ty: Handle<naga::Type>,
        is_storage: bool,
    ) -> Result<Arc<Layout>> {
        let layout = self.counted_layout(ty, true)?.0;
        let direct = is_storage && matches!(layout.elements(), Some((Layout::Scalar(_), ..)));
        match narrow_part(&layout) {
            Some(scalar) if !direct => Err(self.error(misplaced_narrow_type(scalar))),
            _ => Ok(layout),
        }
    }

    fn counted_layout(
        &mut self,
        ty: Handle<naga::Type>,
        narrow: bool,
    ) -> Result<(Arc<Layout>, u32)> {
        let unit = self.frame.unit;
        let key = ((std::ptr::from_ref(unit), ty), narrow);
        if let Some(found) = self.made.layouts.get(&key) {
            return Ok(found.clone());
        }
        let naga::Type { name, inner } = &unit.module.types[ty];
        let (layout, parts) = match unit.narrow(ty) {
            Some(scalar) if narrow => (Layout::Scalar(scalar), 1),
            _ => self.new_layout(inner, name.as_deref(), narrow)?,
        };
        if parts > MAX_TYPE_PARTS {
            return Err(self.error(format!("a type with more than {MAX_TYPE_PARTS} members")));
        }
        if depth(&layout) > MAX_TYPE_DEPTH {
            return Err(self.error(format!("a type nested more than {MAX_TYPE_DEPTH} deep")));
        }
        let made = (Arc::new(layout), parts);
        self.made.layouts.insert(key, made.clone());
        Ok(made)
    }

    /// Offsets are naga's, except that a `bool` takes four bytes.
    fn new_layout(
        &mut self,
        inner: &TypeInner,
        name: Option<&str>,
        narrow: bool,
    ) -> Result<(Layout, u32)> {
        let vector = |of, len| Layout::Vector { scalar: scalar(of), len: u32::from(len) };
        let layout = match *inner {
            TypeInner::Scalar(of) => Layout::Scalar(scalar(of)),
            TypeInner::Atomic(of) => Layout::Atomic(scalar(of)),
            TypeInner::Vector { size, scalar } => vector(scalar, size),
            TypeInner::Matrix { columns, rows, scalar } => {
                Layout::Matrix { column: Arc::new(vector(scalar, rows)), count: columns.into() }
            }
            TypeInner::CooperativeMatrix { columns, rows, scalar: of, .. } => {
                array_of(scalar(of), Some(columns as u32 * rows as u32 / SUBGROUP_SIZE))
            }
            TypeInner::Array { base, size, .. } => {
                let (element, parts) = self.counted_layout(base, narrow)?;
                let stride = element.size().next_multiple_of(element.align());
                let len = match size {
                    ArraySize::Constant(len) => Some(len.get()),
                    ArraySize::Pending(item) => {
                        let len = self.override_value(item)?;
                        Some(self.positive_constant(&len, "an array's length")?)
                    }
                    ArraySize::Dynamic => None,
                };
                self.checked_size(u64::from(len.unwrap_or(0)) * u64::from(stride))?;
                return Ok((Layout::Array { element, len, stride }, parts + 1));
            }
            TypeInner::Struct { ref members, span } => {
                let (mut fields, mut end, mut align, mut parts) = (Vec::new(), 0u32, 1, 1u32);
                for member in members {
                    let (layout, inner_parts) = self.counted_layout(member.ty, narrow)?;
                    let offset = member.offset.max(end).next_multiple_of(layout.align());
                    end = self.checked_size(u64::from(offset) + u64::from(layout.size()))?;
                    (align, parts) = (layout.align().max(align), parts.saturating_add(inner_parts));
                    let name = member.name.clone().unwrap_or_default();
                    fields.push(Field { name, offset, layout });
                }
                let open = fields.last().is_some_and(|last| last.layout.runtime_array().is_some());
                let size = if open { end } else { span.max(end).next_multiple_of(align) };
                let name = name.unwrap_or_default().into();
                return Ok((Layout::Struct { name, fields, size }, parts));
            }
            TypeInner::Image { .. } | TypeInner::Sampler { .. } => {
                return Err(self.unsupported("textures and samplers"));
            }
            TypeInner::BindingArray { .. } => return Err(self.unsupported("binding arrays")),
            _ => return Err(self.unsupported("ray tracing pipelines")),
        };
        Ok((layout, 1))
    }

    fn checked_size(&self, bytes: u64) -> Result<u32> {
        match bytes {
            ..MAX_TYPE_BYTES => Ok(bytes as u32),
            _ => Err(self.error(format!("a type of {bytes} bytes; the limit is {MAX_TYPE_BYTES}"))),
        }
    }
}

/// The arrays and structs on the longest way to a scalar, vector or matrix.
fn depth(layout: &Layout) -> u32 {
    match layout {
        Layout::Array { element, .. } => 1 + depth(element),
        _ => layout.fields().iter().map(|field| 1 + depth(&field.layout)).max().unwrap_or(0),
    }
}

fn narrow_part(layout: &Layout) -> Option<Scalar> {
    match layout {
        Layout::Scalar(scalar) => (scalar.widened() != *scalar).then_some(*scalar),
        Layout::Array { element, .. } => narrow_part(element),
        _ => layout.fields().iter().find_map(|field| narrow_part(&field.layout)),
    }
}
