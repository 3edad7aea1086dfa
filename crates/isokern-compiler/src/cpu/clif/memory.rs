//! Loads, stores and atomics, none of them masked.

use cranelift_codegen::ir::types::{I8X16, I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, Value};
use smallvec::smallvec;

use super::{Parts, Translator, part_types};
use crate::cpu::lanes::{Atomic, Mem, Ty, Val};

const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

impl Translator<'_> {
    fn element(&mut self, mem: Mem, pointer: Value, index: Value) -> Value {
        let offset = self.cursor.ins().ishl_imm_u(index, i64::from(mem.bytes.ilog2()));
        self.cursor.ins().iadd(pointer, offset)
    }

    /// The address of an access, or of each lane's. The constant offset is left out.
    fn addresses(&mut self, mem: Mem, args: &[Val]) -> Vec<Value> {
        let (pointer, ty) = (self.one(args[0]), self.function.ty(args[1]));
        if ty == Ty::I64 && self.function.constant(args[1]) == Some(0) {
            return vec![pointer];
        }
        let indices = if ty == Ty::I64 { vec![self.one(args[1])] } else { self.lanes(args[1]) };
        let address = |index| {
            // No index of an unmasked access is negative.
            let index = if ty == Ty::V32 { self.cursor.ins().uextend(I64, index) } else { index };
            self.element(mem, pointer, index)
        };
        indices.into_iter().map(address).collect()
    }

    fn load_scalar(&mut self, mem: Mem, ty: clif::Type, address: Value) -> Value {
        let ins = self.cursor.ins();
        match mem.bytes {
            1 => ins.uload8(ty, FLAGS, address, mem.offset),
            2 => ins.uload16(ty, FLAGS, address, mem.offset),
            _ => ins.load(ty, FLAGS, address, mem.offset),
        }
    }

    pub(super) fn load(&mut self, mem: Mem, ty: Ty, args: &[Val]) -> Parts {
        let (addresses, part) = (self.addresses(mem, args), part_types(ty)[0]);
        if addresses.len() > 1 {
            let lane = |this: &mut Self, lane: usize| {
                this.load_scalar(mem, part.lane_type(), addresses[lane])
            };
            return self.assemble(part, lane);
        }
        let address = addresses[0];
        match (ty.is_vector(), mem.bytes) {
            (false, _) => smallvec![self.load_scalar(mem, part, address)],
            (_, 1) => {
                let word = self.cursor.ins().load(I32, FLAGS, address, mem.offset);
                let vector = self.cursor.ins().scalar_to_vector(I32X4, word);
                let bytes = self.cast(I8X16, vector);
                let halves = self.cursor.ins().uwiden_low(bytes);
                smallvec![self.cursor.ins().uwiden_low(halves)]
            }
            (_, 2) => smallvec![self.cursor.ins().uload16x4(FLAGS, address, mem.offset)],
            _ => (0..i32::from(mem.bytes / 4))
                .map(|index| self.cursor.ins().load(part, FLAGS, address, mem.offset + 16 * index))
                .collect(),
        }
    }

    pub(super) fn store(&mut self, mem: Mem, args: &[Val]) {
        let (addresses, vector) =
            (self.addresses(mem, args), self.function.ty(args[2]).is_vector());
        if !vector || addresses.len() > 1 {
            let scalars = if vector { self.lanes(args[2]) } else { vec![self.one(args[2])] };
            for (address, scalar) in addresses.into_iter().zip(scalars) {
                let ins = self.cursor.ins();
                match mem.bytes {
                    1 => ins.istore8(FLAGS, scalar, address, mem.offset),
                    2 => ins.istore16(FLAGS, scalar, address, mem.offset),
                    _ => ins.store(FLAGS, scalar, address, mem.offset),
                };
            }
            return;
        }
        let mut parts = self.parts(args[2]);
        if mem.bytes < 4 {
            let low = (u32::MAX >> (32 - 8 * mem.bytes)).to_le_bytes().repeat(4);
            let (value, low) = (self.cast(I32X4, parts[0]), self.vector(I32X4, &low));
            let mut packed = self.cursor.ins().band(value, low);
            for _ in (mem.bytes..4).step_by(2) {
                packed = self.cursor.ins().unarrow(packed, packed);
            }
            let lane = if mem.bytes == 1 { I32 } else { I64 };
            let packed = self.cast(lane.by(128 / lane.bits()).expect("it has 128 bits"), packed);
            parts[0] = self.cursor.ins().extractlane(packed, 0);
        }
        for (index, part) in (0..).zip(parts) {
            self.cursor.ins().store(FLAGS, part, addresses[0], mem.offset + 16 * index);
        }
    }

    pub(super) fn atomic(&mut self, op: Atomic, mem: Mem, ty: clif::Type, args: &[Val]) -> Value {
        let address = self.addresses(mem, args)[0];
        let address = self.cursor.ins().iadd_imm_s(address, i64::from(mem.offset));
        let (first, last) = (self.one(args[2]), self.one(args[args.len() - 1]));
        let ins = self.cursor.ins();
        match op {
            Atomic::Add => ins.atomic_rmw(ty, FLAGS, AtomicRmwOp::Add, address, first),
            Atomic::Exchange => ins.atomic_rmw(ty, FLAGS, AtomicRmwOp::Xchg, address, first),
            Atomic::CompareExchange => ins.atomic_cas(FLAGS, address, first, last),
        }
    }
}
