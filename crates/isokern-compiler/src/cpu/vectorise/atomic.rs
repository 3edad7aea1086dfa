//! Atomic operations, a lane at a time. Only memory that threads share needs the processor's own.

use std::mem::offset_of;

use super::address::Address;
use super::{Gang, Vectoriser};
use crate::cpu::lanes::{Atomic, Op, Ty, Val};
use crate::cpu::{Range, Sharing};
use crate::ir::{Access, AtomicOp, Pure, Reduction};

impl Vectoriser<'_> {
    /// Returns the old values, if they are `used`.
    pub(super) fn atomic(
        &mut self,
        access: &Access,
        op: AtomicOp,
        args: Vec<Gang>,
        used: bool,
    ) -> Option<Gang> {
        let address = self.address(access);
        let run = |this: &mut Self, address: &Address| {
            this.update_all(address, op, &args, used).into_iter().collect()
        };
        let mut conditions = Vec::new();
        if !address.owned {
            let sharing = self.b.fixed(Ty::I32, self.scratch, offset_of!(Range, sharing));
            let most = if self.plan.totals.iter().any(|(var, _)| *var == access.var) {
                Sharing::AllButTotals
            } else {
                Sharing::Nothing
            };
            conditions.push(self.b.with(Pure::ULe, sharing, most as u64));
        }
        let alone = Address { owned: true, ..address.clone() };
        self.either(Some(conditions), |this| run(this, &alone), |this| run(this, &address)).pop()
    }

    fn update_all(
        &mut self,
        address: &Address,
        op: AtomicOp,
        args: &[Gang],
        used: bool,
    ) -> Option<Gang> {
        if let (AtomicOp::Combine(reduction), Some(index)) = (op, self.uniform(&address.index))
            && reduction != Reduction::FAdd
            && (used || address.ty == Ty::V32)
        {
            return self.combine_once(address, index, reduction, &args[0], used);
        }
        let inputs: Vec<_> = [&address.index].into_iter().chain(args).collect();
        self.each_lane(&address.valid, &inputs, used.then_some(address.ty), |this, scalars| {
            this.update(address, scalars[0], op, &scalars[1..])
        })
    }

    /// Combines the lanes, which all have one address, and then touches memory once.
    fn combine_once(
        &mut self,
        address: &Address,
        index: Val,
        reduction: Reduction,
        operand: &Gang,
        used: bool,
    ) -> Option<Gang> {
        let (ty, total_at) = (address.ty.scalar(), crate::cpu::plan::DISCARD);
        let (mut earlier, any) = (None, self.any(&address.valid));
        if used {
            let identity = self.identity(ty, reduction);
            self.b.write(self.scratch, total_at, identity);
            earlier =
                self.each_lane(&address.valid, &[operand], Some(address.ty), |this, scalars| {
                    let before = this.b.read(ty, this.scratch, total_at);
                    let after = this.b.binary(reduction.pure(), before, scalars[0]);
                    this.b.write(this.scratch, total_at, after);
                    before
                });
        }
        self.when(any, |this| {
            let total = match used {
                true => this.b.read(ty, this.scratch, total_at),
                false => this.reduce(reduction, &address.valid, operand),
            };
            let old = this.update(address, index, AtomicOp::Combine(reduction), &[total]);
            if used {
                this.b.write(this.scratch, total_at, old);
            }
        });
        let (earlier, old) = (earlier?, self.b.read(ty, self.scratch, total_at));
        let (old, zero) = (self.splat(old), self.constant(address.ty, 0));
        let seen = self.binary(reduction.pure(), &old, &earlier);
        Some(self.select(&address.guard, &seen, &zero))
    }

    /// One read-modify-write. Returns the old value.
    fn update(&mut self, address: &Address, index: Val, op: AtomicOp, args: &[Val]) -> Val {
        let (ty, mem, at) =
            (address.ty.scalar(), address.mem, [address.pointer, self.scalar_index(index)]);
        let native = match op {
            _ if address.owned => None,
            AtomicOp::Combine(Reduction::Add) => Some(Atomic::Add),
            AtomicOp::Combine(_) => None,
            AtomicOp::Exchange => Some(Atomic::Exchange),
            AtomicOp::CompareExchange => Some(Atomic::CompareExchange),
        };
        if let Some(native) = native {
            return self.b.effect(Op::Atomic(native, mem), ty, &[&at[..], args].concat());
        }
        let old = self.b.effect(Op::Load(mem), ty, &at);
        if address.owned {
            let new = self.updated(op, old, args);
            self.b.effect(Op::Store(mem), ty, &[at[0], at[1], new]);
            return old;
        }
        // An update that changes nothing is complete once it has read.
        let (header, old) = self.b.open_loop(&[old]);
        let (old, new) = (old[0], self.updated(op, old[0], args));
        let changes = self.b.binary(Pure::Ne, old, new);
        let mut done = self.b.branch_all(&[changes], false);
        let exchange = Op::Atomic(Atomic::CompareExchange, mem);
        let found = self.b.effect(exchange, ty, &[at[0], at[1], old, new]);
        let lost = self.b.binary(Pure::Ne, found, old);
        self.b.close_loop(header, lost, &[found]);
        done.push(self.b.current());
        self.b.join(&done);
        old
    }

    fn updated(&mut self, op: AtomicOp, old: Val, args: &[Val]) -> Val {
        match op {
            AtomicOp::Combine(reduction) => {
                let (old, operand) = (self.b.splat(old), self.b.splat(args[0]));
                let new = self.b.binary(reduction.pure(), old, operand);
                self.b.uniform(new).expect("uniform operands give a uniform result")
            }
            AtomicOp::Exchange => args[0],
            AtomicOp::CompareExchange => {
                let expected = self.b.binary(Pure::Eq, old, args[0]);
                self.b.select(expected, args[1], old)
            }
        }
    }

    pub(super) fn identity(&mut self, ty: Ty, reduction: Reduction) -> Val {
        let sign = ty.element(false).sign_bit();
        let bits = match reduction {
            Reduction::Add | Reduction::UMax | Reduction::Or | Reduction::Xor => 0,
            Reduction::UMin | Reduction::And => u64::MAX,
            Reduction::SMin => !sign,
            Reduction::SMax | Reduction::FAdd => sign,
        };
        self.b.int(ty, bits)
    }
}
