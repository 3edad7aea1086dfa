//! Cooperative matrix products on Metal's 8 x 8 `simdgroup_matrix`.
//!
//! Metal does not say which lane holds which element, so each block passes through a tile of
//! workgroup memory. A lane's two elements of a block lie at twice its index there.

use std::collections::BTreeSet;

use naga::{
    AddressSpace, Barrier, BinaryOperator as Binary, CooperativeRole, Expression, Statement,
};

use super::Dialect;
use super::emit::{Emitter, Expr, Exprs, Position};
use super::msl::WORKGROUP_BYTES;
use super::units::Unit;
use crate::ir::*;
use crate::passes::lanes::fragment_origin;

/// The bytes of the tiles of all subgroups, for one type.
fn tile_bytes(module: &Module, ty: Type) -> u32 {
    2 * module.invocations().next_multiple_of(SUBGROUP_SIZE) * ty.bits() / 8
}

/// Whether the device has matrix units, and the kernel leaves room for their tiles.
pub(super) fn fits(module: &Module, dialect: Dialect) -> bool {
    let mut types = BTreeSet::new();
    module.for_each_inst(&mut |inst| {
        if let Op::Subgroup(SubgroupOp::MatrixMulAdd(_)) = inst.op {
            types.extend(inst.args.iter().map(|&arg| module.ty(arg)));
        }
    });
    let tiles: u32 = types.into_iter().map(|ty| tile_bytes(module, ty)).sum();
    matches!(dialect, Dialect::Metal(device) if device.apple_gpu)
        && module.pack(&Space::Workgroup).1 + u64::from(tiles) <= WORKGROUP_BYTES.into()
}

/// How far each of this lane's elements of a 16 x 16 tile is from the first.
pub(super) fn tile_elements(
    b: &mut Builder,
    fragment: Fragment,
    row_major: bool,
    stride: Value,
) -> Values {
    let (row, column) = fragment_origin(b, fragment);
    let element = |index| {
        let (down, across) = fragment.offset(index);
        let [row, column] = [(row, down), (column, across)]
            .map(|(first, step)| b.with_constant(Pure::Add, first, step.into()));
        let (line, along) = if row_major { (row, column) } else { (column, row) };
        let start = b.binary(Pure::Mul, line, stride);
        b.binary(Pure::Add, start, along)
    };
    (0..8).map(element).collect()
}

impl Emitter<'_> {
    pub(super) fn matrix_mul_add(&mut self, size: u32, values: &[Value], args: &[Expr]) -> Exprs {
        let (side, per_matrix) = (size as usize / 8, args.len() / 3);
        let roles = [CooperativeRole::A, CooperativeRole::B, CooperativeRole::C];
        let [a, b, c] = std::array::from_fn(|i| {
            let ty = self.ir.ty(values[i * per_matrix]);
            let pairs = args[i * per_matrix..][..per_matrix].chunks(2);
            pairs.map(|pair| self.gather(pair, ty, roles[i])).collect::<Exprs>()
        });
        let mut results = Exprs::new();
        for (block, mut sum) in c.into_iter().enumerate() {
            let (row, column) = (block % side, block / side);
            for k in 0..side {
                let (a, b) = (a[row + k * side], b[k + column * side]);
                sum = self.expression(Expression::CooperativeMultiplyAdd { a, b, c: sum });
            }
            let (data, pair) = self.tile(self.ir.ty(values[2 * per_matrix]), CooperativeRole::C);
            self.statement(Statement::CooperativeStore { target: sum, data });
            self.statement(Statement::ControlBarrier(Barrier::SUB_GROUP));
            results.extend(pair.map(|pointer| self.load(pointer)));
            self.statement(Statement::ControlBarrier(Barrier::SUB_GROUP));
        }
        results
    }

    /// The block that the lanes' pairs make up.
    fn gather(&mut self, pair: &[Expr], ty: Type, role: CooperativeRole) -> Expr {
        let (data, pointers) = self.tile(ty, role);
        pointers.into_iter().zip(pair).for_each(|(pointer, &value)| self.store(pointer, value));
        self.statement(Statement::ControlBarrier(Barrier::SUB_GROUP));
        let eight = naga::CooperativeSize::Eight;
        let block = self.expression(Expression::CooperativeLoad {
            columns: eight,
            rows: eight,
            role,
            data,
        });
        self.pin(block, "block");
        self.statement(Statement::ControlBarrier(Barrier::SUB_GROUP));
        block
    }

    /// This subgroup's tile, and pointers to this lane's pair in it.
    fn tile(&mut self, ty: Type, role: CooperativeRole) -> (naga::CooperativeData, [Expr; 2]) {
        if !self.tiles.contains_key(&ty) {
            let unit = Unit { word: ty.scalar(), lanes: 1, atomic: false };
            let array = self.layout(&unit.array(Some(tile_bytes(self.ir, ty))));
            let global = self.global("tiles", AddressSpace::WorkGroup, array);
            self.tiles.insert(ty, global);
        }
        let base = self.expression(Expression::GlobalVariable(self.tiles[&ty]));
        let invocation = self.position(Position::LocalIndex);
        let own = self.with_u32(Binary::Multiply, invocation, 2);
        let indices = [
            self.with_u32(Binary::And, own, !(2 * SUBGROUP_SIZE - 1)),
            own,
            self.with_u32(Binary::Add, own, 1),
        ];
        let [pointer, pair @ ..] =
            indices.map(|index| self.expression(Expression::Access { base, index }));
        let (stride, row_major) = (self.u32(8), role != CooperativeRole::B);
        (naga::CooperativeData { pointer, stride, row_major }, pair)
    }
}
