//! The named scalars of a program, which a host may want to mirror or to set.

use naga::{Expression, Literal};

use super::Parsed;
use crate::Scalar;
use crate::lower::types::scalar;

/// A module-scope `const` of a concrete scalar type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constant {
    /// The name in WGSL.
    pub name: String,
    /// Its type.
    pub scalar: Scalar,
    /// Its value, in the low bits.
    pub bits: u64,
}

/// An `override` declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    /// The name in WGSL.
    pub name: String,
    /// Its type.
    pub scalar: Scalar,
    /// Whether the host may leave it unset.
    pub has_default: bool,
}

impl Parsed {
    /// The scalar constants. naga keeps none of an abstract type.
    pub fn constants(&self) -> Vec<Constant> {
        let module = &self.unit.module;
        let describe = |(_, item): (_, &naga::Constant)| {
            let literal = match module.global_expressions[item.init] {
                Expression::Literal(literal) => literal,
                Expression::ZeroValue(ty) => match module.types[ty].inner {
                    naga::TypeInner::Scalar(of) => Literal::zero(of)?,
                    _ => return None,
                },
                _ => return None,
            };
            let bits = match literal {
                Literal::Bool(value) => value.into(),
                Literal::I16(value) => value.cast_unsigned().into(),
                Literal::U16(value) => value.into(),
                Literal::I32(value) => value.cast_unsigned().into(),
                Literal::U32(value) => value.into(),
                Literal::I64(value) => value.cast_unsigned(),
                Literal::U64(value) => value,
                Literal::F16(value) => value.to_bits().into(),
                Literal::F32(value) => value.to_bits().into(),
                Literal::F64(value) => value.to_bits(),
                Literal::AbstractInt(_) | Literal::AbstractFloat(_) => return None,
            };
            Some(Constant { name: item.name.clone()?, scalar: scalar(literal.scalar()), bits })
        };
        module.constants.iter().filter_map(describe).collect()
    }

    /// The `override` declarations.
    pub fn override_declarations(&self) -> Vec<Override> {
        let module = &self.unit.module;
        let describe = |(_, item): (_, &naga::Override)| {
            let scalar = scalar(module.types[item.ty].inner.scalar()?);
            Some(Override { name: item.name.clone()?, scalar, has_default: item.init.is_some() })
        };
        module.overrides.iter().filter_map(describe).collect()
    }
}
