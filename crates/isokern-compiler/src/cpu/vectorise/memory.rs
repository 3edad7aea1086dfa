//! Loads and stores.
//!
//! Lanes that lie close together move as whole vectors, behind a scalar test that all of them may.
//! Otherwise each lane moves alone.

use super::address::{Address, Run};
use super::{Gang, Vectoriser};
use crate::Scalar;
use crate::cpu::lanes::{Mem, Op, Ty, Val};
use crate::cpu::plan::{DISCARD, ZEROS};
use crate::ir::{Access, Pure, Space, VARIABLE_ALIGN, Var};

/// A vector's worth of adjacent elements.
struct Window {
    start: usize,
    /// The elements, from the first, that are known to be in the variable.
    length: usize,
}

/// Windows that cover every component of a run, if so few do that they beat separate accesses.
fn windows(address: &Address, run: &Run, lanes: usize) -> Option<Vec<Window>> {
    let components = |&offset: &usize| (0..address.count).map(move |c| offset + c * address.step);
    let mut elements: Vec<_> = run.offsets.iter().flat_map(components).collect();
    elements.sort_unstable();
    let (first, end) = (elements[0], elements[elements.len() - 1] + 1);
    let mut windows: Vec<Window> = Vec::new();
    for element in elements {
        if windows.last().is_none_or(|last| element >= last.start + lanes) {
            let start = element.min(end.saturating_sub(lanes)).max(first);
            windows.push(Window { start, length: lanes.min(end - start) });
        }
    }
    let few = address.ty == Ty::V32 && windows.len() <= address.count * lanes / 2;
    (few || is_whole(address, run)).then_some(windows)
}

/// Whether each component of a run is one vector in memory.
fn is_whole(address: &Address, run: &Run) -> bool {
    run.is_contiguous() && (address.count == 1 || address.step > 1)
}

/// Turns the components of each vector into a gang for each component.
fn by_component(vectors: Vec<Vec<Val>>) -> Vec<Gang> {
    (0..vectors[0].len()).map(|c| vectors.iter().map(|vector| vector[c]).collect()).collect()
}

impl Vectoriser<'_> {
    pub(super) fn load(&mut self, access: &Access) -> Vec<Gang> {
        let (address, linear) = (self.address(access), self.module.linear(access));
        let space = &self.module.variables[access.var].space;
        let fixed = matches!(space, Space::Values(_)) && linear.terms.is_empty();
        let mut values = match self.runs(&address) {
            Some(runs) if address.index.iter().all(|&index| self.b.uniform(index).is_some()) => {
                self.load_uniform(&address, &runs, fixed, linear.scalar.is_float())
            }
            Some(runs) => self.load_runs(&address, &runs),
            None => self.gather(&address),
        };
        if linear.scalar == Scalar::Bool {
            values.iter_mut().for_each(|value| *value = self.with(Pure::Ne, value, 0));
        }
        values
    }

    /// Whether any lane of one vector of an access is valid; or any of the gang, if all agree.
    fn is_needed(&mut self, address: &Address, vector: usize) -> Val {
        let shared = self.uniform(&address.index).and(self.uniform(&address.guard));
        shared.unwrap_or_else(|| self.b.summary(Op::Any, address.valid[vector]))
    }

    /// The operands of a scalar access, which goes to `spare` scratch memory unless it is needed.
    fn or_spare(&mut self, address: &Address, run: &Run, needed: Val, spare: usize) -> [Val; 2] {
        if self.b.constant(needed) == Some(1) {
            return [address.pointer, run.index];
        }
        let offset = self.b.with(Pure::Mul, run.index, address.mem.bytes.into());
        let real = self.b.binary(Pure::Add, address.pointer, offset);
        let spare = spare as i64 - i64::from(address.at(run.offsets[0]).offset);
        let spare = self.b.with(Pure::Add, self.scratch, spare as u64);
        [self.b.select(needed, real, spare), self.b.int(Ty::I64, 0)]
    }

    fn load_uniform(
        &mut self,
        address: &Address,
        runs: &[Run],
        fixed: bool,
        float: bool,
    ) -> Vec<Gang> {
        let (ty, mut loaded) = (address.ty, Vec::<([Val; 2], Mem, Val)>::new());
        let mut vectors = Vec::new();
        for (vector, run) in runs.iter().enumerate() {
            let needed = self.is_needed(address, vector);
            let (args, guard) = (self.or_spare(address, run, needed, ZEROS), address.guard[vector]);
            let component = |component: usize| {
                let (b, mem) = (&mut self.b, address.at(run.offsets[0] + component));
                let earlier = loaded.iter().find(|load| (load.0, load.1) == (args, mem));
                let value = earlier.map(|load| load.2).unwrap_or_else(|| {
                    if float && mem.bytes >= 4 && !fixed {
                        let vector = b.effect(Op::Broadcast(mem), ty, &args);
                        return b.alike(vector);
                    }
                    let scalar = match fixed {
                        true => b.pure(Op::Fixed(mem), ty.scalar(), &args),
                        false => b.effect(Op::Load(mem), ty.scalar(), &args),
                    };
                    b.splat(scalar)
                });
                loaded.push((args, mem, value));
                let zero = b.int(ty, 0);
                if b.uniform(guard).is_some() { value } else { b.select(guard, value, zero) }
            };
            vectors.push((0..address.count).map(component).collect());
        }
        by_component(vectors)
    }

    fn all_windows(&self, address: &Address, runs: &[Run]) -> Option<Vec<Vec<Window>>> {
        let usable = |all: &Vec<Window>| self.plan.avx512 || all[0].length == self.plan.lanes;
        runs.iter().map(|run| windows(address, run, self.plan.lanes).filter(usable)).collect()
    }

    fn load_runs(&mut self, address: &Address, runs: &[Run]) -> Vec<Gang> {
        let Some(windows) = self.all_windows(address, runs) else { return self.gather(address) };
        let maskable = self.plan.avx512 && runs.iter().all(|run| is_whole(address, run));
        let slow = |this: &mut Self| {
            let component = |component: usize| {
                this.each(|b, i| {
                    let mem = address.at(runs[i].offsets[0] + component * address.step);
                    b.effect(
                        Op::Load(mem),
                        address.ty,
                        &[address.pointer, runs[i].index, address.valid[i]],
                    )
                })
            };
            if maskable {
                (0..address.count).map(component).collect()
            } else {
                this.gather(address)
            }
        };
        if maskable && !self.is_symbolic(&address.valid) {
            return slow(self);
        }
        let conditions = self.surely_inside(address);
        self.either(conditions, |this| this.load_windows(address, runs, &windows), slow)
    }

    fn load_windows(
        &mut self,
        address: &Address,
        runs: &[Run],
        windows: &[Vec<Window>],
    ) -> Vec<Gang> {
        let (lanes, mut loaded) = (self.plan.lanes, Vec::new());
        let mut vectors = Vec::new();
        for (run, windows) in runs.iter().zip(windows) {
            let load = |window: &Window| {
                let key = (run.index, window.start, window.length);
                if let Some(&(_, value)) = loaded.iter().find(|(other, _)| *other == key) {
                    return value;
                }
                let mask = self.b.vector(Ty::Mask, |lane| (lane < window.length).into());
                let args = [address.pointer, run.index, mask];
                let args = &args[..if window.length < lanes { 3 } else { 2 }];
                let value = self.b.effect(Op::Load(address.at(window.start)), address.ty, args);
                loaded.push((key, value));
                value
            };
            let sources: Vec<_> = windows.iter().map(load).collect();
            let component = |component: usize| {
                let find = |offset: &usize| {
                    let element = offset + component * address.step;
                    let at = windows.iter().position(|window| element < window.start + lanes)?;
                    Some(at * lanes + element - windows[at].start)
                };
                self.pick(&sources, &run.offsets.iter().map(find).collect::<Vec<_>>())
            };
            vectors.push((0..address.count).map(component).collect());
        }
        by_component(vectors)
    }

    /// Loads each lane from wherever it points.
    fn gather(&mut self, address: &Address) -> Vec<Gang> {
        let Address { pointer, ty, ref index, ref valid, .. } = *address;
        let components = (0..address.count).map(|component| address.at(component * address.step));
        if self.plan.avx512 && !address.is_row() {
            let component = |mem| {
                self.each(|b, i| match mem {
                    Mem { bytes: 4.., .. } => {
                        b.effect(Op::Load(mem), ty, &[pointer, index[i], valid[i]])
                    }
                    _ => b.gather_narrow(mem, pointer, index[i], valid[i]),
                })
            };
            return components.map(component).collect();
        }
        // If any lane is valid, so is index zero. What lies there is not kept, since arithmetic on
        // a subnormal is very slow even in a lane that is not active.
        let any = match self.uniform(&address.guard) {
            Some(guard) => guard,
            None => self.any(valid),
        };
        let load = |this: &mut Self| {
            let (nowhere, zero) = (this.constant(this.b.ty(index[0]), 0), this.constant(ty, 0));
            let index = this.select(valid, index, &nowhere);
            if address.is_row() {
                let values = this.gather_rows(address, &index);
                return values.iter().map(|value| this.select(valid, value, &zero)).collect();
            }
            let component = |mem| {
                let value = this.each(|b, i| b.effect(Op::Load(mem), ty, &[pointer, index[i]]));
                this.select(valid, &value, &zero)
            };
            components.map(component).collect()
        };
        let conditions = (self.b.constant(any) != Some(1)).then_some(any).into_iter().collect();
        self.either(Some(conditions), load, |this| this.zeros(&vec![ty; address.count]))
    }

    pub(super) fn store(&mut self, access: &Access, mut values: Vec<Gang>) {
        let address = self.address(access);
        if self.b.ty(values[0][0]) == Ty::Mask {
            let (one, zero) = (self.constant(Ty::V32, 1), self.constant(Ty::V32, 0));
            values.iter_mut().for_each(|value| *value = self.select(value, &one, &zero));
        }
        let scalars: Option<Vec<_>> = values.iter().map(|value| self.uniform(value)).collect();
        match (self.runs(&address), scalars, self.uniform(&address.index)) {
            (Some(runs), Some(scalars), Some(_)) => {
                let needed =
                    self.uniform(&address.guard).unwrap_or_else(|| self.any(&address.valid));
                let [pointer, index] = self.or_spare(&address, &runs[0], needed, DISCARD);
                for (component, scalar) in scalars.into_iter().enumerate() {
                    let mem = address.at(runs[0].offsets[0] + component);
                    self.b.effect(Op::Store(mem), address.ty.scalar(), &[pointer, index, scalar]);
                }
            }
            (_, _, Some(_)) => self.store_each(&address, &values),
            (Some(runs), ..) => self.store_runs(&address, &runs, &values),
            _ => self.scatter(&address, &values),
        }
    }

    fn store_runs(&mut self, address: &Address, runs: &[Run], values: &[Gang]) {
        let whole = runs.iter().all(|run| is_whole(address, run));
        let store_whole = |this: &mut Self| {
            for (vector, run) in runs.iter().enumerate() {
                for (component, value) in values.iter().enumerate() {
                    let (b, mem) =
                        (&mut this.b, address.at(run.offsets[0] + component * address.step));
                    let mut args =
                        vec![address.pointer, run.index, value[vector], address.valid[vector]];
                    if !this.plan.avx512 {
                        let old = b.effect(Op::Load(mem), address.ty, &args[..2]);
                        args[2] = b.select(args[3], args[2], old);
                        args.pop();
                    }
                    b.effect(Op::Store(mem), address.ty, &args);
                }
            }
            Vec::new()
        };
        let slow = |this: &mut Self| {
            if whole && this.plan.avx512 {
                return store_whole(this);
            }
            this.store_each(address, values);
            Vec::new()
        };
        let masked = whole && !self.is_symbolic(&address.valid);
        if masked && self.plan.avx512 {
            store_whole(self);
        } else if masked && address.owned {
            let conditions = self.surely_inside(address);
            self.either(conditions, store_whole, slow);
        } else if let Some(layouts) = self.store_layouts(address, runs) {
            let conditions = self.surely_all(&address.valid);
            self.either(
                conditions,
                |this| this.store_windows(address, runs, &layouts, values),
                slow,
            );
        } else {
            self.scatter(address, values);
        }
    }

    /// For each window of each run, where it starts and which lane of the components, laid end to
    /// end, goes to each element.
    fn store_layouts(&self, address: &Address, runs: &[Run]) -> Option<Vec<StoreLayout>> {
        let (lanes, mut layouts) = (self.plan.lanes, Vec::new());
        for (vector, (run, windows)) in
            runs.iter().zip(self.all_windows(address, runs)?).enumerate()
        {
            for Window { start, .. } in windows {
                let element = |at: usize| run.offsets[at % lanes] + at / lanes * address.step;
                let source =
                    |lane| (0..address.count * lanes).rfind(|&at| element(at) == start + lane);
                let picks: Vec<_> = (0..lanes).map(source).collect();
                if !self.plan.avx512 && picks.contains(&None) {
                    return None;
                }
                layouts.push(StoreLayout { vector, start, picks });
            }
        }
        Some(layouts)
    }

    fn store_windows(
        &mut self,
        address: &Address,
        runs: &[Run],
        layouts: &[StoreLayout],
        values: &[Gang],
    ) -> Vec<Gang> {
        for StoreLayout { vector, start, picks } in layouts {
            let sources: Vec<_> = values.iter().map(|value| value[*vector]).collect();
            let mask = self.b.vector(Ty::Mask, |lane| picks[lane].is_some().into());
            let args = [address.pointer, runs[*vector].index, self.pick(&sources, picks), mask];
            let args = &args[..if picks.contains(&None) { 4 } else { 3 }];
            self.b.effect(Op::Store(address.at(*start)), address.ty, args);
        }
        Vec::new()
    }

    /// Stores each lane wherever it points.
    fn scatter(&mut self, address: &Address, values: &[Gang]) {
        let masked = self.plan.avx512;
        let all = |this: &mut Self| {
            for (component, value) in values.iter().enumerate() {
                this.each(|b, i| {
                    let args = [address.pointer, address.index[i], value[i], address.valid[i]];
                    let mem = address.at(component * address.step);
                    b.effect(Op::Store(mem), address.ty, &args[..if masked { 4 } else { 3 }])
                });
            }
            Vec::new()
        };
        let conditions = match masked {
            true => (address.mem.bytes >= 4).then(Vec::new),
            false => self.surely_all(&address.valid),
        };
        self.either(conditions, all, |this| {
            this.store_each(address, values);
            Vec::new()
        });
    }

    fn store_each(&mut self, address: &Address, values: &[Gang]) {
        let inputs: Vec<_> = [&address.index].into_iter().chain(values).collect();
        self.each_lane(&address.valid, &inputs, None, |this, scalars| {
            let index = this.scalar_index(scalars[0]);
            for (component, &scalar) in scalars[1..].iter().enumerate() {
                let mem = address.at(component * address.step);
                this.b.effect(
                    Op::Store(mem),
                    address.ty.scalar(),
                    &[address.pointer, index, scalar],
                );
            }
            index
        });
    }

    /// Zeroes a workgroup variable, and the padding after it, in the first gang.
    pub(super) fn clear_workgroup(&mut self, var: Var) {
        let bytes = self.module.variables[var].layout.size().next_multiple_of(2 * VARIABLE_ALIGN);
        let (offset, first) =
            (self.plan.offsets[var] as i32, self.b.with(Pure::Eq, self.grid.gang, 0));
        self.when(first, |Self { b, scratch, .. }| {
            let (start, zero) = (b.int(Ty::I64, 0), b.int(Ty::V32, 0));
            let (header, index) = b.open_loop(&[start]);
            for part in (0..16).step_by(b.lanes) {
                let mem = Mem { bytes: 4, offset: offset + 4 * part };
                b.effect(Op::Store(mem), Ty::V32, &[*scratch, index[0], zero]);
            }
            let next = b.with(Pure::Add, index[0], 16);
            let more = b.with(Pure::ULt, next, (bytes / 4).into());
            b.close_loop(header, more, &[next]);
        });
    }
}

struct StoreLayout {
    vector: usize,
    start: usize,
    picks: Vec<Option<usize>>,
}

impl crate::cpu::lanes::Builder {
    /// Gathers bytes or halves as parts of aligned words, which cannot cross into another page.
    fn gather_narrow(&mut self, mem: Mem, pointer: Val, index: Val, mask: Val) -> Val {
        use Pure::*;
        let start = self.with(Add, pointer, mem.offset as u64);
        let (aligned, mut skew) = (self.with(And, start, !3), self.with(And, start, 3));
        if self.ty(index) == Ty::V32 {
            skew = self.op(Truncate, Ty::I32, &[skew]);
        }
        let (skew, offset) = (self.splat(skew), self.with(Mul, index, mem.bytes.into()));
        let offset = self.binary(Add, offset, skew);
        let (word, mut byte) = (self.with(UShr, offset, 2), self.with(And, offset, 3));
        if self.ty(byte) == Ty::V64 {
            byte = self.op(Truncate, Ty::V32, &[byte]);
        }
        let words =
            self.effect(Op::Load(Mem { bytes: 4, offset: 0 }), Ty::V32, &[aligned, word, mask]);
        let shift = self.with(Shl, byte, 3);
        let value = self.binary(UShr, words, shift);
        self.with(And, value, (1 << (8 * mem.bytes)) - 1)
    }
}
