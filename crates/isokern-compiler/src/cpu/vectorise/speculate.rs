//! Translates short stretches of a kernel twice: once for the usual gang, and once for any.
//!
//! The first copy *assumes* what scalar tests can confirm: that every lane takes the same side of
//! a bounds test, is inside its buffer, is not clamped, or lies in one row. It then needs no masks
//! and no gathers. Until it has had an effect, a test that fails just starts the second copy.

use super::{Gang, Vectoriser};
use crate::cpu::lanes::{Block, Ty};
use crate::ir::{Pure, Region};

/// The most instructions in a stretch.
const MAX_STRETCH: usize = 600;

#[derive(Default)]
pub(super) struct Speculation {
    /// Whether assumptions may be made here.
    pub open: bool,
    /// Whether this is within a second copy.
    pub general: bool,
    /// The blocks where an assumption of the current stretch has failed.
    pub failures: Vec<Block>,
    /// How many more instructions may be copied, so that code grows linearly.
    pub budget: usize,
}

impl Vectoriser<'_> {
    /// Runs `translate`, with assumptions allowed if `regions` are short. Returns what it gives,
    /// and the blocks from which a second copy must start.
    pub(super) fn optimistically<T>(
        &mut self,
        regions: &[Region],
        translate: impl FnOnce(&mut Self) -> T,
    ) -> (T, Vec<Block>) {
        let (mut size, most) = (0, MAX_STRETCH.min(self.speculation.budget));
        let unsuitable = self.speculation.general
            || regions.iter().any(|region| {
                region.any_inst(&mut |inst| {
                    size += 1;
                    size > most || self.plan.ends_phase(inst)
                })
            });
        let outer = std::mem::take(&mut self.speculation.failures);
        self.speculation.open = !unsuitable;
        let result = translate(self);
        self.speculation.open = false;
        let failures = std::mem::replace(&mut self.speculation.failures, outer);
        if !failures.is_empty() {
            self.speculation.budget = self.speculation.budget.saturating_sub(size);
        }
        (result, failures)
    }

    /// Runs `translate` as a second copy, if anything leads there.
    pub(super) fn generally(&mut self, failures: &[Block], translate: impl FnOnce(&mut Self)) {
        if !failures.is_empty() {
            self.b.join(failures);
            self.speculation.general = true;
            translate(self);
            self.speculation.general = false;
        }
    }

    /// Translates code that ends in exits, as a stretch of its own.
    pub(super) fn stretch(&mut self, regions: &[Region], translate: impl Fn(&mut Self)) {
        let state = self.flow.state();
        let ((), failures) = self.optimistically(regions, &translate);
        self.flow.restore(state);
        self.generally(&failures, translate);
    }

    /// Tries to assume that every lane of a mask is set.
    pub(super) fn assume(&mut self, mask: &Gang) -> bool {
        let testable = self.speculation.open && self.is_symbolic(mask);
        let Some(conditions) = testable.then(|| self.surely_all(mask)).flatten() else {
            return false;
        };
        let failures = self.b.branch_all(&conditions, true);
        self.speculation.failures.extend(failures);
        true
    }

    /// Runs a branch as if the gang stayed together, if that is likely and can be tested.
    pub(super) fn branch_together(
        &mut self,
        condition: &Gang,
        regions: &[Region],
        usual: usize,
    ) -> bool {
        let masks = [condition.clone(), self.unary(Pure::Not, Ty::Mask, condition)];
        let (likely, other) = (&masks[usual], &masks[1 - usual]);
        let testable = self.speculation.open && self.is_symbolic(likely);
        let Some(conditions) = testable.then(|| self.surely_all(likely)).flatten() else {
            return false;
        };
        let (state, failures) = (self.flow.state(), self.b.branch_all(&conditions, false));
        self.region(&regions[usual]);
        if !failures.is_empty() {
            let open = std::mem::replace(&mut self.speculation.open, true);
            self.flow.restore(state);
            self.b.join(&failures);
            if self.assume(other) {
                self.region(&regions[1 - usual]);
            } else {
                self.speculation.failures.push(self.b.current());
            }
            self.speculation.open &= open;
        }
        true
    }

    /// The result of an operation that keeps an affine value affine, under assumptions.
    pub(super) fn guess(&mut self, op: Pure, args: &[Gang]) -> Option<Gang> {
        use Pure::*;
        let sloped = |gang: &Gang| {
            gang.iter()
                .all(|&lanes| self.b.affine(lanes).is_some() && self.b.uniform(lanes).is_none())
        };
        let (a, b) = (&args[args.len().checked_sub(2)?], args.last()?);
        if !self.speculation.open
            || sloped(a) == sloped(b)
            || args.iter().flatten().all(|&v| self.b.is_constant(v))
        {
            return None;
        }
        let (first, (slope, other)) = (sloped(a), if sloped(a) { (a, b) } else { (b, a) });
        let kept = match op {
            UMin => self.binary(ULe, slope, other),
            SMin => self.binary(SLe, slope, other),
            UMax => self.binary(ULe, other, slope),
            SMax => self.binary(SLe, other, slope),
            Select if first => args[0].clone(),
            Select => self.unary(Not, Ty::Mask, &args[0]),
            UDiv | URem | SDiv | SRem if first => return self.guess_division(op, a, b),
            _ => return None,
        };
        (self.uniform(&kept).is_none() && self.assume(&kept)).then(|| slope.clone())
    }

    /// Assumes that every lane has the quotient of the first.
    fn guess_division(&mut self, op: Pure, a: &Gang, b: &Gang) -> Option<Gang> {
        use Pure::*;
        let (divisor, ty) = (self.uniform(b)?, self.b.ty(a[0]));
        let suits =
            |divisor: u64| divisor > 2 * self.plan.width() as u64 && !divisor.is_power_of_two();
        let affine = self.b.affine(a[0]).filter(|_| self.b.constant(divisor).is_none_or(suits))?;
        let first = self.b.plus(ty, affine.base, affine.offsets[0]);
        let first = self.splat(first);
        let quotient = self.divide(&first, b);
        let whole = self.binary(Mul, &quotient, b);
        let remainder = self.binary(Sub, a, &whole);
        let (inside, rising) = (self.binary(ULt, &remainder, b), self.binary(ULe, &first, a));
        let mut alike = self.binary(And, &inside, &rising);
        for operand in [a, b].into_iter().filter(|_| matches!(op, SDiv | SRem)) {
            let positive = self.with(ULt, operand, ty.element(false).sign_bit());
            alike = self.binary(And, &alike, &positive);
        }
        self.assume(&alike).then_some(if matches!(op, UDiv | SDiv) { quotient } else { remainder })
    }
}
