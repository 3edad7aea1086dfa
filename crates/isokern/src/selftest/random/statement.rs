//! Random statements and control flow.

use super::generate::{Atomics, Generator, Home, Place, U32};
use crate::{Layout, Scalar};

/// What the rules allow at some point of a function.
#[derive(Clone, Default)]
pub struct Flow {
    /// The whole workgroup is here, so there may be barriers, and no exit may split it.
    together: bool,
    /// Nothing that is shared may be written.
    pub quiet: bool,
    can_break: bool,
    can_continue: bool,
    /// What comes before a `return`, where there may be one.
    leave: Option<&'static str>,
    result: Option<Layout>,
    /// How often a call of the function may get here, roughly.
    pub passes: u32,
    depth: u32,
}

impl Flow {
    pub fn at_start(together: bool, quiet: bool, result: Option<Layout>) -> Self {
        Self { together, quiet, result, passes: 1, ..Self::default() }
    }
}

const BOOL: Layout = Layout::Scalar(Scalar::Bool);

impl Generator<'_> {
    /// A device without forward progress has no defined active set in divergent code either.
    pub fn subgroups_allowed(&self) -> bool {
        self.subgroups && self.device.exact && self.device.forward_progress
    }

    fn say(&mut self, template: &str, ty: &Layout) {
        let depth = self.pick(if self.plain { &[0, 0, 1] } else { &[0, 1, 1, 2, 2, 3] });
        let line = self.fill(template, ty, depth);
        self.line(&line);
    }

    /// The rest of a function whose parameters are the places from `outer` on. It may call
    /// the last function from many places.
    pub fn body(&mut self, budget: u32, outer: usize, leave: &'static str, popular: bool) {
        (self.budget, self.cost) = (budget, 0);
        let (uniforms, entry) = (self.uniforms.len(), !leave.is_empty());
        self.variable();
        // The entry point has a first part with barriers, and a second with early returns.
        let split = if entry { self.rng.u32(..=budget) } else { 0 };
        while self.budget > 0 {
            self.flow.together &= self.budget > split;
            self.flow.leave = (!self.flow.together).then_some(leave);
            self.statement();
        }
        if entry {
            let own = self.places[..outer].iter().filter(|it| it.home != Home::Fixed);
            let unsaved = own.filter(|it| matches!(it.home, Home::Private | Home::Workgroup));
            self.places.extend(unsaved.cloned().collect::<Vec<_>>());
            for name in self.functions.iter().map(|it| it.name.clone()).collect::<Vec<_>>() {
                self.call_statement(Some(&name));
            }
        }
        if let Some(last) = self.functions.last().filter(|_| popular).map(|it| it.name.clone()) {
            self.say("switch $u % 12u {", &U32);
            for case in (0..11).map(|case| format!("case {case}u")).chain(["default".into()]) {
                self.line(&format!("{case}: {{"));
                let before = self.places.len();
                self.cost = 0;
                self.call_statement(Some(&last));
                self.observe(before);
                self.places.truncate(before);
                self.line("}");
            }
            self.line("}");
        }
        self.observe(outer);
        self.flow.leave = Some(leave);
        self.leave();
        self.places.truncate(outer);
        self.uniforms.truncate(uniforms);
        self.line("}");
    }

    /// Mixes the variables from `outer` on into the hash, so that they are not dead.
    fn observe(&mut self, outer: usize) {
        for index in outer..self.places.len() {
            let Place { text, ty, home } = self.places[index].clone();
            if !text.contains('$') && (home != Home::Fixed || text.starts_with("value")) {
                let digest = self.digest(&text, &ty);
                self.line(&format!("hash = hash * 31u + {digest};"));
            }
        }
    }

    fn leave(&mut self) {
        let Some(before) = self.flow.leave else { return };
        match self.flow.result.clone() {
            Some(ty) => self.say("return $b;", &ty),
            None => self.line(&format!("{before}return;")),
        }
    }

    /// A few statements in a scope of their own, perhaps with an exit at the end.
    fn block(&mut self, adjust: impl FnOnce(&mut Flow), exit: bool) {
        let (saved, outer, uniforms) = (self.flow.clone(), self.places.len(), self.uniforms.len());
        self.flow.depth += 1;
        adjust(&mut self.flow);
        for _ in 0..self.rng.u8(1..4) {
            self.statement();
            if self.budget == 0 {
                break;
            }
        }
        self.observe(outer);
        match self.rng.u8(..6) {
            0..=1 if exit && self.flow.can_break => self.line("break;"),
            2 if exit && self.flow.can_continue => self.line("continue;"),
            3 if exit => self.leave(),
            _ => {}
        }
        self.flow = saved;
        self.places.truncate(outer);
        self.uniforms.truncate(uniforms);
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        self.cost += self.flow.passes;
        let nests = self.flow.depth < 4 && self.budget > 0;
        let together = self.flow.together;
        match self.rng.u8(..28) {
            24..=25 if self.flow.depth < 4 => self.narrowed(),
            26..=27 => {
                let ty = Layout::Scalar(self.scalar());
                self.bind_value("$o", ty);
            }
            0..=3 if nests => self.divergent(Self::branch),
            4..=6 if nests => self.divergent(Self::repeat),
            7 if nests => self.divergent(Self::switch),
            8..=9 if nests => self.uniform_construct(),
            10..=12 if together && !self.flow.quiet => self.exchange(),
            13..=14 if !self.flow.quiet && !self.atomics.is_empty() => self.atomic(),
            15..=16 if !self.functions.is_empty() => self.call_statement(None),
            17 => self.pointer(),
            18 => self.variable(),
            19 => self.value("$a"),
            _ => self.assignment(),
        }
    }

    fn bind_value(&mut self, template: &str, ty: Layout) {
        let name = self.name("value");
        self.say(&format!("let {name} = {template};"), &ty);
        self.declare(name, ty, Home::Fixed);
    }

    fn value(&mut self, template: &str) {
        let ty = self.any_type();
        self.bind_value(template, ty);
    }

    fn variable(&mut self) {
        let ty = self.any_type();
        self.variable_of(ty);
    }

    fn variable_of(&mut self, ty: Layout) {
        let name = self.name("local");
        let start = if self.one_in(6) { "" } else { " = $b" };
        self.say(&format!("var {name}: $T{start};"), &ty);
        self.declare(name, ty, Home::Function);
    }

    fn writable(&mut self) -> Option<Place> {
        let quiet = self.flow.quiet;
        let shared = !quiet && self.one_in(3);
        self.place(|it| it.home != Home::Fixed && it.home.is_shared() == shared)
    }

    fn assignment(&mut self) {
        let Some(place) = self.writable() else { return self.variable() };
        let Place { text, ty, .. } = self.part(&place, None, 1);
        let plain = matches!(ty, Layout::Scalar(_) | Layout::Vector { .. });
        let operator = match ty.scalar().filter(|&it| plain && it != Scalar::Bool) {
            Some(scalar) if scalar.is_float() => self.pick(&["", "", "+", "-", "*"]),
            Some(_) => self.pick(&["", "", "", "+", "-", "*", "^", "|"]),
            None => "",
        };
        self.say(&format!("{text} {operator}= $b;"), &ty);
    }

    fn pointer(&mut self) {
        let Some(place) = self.writable().filter(|it| it.home != Home::Narrow) else { return };
        let mut target = Place { text: self.fill(&place.text, &U32, 1), ..place };
        if let Layout::Array { element, len: Some(len), .. } = target.ty.clone() {
            target.text = self.fill(&format!("{}[$u % {}u]", target.text, len + 1), &U32, 1);
            target.ty = (*element).clone();
        }
        let name = self.name("pointer");
        self.line(&format!("let {name} = &{};", target.text));
        self.declare(format!("(*{name})"), target.ty, target.home);
        self.assignment();
    }

    fn call_statement(&mut self, name: Option<&str>) {
        let chosen = self.pick(&self.functions.clone()).name;
        let name = name.unwrap_or(&chosen);
        let params = self.functions.iter().filter(|it| it.name == name).flat_map(|it| &it.params);
        for (ty, _) in params.filter(|it| it.1 == Home::Function).cloned().collect::<Vec<_>>() {
            self.variable_of(ty);
        }
        let together = self.flow.together;
        match self.call(|it| it.name == name && (together || !it.collective)) {
            Some((call, Some(ty))) => self.bind_value(&call, ty),
            Some((call, None)) => self.line(&format!("{call};")),
            None => {}
        }
    }

    fn atomic(&mut self) {
        let Atomics { name, scalar, operations } = self.pick(&self.atomics.clone());
        let (ty, operation) = (Layout::Scalar(scalar), self.pick(operations));
        match name {
            "cells" => {
                let template = self.pick(&[
                    &format!("atomic{operation}(&cells[id], $b)"),
                    "atomicAnd(&cells[id], $b)",
                    "atomicLoad(&cells[id])",
                    "atomicExchange(&cells[id], $b)",
                    "atomicCompareExchangeWeak(&cells[id], $b, $b).old_value",
                    "atomicCompareExchangeWeak(&cells[id], atomicLoad(&cells[id]), $b).old_value",
                ]).to_owned();
                self.bind_value(&template, ty);
            }
            // Who gets which ticket is open, but the set of tickets is not.
            "tickets" => self.line("atomicXor(&tickets[1], atomicAdd(&tickets[0], 1u) * 40503u);"),
            _ => {
                let index = self.pick(&["1", "$u % 5u", "lid & 3u", "$u"]);
                self.say(&format!("atomic{operation}(&{name}[{index}], $b);"), &ty);
            }
        }
    }

    /// Reads what other invocations wrote, between two barriers.
    fn exchange(&mut self) {
        let tile = self.places.iter().find(|place| place.text == "tile[lid]").cloned();
        match (self.rng.u8(..6), tile) {
            (0, Some(tile)) if self.subgroups => {
                self.say("tile[lid] = $a;", &tile.ty);
                self.line("subgroupBarrier();");
                let partner = self.rng.u32(1..32);
                self.bind_value(&format!("tile[lid ^ {partner}u]"), tile.ty);
                self.line("subgroupBarrier();");
            }
            (1, Some(_)) => {
                self.say("if lid == SIZE / 2u { notice = $a; }", &U32);
                self.bind_value("workgroupUniformLoad(&notice)", U32);
                self.uniforms.extend(self.places.last().map(|place| place.text.clone()));
            }
            (2, _) if self.subgroups => {
                let scalar = self.pick(&[Scalar::U32, Scalar::I32]);
                let operation = self.pick(&["Add", "Max", "InclusiveAdd", "BroadcastFirst"]);
                self.bind_value(&format!("subgroup{operation}($a)"), Layout::Scalar(scalar));
            }
            (3, _) if self.device.device_fence && self.one_in(4) => self.line("deviceFence();"),
            (_, tile) if !self.foreign.is_empty() => {
                if let Some(tile) = tile {
                    self.say("tile[lid] = $a;", &tile.ty);
                }
                let barrier = "workgroupBarrier(); storageBarrier();";
                let (outer, other) = (self.places.len(), self.pick(&self.foreign.clone()));
                self.line(barrier);
                self.flow.quiet = true;
                self.bind_value(&other.text, other.ty);
                self.places.extend(self.foreign.clone());
                self.line("{");
                self.divergent(|this| this.block(|_| {}, false));
                self.line("}");
                self.places.truncate(outer + 1);
                self.flow.quiet = false;
                self.line(barrier);
            }
            _ => self.assignment(),
        }
    }

    /// Writes a construct in which invocations may part. If the workgroup was together, they all
    /// meet again at its end.
    fn divergent(&mut self, write: impl FnOnce(&mut Self)) {
        let saved = self.flow.clone();
        if saved.together {
            self.flow = Flow {
                together: false,
                can_break: false,
                can_continue: false,
                leave: None,
                ..saved.clone()
            };
        }
        write(self);
        self.flow = saved;
    }

    fn branch(&mut self) {
        self.say("if $a {", &BOOL);
        self.block(|_| {}, true);
        while self.budget > 0 && self.one_in(5) {
            self.say("} else if $a {", &BOOL);
            self.block(|_| {}, true);
        }
        if self.one_in(2) {
            self.line("} else {");
            self.block(|_| {}, true);
        }
        self.line("}");
    }

    /// Tests a value, and computes from it on each side, where more is known of its range.
    fn narrowed(&mut self) {
        let start = self.pick(&["$r", "lid", "lid - $m", "id * 3u - $m", "params.m0"]);
        self.bind_value(start, U32);
        let name = self.places.last().map(|place| place.text.clone());
        let saved = (self.focus.clone(), self.affinity);
        (self.focus, self.affinity) = (name, 8);
        let test = self.fill("$a", &BOOL, 0);
        for start in [&format!("if {test} {{"), "} else {"] {
            self.line(start);
            let line = self.fill("hash += $r + u32($k);", &U32, 1);
            self.line(&line);
            if self.budget > 0 {
                self.divergent(|this| this.block(|_| {}, true));
            }
        }
        self.line("}");
        (self.focus, self.affinity) = saved;
    }

    fn switch(&mut self) {
        self.say("switch $u % 6u {", &U32);
        let mut cases = ["0u", "1u, 4u", "2u", "5u, default"];
        self.rng.shuffle(&mut cases);
        for case in cases {
            if case.ends_with("default") || self.one_in(2) {
                self.line(&format!("case {case}: {{"));
                self.block(|flow| flow.can_break = true, true);
                self.line("}");
            }
        }
        self.line("}");
    }

    /// A loop's body, in which the counter can be read.
    fn passes(&mut self, counter: &str, ty: Layout) {
        self.declare(counter, ty, Home::Fixed);
        let inside = |flow: &mut Flow| {
            (flow.can_break, flow.can_continue) = (true, true);
            flow.passes *= 3;
        };
        let exit = self.one_in(4);
        self.block(inside, exit);
        self.places.pop();
    }

    fn repeat(&mut self) {
        let i = self.name("i");
        match self.rng.u8(..8) {
            0 => {
                self.say(&format!("var {i} = $u % 5u;"), &U32);
                self.say(&format!("while {i} > 0u && ({i} > 2u || $a) {{"), &BOOL);
                self.line(&format!("{i}--;"));
                self.passes(&i, U32);
            }
            1 => {
                self.line(&format!("var {i} = 0u;"));
                self.line("loop {");
                self.passes(&i, U32);
                self.line("continuing {");
                self.line(&format!("{i}++;"));
                self.assignment();
                self.say(&format!("break if {i} >= 4u || $a;"), &BOOL);
                self.line("}");
            }
            2 => {
                self.say(&format!("for (var {i} = i32($u & 3u); {i} >= -1; {i} -= 2) {{"), &U32);
                self.passes(&i, Layout::Scalar(Scalar::I32));
            }
            3 => {
                self.line(&format!(
                    "for (var {i} = lid; {i} < params.m1 % 80u; {i} += SIZE + 15u) {{"
                ));
                self.passes(&i, U32);
            }
            // Counters that wrap, fall, overshoot or start anywhere, but all make few passes.
            4..=5 => {
                let header = self.pick(&[
                    "0xfffffffeu; I != 2u; I++",
                    "3u; I < 4u; I--",
                    "1u; I <= 8u; I *= 2u",
                    "16u; I > 0u; I >>= 2u",
                    "0x7ffffffeu; i32(I) > 0; I++",
                    "$r; I < 4u; I++",
                    "$r & 7u; I <= 9u; I += 3u",
                    "$r | 0xfffffff8u; I >= 8u; I += 3u",
                    "$r % 3u; I < min($r, 6u); I += 1u + (lid & 1u)",
                    "0u; I < 4u; I++",
                ]);
                self.say(&format!("for (var {i} = {}) {{", header.replace('I', &i)), &U32);
                self.passes(&i, U32);
            }
            _ => {
                self.say(&format!("for (var {i} = 0u; {i} < $u % 5u; {i}++) {{"), &U32);
                self.passes(&i, U32);
            }
        }
        self.line("}");
    }

    /// A branch or loop that keeps together whoever is together.
    fn uniform_construct(&mut self) {
        let uniform = self.pick(&self.uniforms.clone());
        if self.one_in(2) {
            let test = self.pick(&["% 2u == 0u", "> 2u", "!= 1u"]);
            self.line(&format!("if {uniform} {test} {{"));
            self.block(|_| {}, true);
        } else {
            let i = self.name("i");
            let bound = self.pick(&[format!("{uniform} % 4u"), "2u".into(), "3u".into()]);
            self.line(&format!("for (var {i} = 0u; {i} < {bound}; {i}++) {{"));
            self.uniforms.push(i.clone());
            self.passes(&i, U32);
            self.uniforms.pop();
        }
        self.line("}");
    }
}
