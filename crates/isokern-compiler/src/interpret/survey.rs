//! What flattening must know of a function beforehand: when each value dies, and which loop
//! parameters can affect what their loop does.
//!
//! A position counts instructions and exits in order, outer ones first.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Exit, Function, Kind, Label, Op, Region, Value, Values};

pub struct Survey {
    /// For each position, the values that nothing reads after its instruction has ended.
    pub dying: Vec<Values>,
    /// The parameters that reach a branch, a call or an access before their loop ends.
    pub steering: FxHashSet<Value>,
}

#[derive(Default)]
struct Walk<'a> {
    position: usize,
    /// The current position in each region around this point.
    path: Vec<usize>,
    /// The depth of each value's region, and the last position there that reads it.
    lives: FxHashMap<Value, (usize, usize)>,
    /// What each value is computed or copied from.
    inputs: FxHashMap<Value, Values>,
    /// The operands of everything but pure operations and copies, in order.
    effects: Vec<(usize, Value)>,
    /// Each construct's results and parameters.
    targets: FxHashMap<Label, (&'a [Value], &'a [Value])>,
    /// Each loop's parameters, and the position after it.
    loops: Vec<(&'a [Value], usize)>,
}

impl Survey {
    pub fn of(function: &Function) -> Self {
        let mut walk = Walk::default();
        walk.region(&function.body);
        let mut dying = vec![Values::new(); walk.position];
        for (&value, &(_, last)) in &walk.lives {
            dying[last].push(value);
        }
        let mut first_effect = FxHashMap::default();
        let mut reached = Vec::new();
        for &(position, value) in &walk.effects {
            reached.push(value);
            while let Some(value) = reached.pop() {
                first_effect.entry(value).or_insert_with(|| {
                    reached.extend(walk.inputs.get(&value).into_iter().flatten());
                    position
                });
            }
        }
        let steering = (walk.loops.iter())
            .flat_map(|&(params, end)| params.iter().map(move |&param| (param, end)))
            .filter(|(param, end)| first_effect.get(param).is_some_and(|first| first < end))
            .map(|(param, _)| param)
            .collect();
        Self { dying, steering }
    }
}

impl<'a> Walk<'a> {
    /// Moves to the next position, which reads these values.
    fn advance(&mut self, operands: impl Iterator<Item = Value>) {
        *self.path.last_mut().expect("a region is open") = self.position;
        self.position += 1;
        for value in operands {
            if let Some((depth, last)) = self.lives.get_mut(&value) {
                *last = self.path[*depth];
            }
        }
    }

    fn copy(&mut self, to: &[Value], from: &[Value]) {
        for (&to, &from) in to.iter().zip(from) {
            self.inputs.entry(to).or_default().push(from);
        }
    }

    fn region(&mut self, region: &'a Region) {
        let depth = self.path.len();
        self.path.push(0);
        for inst in &region.insts {
            let here = self.position;
            self.advance(inst.operands());
            self.lives.extend(inst.results.iter().map(|&result| (result, (depth, here))));
            let construct = match &inst.op {
                Op::Construct(construct) => Some(construct),
                _ => None,
            };
            let mut params: &[Value] = &[];
            if let Some(Kind::Loop(list)) = construct.map(|construct| &construct.kind) {
                params = list;
                self.lives.extend(params.iter().map(|&param| (param, (depth, here))));
                self.copy(params, &inst.args);
            } else if let Op::Pure(_) = inst.op {
                self.inputs.insert(inst.results[0], inst.args.clone());
            } else {
                self.effects.extend(inst.operands().map(|value| (here, value)));
            }
            if let Some(construct) = construct {
                self.targets.insert(construct.label, (&inst.results, params));
                construct.regions.iter().for_each(|region| self.region(region));
                self.loops.push((params, self.position));
            }
        }
        self.advance(region.exit.args().iter().copied());
        if let Some(&(results, params)) = region.exit.label().and_then(|it| self.targets.get(&it)) {
            let to = if let Exit::Continue(..) = region.exit { params } else { results };
            self.copy(to, region.exit.args());
        }
        self.path.pop();
    }
}
