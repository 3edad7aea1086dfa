//! Carries gang values where control flow meets, keeping as much of their form as they share.

use super::{Gang, Vectoriser};
use crate::cpu::lanes::{Affine, Block, Pattern, Ty, Val};

/// How much of a value travels in a block's parameters, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Carry {
    /// Nothing: it is the same by every way in.
    Nothing,
    /// One scalar, from which each lane is a constant away.
    Base,
    /// Such a scalar for each vector.
    Bases,
    Vectors,
}

/// A way to carry values that are like an example.
pub(super) struct Form {
    pub carry: Carry,
    example: Gang,
    /// For each vector, what its lanes add to the scalar that is carried.
    offsets: Vec<Pattern>,
}

impl Vectoriser<'_> {
    /// The form that carries least, but at least `least`, and suits all of `gangs`.
    pub(super) fn form(&self, gangs: &[&Gang], least: Carry) -> Form {
        let example = gangs[0];
        let affine: Vec<_> = example.iter().map_while(|&vector| self.b.affine(vector)).collect();
        let form = |carry| {
            let relative = |vector: &Affine| {
                let origin = if carry == Carry::Base { &affine[0] } else { vector }.offsets[0];
                vector.offsets.iter().map(|offset| offset.wrapping_sub(origin)).collect()
            };
            Form { carry, example: example.clone(), offsets: affine.iter().map(relative).collect() }
        };
        ([Carry::Nothing, Carry::Base, Carry::Bases].into_iter())
            .filter(|&carry| carry >= least)
            .map(form)
            .find(|form| gangs.iter().all(|gang| self.suits(form, gang)))
            .unwrap_or_else(|| form(Carry::Vectors))
    }

    /// The scalar to carry for each vector, as a base and a constant.
    fn bases(&self, form: &Form, gang: &Gang) -> Option<Vec<(Option<Val>, u64)>> {
        let mask = self.b.ty(gang[0]).element(false).mask();
        let base = |(index, &vector): (usize, &Val)| {
            let affine = self.b.affine(vector).filter(|_| !self.b.is_resident(vector))?;
            let pairs = affine.offsets.iter().zip(form.offsets.get(index)?);
            let mut gaps = pairs.map(|(have, want)| have.wrapping_sub(*want) & mask);
            let gap = gaps.next()?;
            gaps.all(|other| other == gap).then_some((affine.base, gap))
        };
        gang.iter().enumerate().map(base).collect()
    }

    pub(super) fn suits(&self, form: &Form, gang: &Gang) -> bool {
        match form.carry {
            Carry::Nothing => *gang == form.example,
            Carry::Base => {
                self.bases(form, gang).is_some_and(|all| all.iter().all(|b| *b == all[0]))
            }
            Carry::Bases => self.bases(form, gang).is_some(),
            Carry::Vectors => true,
        }
    }

    /// Adds the arguments that carry a value.
    pub(super) fn send(&mut self, form: &Form, gang: &Gang, args: &mut Vec<Val>) {
        let count = match form.carry {
            Carry::Nothing => return,
            Carry::Base => 1,
            Carry::Bases => gang.len(),
            Carry::Vectors => return args.extend(gang),
        };
        let (ty, bases) = (self.b.ty(gang[0]), self.bases(form, gang).expect("the form suits"));
        args.extend(bases[..count].iter().map(|&(base, gap)| self.b.plus(ty, base, gap)));
    }

    /// Adds the parameters that carry a value to the current block.
    pub(super) fn receive(&mut self, form: &Form) -> Gang {
        let (ty, block) = (self.b.ty(form.example[0]), self.b.current());
        let shared = (form.carry == Carry::Base).then(|| self.b.param(block, ty.scalar()));
        self.each(|b, i| match form.carry {
            Carry::Nothing => form.example[i],
            Carry::Vectors => b.param(block, ty),
            Carry::Base | Carry::Bases => {
                let base = Some(shared.unwrap_or_else(|| b.param(block, ty.scalar())));
                b.ramp(ty, Affine { base, offsets: form.offsets[i].clone() })
            }
        })
    }

    /// Continues after all of these blocks, each of which brings a list of values.
    pub(super) fn merge(&mut self, mut sources: Vec<(Block, Vec<Gang>)>) -> Vec<Gang> {
        if let [(block, _)] = sources[..] {
            let after = self.b.block_after(&[block]);
            self.b.resume(block);
            self.b.jump(after, &[]);
            self.b.start(after);
            return sources.remove(0).1;
        }
        let form = |index: usize| {
            let gangs: Vec<_> = sources.iter().map(|(_, gangs)| &gangs[index]).collect();
            self.form(&gangs, Carry::Nothing)
        };
        let forms: Vec<_> = (0..sources[0].1.len()).map(form).collect();
        let blocks: Vec<_> = sources.iter().map(|(block, _)| *block).collect();
        let target = self.b.block_after(&blocks);
        for (block, gangs) in &sources {
            self.b.resume(*block);
            self.jump_with(target, &forms, gangs);
        }
        self.b.start(target);
        forms.iter().map(|form| self.receive(form)).collect()
    }

    pub(super) fn jump_with(&mut self, target: Block, forms: &[Form], gangs: &[Gang]) {
        let mut args = Vec::new();
        forms.iter().zip(gangs).for_each(|(form, gang)| self.send(form, gang, &mut args));
        self.b.jump(target, &args);
    }

    /// Runs `fast` if every one of the conditions holds, and otherwise `slow`.
    pub(super) fn either(
        &mut self,
        conditions: Option<Vec<Val>>,
        fast: impl FnOnce(&mut Self) -> Vec<Gang>,
        slow: impl FnOnce(&mut Self) -> Vec<Gang>,
    ) -> Vec<Gang> {
        let Some(conditions) = conditions else { return slow(self) };
        let failures = self.b.branch_all(&conditions, true);
        let values = fast(self);
        if failures.is_empty() {
            return values;
        }
        let first = (self.b.current(), values);
        self.b.join(&failures);
        let values = slow(self);
        self.merge(vec![first, (self.b.current(), values)])
    }

    /// Runs `body` if a `Bool` is true.
    pub(super) fn when(&mut self, condition: Val, body: impl FnOnce(&mut Self)) {
        if let Some(bits) = self.b.constant(condition) {
            return if bits != 0 {
                body(self)
            };
        }
        let skipped = self.b.branch(condition, false);
        body(self);
        let done = self.b.current();
        self.b.start(skipped);
        self.b.join(&[done, skipped]);
    }

    pub(super) fn zeros(&mut self, types: &[Ty]) -> Vec<Gang> {
        types.iter().map(|&ty| self.constant(ty, 0)).collect()
    }
}
