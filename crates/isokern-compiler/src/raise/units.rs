//! Chooses the element, or *unit*, of the flat array that stands for each variable.
//!
//! naga has no pointer casts, so one type must serve every access. A store may never rewrite
//! bytes beside its own unless it does so atomically, and Metal may write a whole vector to
//! change one component.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Dialect;
use crate::ir::{AtomicOp, Linear, Module, Op, Reduction, Space, Type, Var, Variable};
use crate::{Layout, Scalar};

/// The widest vector that is loaded or stored at once.
const WIDEST_BYTES: u32 = 16;

/// The element of a flat array: `lanes` words of one scalar type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unit {
    pub word: Scalar,
    pub lanes: u32,
    pub atomic: bool,
}

impl Unit {
    /// naga's uniform arrays need a stride of 16 bytes.
    pub const VALUES: Self = Self { word: Scalar::U32, lanes: 4, atomic: false };

    pub fn bytes(self) -> u32 {
        self.word.size() * self.lanes
    }

    /// An array that covers so many bytes, or a whole buffer.
    pub fn array(self, bytes: Option<u32>) -> Arc<Layout> {
        let element = Arc::new(match self {
            Self { atomic: true, .. } => Layout::Atomic(self.word),
            Self { lanes: 1, .. } => Layout::Scalar(self.word),
            Self { lanes, .. } => Layout::Vector { scalar: self.word, len: lanes },
        });
        let len = bytes.map(|bytes| bytes.div_ceil(self.bytes()).max(1));
        Arc::new(Layout::Array { element, len, stride: self.bytes() })
    }

    /// Whether the device itself applies this operation to a word.
    pub fn has(self, op: AtomicOp) -> bool {
        use Reduction::{FAdd, SMax, SMin, UMax, UMin};
        match op {
            AtomicOp::Combine(FAdd) => self.word.is_float(),
            AtomicOp::Combine(SMin | SMax) => self.word.is_signed(),
            AtomicOp::Combine(UMin | UMax) => !self.word.is_signed(),
            _ => true,
        }
    }
}

/// One instruction's access to a variable.
struct Use {
    at: Linear,
    writes: bool,
    combines: Option<Reduction>,
}

impl Use {
    fn bytes(&self) -> u32 {
        self.at.scalar.size() * self.at.count
    }

    /// The scalar without its sign.
    fn word(&self) -> Scalar {
        match self.at.scalar {
            Scalar::Bool => Scalar::U32,
            Scalar::I8 | Scalar::U8 => Scalar::U8,
            Scalar::Bf16 => Scalar::U16,
            other => Type::of(other).scalar(),
        }
    }
}

/// The unit of each variable in use.
pub(super) fn choose(module: &Module, dialect: Dialect) -> BTreeMap<Var, Unit> {
    let mut uses = BTreeMap::<Var, Vec<Use>>::new();
    module.for_each_inst(&mut |inst| {
        let Some(access) = inst.op.access() else { return };
        let combines = match inst.op {
            Op::Atomic(_, AtomicOp::Combine(reduction)) => Some(reduction),
            _ => None,
        };
        let writes = matches!(inst.op, Op::Store(_) | Op::Atomic(..));
        uses.entry(access.var).or_default().push(Use {
            at: module.linear(access),
            writes,
            combines,
        });
    });
    uses.iter().map(|(&var, uses)| (var, unit(&module.variables[var], uses, dialect))).collect()
}

fn unit(variable: &Variable, uses: &[Use], dialect: Dialect) -> Unit {
    let (shared, coherent) = match variable.space {
        Space::Values(_) => return Unit::VALUES,
        Space::Constant(_) => return Unit { lanes: 1, ..Unit::VALUES },
        Space::Buffer { writable, coherent, .. } => (writable, coherent),
        Space::Workgroup => (true, false),
        Space::Private => (false, false),
    };
    let is_buffer = matches!(variable.space, Space::Buffer { .. });
    let only_word = Some(uses[0].word()).filter(|&word| uses.iter().all(|u| u.word() == word));
    // Metal binds a buffer at its first byte, which need not start a word.
    let unaligned = dialect.is_metal() && variable.layout.align() < 4;
    if shared && ((coherent && !unaligned) || uses.iter().any(|u| u.at.atomic)) {
        let float_atomics = match dialect {
            Dialect::Metal(device) => device.apple_gpu,
            Dialect::Portable(device) => device.float_atomics,
        };
        let word = match only_word {
            Some(Scalar::F32) if is_buffer && float_atomics => Scalar::F32,
            _ => atomic_integer(uses),
        };
        return Unit { word, lanes: 1, atomic: true };
    }
    let narrow_stores = uses.iter().any(|u| u.writes && u.bytes() % 4 != 0);
    let word = match only_word {
        Some(Scalar::U8) if dialect.is_metal() && is_buffer => Scalar::U8,
        Some(Scalar::U16) if dialect.is_metal() => Scalar::U16,
        Some(word) if !matches!(word, Scalar::U8 | Scalar::U16) => word,
        _ if unaligned || (dialect.is_metal() && narrow_stores) => Scalar::U16,
        _ => return Unit { word: Scalar::U32, lanes: 1, atomic: shared && narrow_stores },
    };
    let (tail, stride) = variable.layout.runtime_array().unwrap_or_default();
    let suits = |bytes: u32| {
        bytes <= WIDEST_BYTES
            && variable.space != Space::Private
            && !matches!(word, Scalar::U8 | Scalar::U16)
            && [variable.layout.size(), tail, stride].iter().all(|size| size % bytes == 0)
            && uses.iter().any(|u| u.bytes().next_power_of_two() >= bytes)
            && uses.iter().all(|u| !u.writes || u.bytes() % bytes == 0)
    };
    let lanes = [4, 2].into_iter().find(|lanes| suits(lanes * word.size())).unwrap_or(1);
    Unit { word, lanes, atomic: false }
}

/// The integer that is as wide as the widest atomic, with the sign that its minima and maxima need.
fn atomic_integer(uses: &[Use]) -> Scalar {
    let wide = uses.iter().any(|u| u.at.atomic && u.at.scalar.size() == 8);
    let signed = uses.iter().any(|u| matches!(u.combines, Some(Reduction::SMin | Reduction::SMax)));
    match (wide, signed) {
        (false, false) => Scalar::U32,
        (false, true) => Scalar::I32,
        (true, false) => Scalar::U64,
        (true, true) => Scalar::I64,
    }
}
