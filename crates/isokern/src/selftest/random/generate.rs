//! Writes a WGSL program from a seed: its types, variables and functions.
//!
//! Every program ends, and has one right result. An invocation writes only its own elements of
//! shared arrays, and reads those of others only between two barriers with no write in between.
//! Contended atomics commute. Each statement is on a line of its own, for the reducer's sake.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::Sample;
use super::statement::Flow;
use crate::{Capabilities, Field, Layout, Scalar};

/// Where a place lives, as far as the rules above care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// A value, or memory that must not be written.
    Fixed,
    Function,
    Private,
    Workgroup,
    Storage,
    /// Narrow storage, which has no pointers.
    Narrow,
}

impl Home {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Workgroup | Self::Storage | Self::Narrow)
    }
}

/// Something that an expression can name.
#[derive(Clone)]
pub struct Place {
    /// A template for [`Generator::fill`].
    pub text: String,
    pub ty: Layout,
    pub home: Home,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// Values are `Home::Fixed`; the others are pointers.
    pub params: Vec<(Layout, Home)>,
    pub result: Option<Layout>,
    /// About how many statements a call runs.
    pub cost: u32,
    /// Whether it writes nothing that is shared.
    pub quiet: bool,
    /// Whether it must be called by the whole workgroup.
    pub collective: bool,
}

/// An array of atomics.
#[derive(Clone)]
pub struct Atomics {
    pub name: &'static str,
    pub scalar: Scalar,
    /// Operations that commute with each other.
    pub operations: &'static [&'static str],
}

pub struct Generator<'a> {
    pub rng: Rng,
    pub device: &'a Capabilities,
    pub text: String,
    pub indent: usize,
    names: u32,
    /// The scalar types of this program, the common ones repeated.
    pub scalars: Vec<Scalar>,
    structs: Vec<Layout>,
    pub places: Vec<Place>,
    /// Other invocations' elements, to read between barriers.
    pub foreign: Vec<Place>,
    pub functions: Vec<Function>,
    pub atomics: Vec<Atomics>,
    /// `u32` expressions that are the same for the whole workgroup.
    pub uniforms: Vec<String>,
    pub subgroups: bool,
    /// In eighths, how often a `u32` or a condition is index arithmetic.
    pub affinity: u32,
    /// The value that index arithmetic mostly starts from here.
    pub focus: Option<String>,
    /// Whether it has more statements, of simpler expressions and types.
    pub plain: bool,
    pub flow: Flow,
    /// The statements left to write, and the cost of those written, in this function.
    pub budget: u32,
    pub cost: u32,
    lengths: BTreeMap<String, usize>,
}

pub fn vector(scalar: Scalar, len: u32) -> Layout {
    if len == 1 { Layout::Scalar(scalar) } else { Layout::Vector { scalar, len } }
}

pub fn matrix(scalar: Scalar, columns: u32, rows: u32) -> Layout {
    Layout::Matrix { column: Arc::new(vector(scalar, rows)), count: columns }
}

/// Only the compiler works out offsets and strides.
fn array(element: Layout, len: Option<u32>) -> Layout {
    Layout::Array { element: Arc::new(element), len, stride: 0 }
}

pub const U32: Layout = Layout::Scalar(Scalar::U32);

pub fn generate(seed: u64, device: &Capabilities) -> Sample {
    use Scalar::*;
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    // Each program leaves out many features, so that the rest meet each other often.
    let mut scalars = vec![U32, U32, I32, F32, F32];
    scalars.extend([I64, U64, F16, F64, I16, U16].into_iter().filter(|_| rng.u8(..4) == 0));
    scalars.retain(|it| device.types.contains(it) && (device.exact || !it.is_float()));
    let subgroups = device.subgroups && rng.u8(..3) == 0;
    let (affinity, plain) = (rng.u32(..8), rng.u8(..3) == 0);
    let mut generator = Generator {
        rng,
        affinity,
        focus: None,
        plain,
        device,
        text: String::new(),
        indent: 0,
        names: 0,
        scalars,
        structs: Vec::new(),
        places: Vec::new(),
        foreign: Vec::new(),
        functions: Vec::new(),
        atomics: Vec::new(),
        uniforms: Vec::new(),
        subgroups,
        flow: Flow::default(),
        budget: 0,
        cost: 0,
        lengths: BTreeMap::new(),
    };
    let groups = generator.program();
    Sample { seed, source: generator.text, groups, lengths: generator.lengths }
}

impl Generator<'_> {
    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.u32(..items.len() as u32) as usize].clone()
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}_{}", self.names)
    }

    pub fn line(&mut self, text: &str) {
        self.indent -= usize::from(text.starts_with('}'));
        self.text += &format!("{}{text}\n", "    ".repeat(self.indent));
        self.indent += usize::from(text.ends_with('{'));
    }

    pub fn declare(&mut self, text: impl Into<String>, ty: Layout, home: Home) {
        self.places.push(Place { text: text.into(), ty, home });
    }

    pub fn scalar(&mut self) -> Scalar {
        self.pick(&self.scalars.clone())
    }

    /// A scalar, vector or matrix.
    fn numeric_type(&mut self) -> Layout {
        let scalar = self.scalar();
        match self.rng.u8(..12) {
            _ if self.plain => self.pick(&[U32, U32, Layout::Scalar(scalar)]),
            0 if scalar.is_float() => matrix(scalar, self.rng.u32(2..=4), self.rng.u32(2..=3)),
            len @ 2..=4 => vector(scalar, len.into()),
            _ => Layout::Scalar(scalar),
        }
    }

    /// A type that a buffer can hold.
    fn stored_type(&mut self) -> Layout {
        match self.rng.u8(..10) {
            0 if !self.structs.is_empty() => self.pick(&self.structs.clone()),
            1 => {
                let element = self.stored_type();
                let most = (12 / element.scalar_count()).max(1);
                array(element, Some(self.rng.u32(1..=most)))
            }
            _ => self.numeric_type(),
        }
    }

    pub fn any_type(&mut self) -> Layout {
        match self.rng.u32(..24) {
            len @ 2..=3 => vector(Scalar::Bool, len),
            0..=1 => Layout::Scalar(Scalar::Bool),
            _ => self.stored_type(),
        }
    }

    fn structure(&mut self, members: Vec<Layout>) -> Layout {
        let name = self.name("S");
        let field =
            |(index, ty)| Field { name: format!("m{index}"), offset: 0, layout: Arc::new(ty) };
        let fields: Vec<_> = members.into_iter().enumerate().map(field).collect();
        let list: Vec<_> = fields.iter().map(|it| format!("{}: {}", it.name, it.layout)).collect();
        self.line(&format!("struct {name} {{ {} }}", list.join(", ")));
        Layout::Struct { name, fields, size: 0 }
    }

    fn bind(&mut self, space: &str, name: &str, ty: impl std::fmt::Display, length: u32) {
        let binding = self.lengths.len();
        self.line(&format!("@group(0) @binding({binding}) var<{space}> {name}: {ty};"));
        self.lengths.insert(name.into(), length as usize);
    }

    /// Now and then, a narrow type that this program can widen.
    fn narrow(&mut self) -> Option<Scalar> {
        let narrow = self.pick(&[Scalar::U8, Scalar::I8, Scalar::Bf16]);
        let usable =
            self.device.types.contains(&narrow) && self.scalars.contains(&narrow.widened());
        (usable && self.one_in(8)).then_some(narrow)
    }

    fn program(&mut self) -> [u32; 3] {
        for (scalar, extension) in
            [(Scalar::F16, "f16"), (Scalar::F64, "wgpu_f64"), (Scalar::I16, "wgpu_int16")]
        {
            if self.device.types.contains(&scalar) {
                self.line(&format!("enable {extension};"));
            }
        }
        let sizes = [1, 3, 8, 16, 32, 32, 33, 48, 64, 64, 100, 128, 256].map(|x| [x, 1, 1]);
        let size =
            self.pick(&[&sizes[..], &[[8, 8, 1], [4, 3, 2], [5, 7, 1], [16, 1, 2]]].concat());
        let groups = self.pick(&[[1, 1, 1], [2, 1, 1], [2, 1, 1], [3, 1, 1], [1, 2, 1], [2, 1, 2]]);
        let groups = if self.one_in(24) { [19, 1, 1] } else { groups };
        let invocations: u32 = size.iter().product();
        let total = invocations * groups.iter().product::<u32>();
        self.line(&format!("const SIZE = {invocations}u;"));
        for _ in 0..self.rng.u8(..3) {
            let members = (0..self.rng.u8(1..4)).map(|_| self.stored_type()).collect();
            let ty = self.structure(members);
            self.structs.push(ty);
        }
        self.inputs(total);
        self.outputs(total);
        self.module_variables(total);
        // Most programs are small, which is quick and finds most faults.
        let scale = if self.one_in(4) { self.pick(&[1, 1, 1, 1, 2, 2, 2, 4]) } else { 0 };
        for _ in 0..self.rng.u32(..=scale) {
            let budget = self.pick(&[1, 2, 3, 8]) * scale;
            self.function(budget, false);
        }
        // Only a large function that is called often, and has no pointers, survives inlining.
        let popular = scale > 0 && self.one_in(10);
        if popular {
            let subgroups = std::mem::take(&mut self.subgroups);
            self.functions.retain(|it| !subgroups && !it.collective);
            self.function(12, true);
            self.subgroups = subgroups;
        }
        let budget = (6 * scale).max(2) * if self.plain { 2 } else { 1 };
        self.entry_point(size, groups, budget, popular);
        groups
    }

    fn inputs(&mut self, total: u32) {
        let mut members = vec![U32, U32, U32];
        members.extend((0..self.rng.u8(..4)).map(|_| self.numeric_type()));
        if self.one_in(4) {
            members.push(array(vector(Scalar::I32, 4), Some(3)));
        }
        let params = self.structure(members);
        self.bind("uniform", "params", &params, 0);
        self.declare("params", params, Home::Fixed);
        self.uniforms.extend(["params.m0", "params.m1", "params.m2"].map(String::from));
        for _ in 0..self.rng.u8(1..4) {
            let (name, length) = (self.name("input"), self.pick(&[1, 7, total, total + 5]));
            let (narrow, mut tail) = (self.narrow(), name.clone());
            let mut ty = array(narrow.map_or_else(|| self.stored_type(), Layout::Scalar), None);
            let mut declared = ty.clone();
            if let Some(narrow) = narrow {
                ty = array(Layout::Scalar(narrow.widened()), None);
            } else if self.one_in(5) {
                let head = self.stored_type();
                self.declare(format!("{name}.m0"), head.clone(), Home::Fixed);
                declared = self.structure(vec![head, ty.clone()]);
                tail += ".m1";
            }
            self.bind("storage", &name, declared, length);
            self.uniforms.push(format!("arrayLength(&{tail})"));
            self.declare(format!("arrayLength(&{tail})"), U32, Home::Fixed);
            self.declare(tail, ty, Home::Fixed);
        }
    }

    fn outputs(&mut self, total: u32) {
        self.bind("storage, read_write", "hashes", "array<u32>", total);
        for _ in 0..self.rng.u8(1..3) {
            let (name, narrow) = (self.name("output"), self.narrow());
            let ty = narrow.map_or_else(|| self.stored_type(), |it| Layout::Scalar(it.widened()));
            // Each maps different invocations to different elements.
            let (index, spread) = self.pick(&[
                ("id", 1),
                ("id", 1),
                ("i32(id) - 2", 1),
                ("id + params.m0", 1),
                ("id ^ 5u", 1),
                ("70u - id", 1),
                ("id * 3u + ($u % 3u)", 3),
                ("select(id, id | 0x40000000u, $k)", 1),
            ]);
            let length = (total * spread).saturating_sub(self.pick(&[0, 0, 1, 5])).max(1);
            let element = narrow.map_or(ty.clone(), Layout::Scalar);
            self.bind("storage, read_write", &name, array(element, None), length);
            let other = format!("{name}[id - lid + ($u % SIZE)]");
            if index == "id" {
                self.foreign.push(Place { text: other, ty: ty.clone(), home: Home::Fixed });
            }
            let home = if narrow.is_some() { Home::Narrow } else { Home::Storage };
            self.declare(format!("{name}[{index}]"), ty, home);
        }
    }

    fn module_variables(&mut self, total: u32) {
        self.line("var<private> hash: u32;");
        self.declare("hash", U32, Home::Fixed);
        if self.one_in(2) {
            let (name, ty) = (self.name("own"), self.any_type());
            let value =
                if self.one_in(2) { format!(" = {}", self.literal(&ty)) } else { String::new() };
            self.line(&format!("var<private> {name}: {ty}{value};"));
            self.declare(name, ty, Home::Private);
        }
        if self.one_in(4) {
            let ty = array(self.numeric_type(), Some(self.rng.u32(2..6)));
            let value = self.literal(&ty);
            self.line(&format!("const TABLE = {value};"));
            let element = ty.elements().map_or(U32, |(element, ..)| element.clone());
            self.declare("TABLE[$u % 6u]", element, Home::Fixed);
        }
        if self.one_in(2) {
            let ty = self.any_type();
            let ty = if ty.scalar_count() > 8 { U32 } else { ty };
            self.line(&format!("var<workgroup> tile: array<{ty}, SIZE>;"));
            self.line("var<workgroup> notice: u32;");
            for text in ["tile[$u]", "tile[$u % SIZE]", "tile[lid + 1u]", "tile[SIZE - 1u - lid]"] {
                self.foreign.push(Place { text: text.into(), ty: ty.clone(), home: Home::Fixed });
            }
            self.declare("tile[lid]", ty, Home::Workgroup);
        }
        for name in ["totals", "cells", "counts", "tickets"] {
            let shared = name == "counts";
            let scalar = if name == "tickets" { Scalar::U32 } else { self.scalar() };
            let device = self.device;
            let supported =
                if shared { &device.workgroup_atomics } else { &device.storage_atomics };
            if scalar.is_float() || !supported.contains(&scalar) || !self.one_in(3) {
                continue;
            }
            if shared {
                self.line(&format!("var<workgroup> counts: array<atomic<{scalar}>, 4>;"));
                let (text, ty) = ("atomicLoad(&counts[$u % 5u])".into(), Layout::Scalar(scalar));
                self.foreign.push(Place { text, ty, home: Home::Fixed });
            } else {
                let length = if name == "cells" { total } else { 4 };
                self.bind("storage, read_write", name, format!("array<atomic<{scalar}>>"), length);
            }
            let sets: [&[_]; 6] =
                [&["Add", "Sub"], &["Add"], &["Min"], &["Max"], &["Or"], &["Xor"]];
            let operations = self.pick(&sets);
            self.atomics.push(Atomics { name, scalar, operations });
        }
        self.declare("id", U32, Home::Fixed);
        self.declare("lid", U32, Home::Fixed);
    }

    pub fn pointer_type(ty: &Layout, home: Home) -> String {
        match home {
            Home::Fixed | Home::Narrow => ty.to_string(),
            Home::Function => format!("ptr<function, {ty}>"),
            Home::Private => format!("ptr<private, {ty}>"),
            Home::Workgroup => format!("ptr<workgroup, {ty}>"),
            Home::Storage => format!("ptr<storage, {ty}, read_write>"),
        }
    }

    fn function(&mut self, budget: u32, popular: bool) {
        let (name, outer) = (self.name("helper"), self.places.len());
        let collective = !popular && self.one_in(6);
        let quiet = !collective && self.one_in(2);
        let (mut params, mut list) = (Vec::new(), String::from("id: u32, lid: u32"));
        for _ in 0..self.rng.u8(..4) {
            let global = self.rng.usize(..outer);
            let Place { ty, home, .. } = self.places[global].clone();
            let (ty, home) = match home {
                _ if popular => (self.any_type(), Home::Fixed),
                Home::Private | Home::Workgroup | Home::Storage if !quiet => (ty, home),
                _ if self.one_in(4) => (self.any_type(), Home::Function),
                _ => (self.any_type(), Home::Fixed),
            };
            let param = self.name("arg");
            list += &format!(", {param}: {}", Self::pointer_type(&ty, home));
            let text = if home == Home::Fixed { param } else { format!("(*{param})") };
            self.declare(text, ty.clone(), home);
            params.push((ty, home));
        }
        let result = (!self.one_in(4)).then(|| self.any_type());
        let arrow = result.as_ref().map(|ty| format!(" -> {ty}")).unwrap_or_default();
        self.line(&format!("fn {name}({list}){arrow} {{"));
        self.flow = Flow::at_start(collective, quiet, result.clone());
        self.body(budget, outer, "", false);
        self.functions.push(Function { name, params, result, cost: self.cost, quiet, collective });
    }

    fn entry_point(&mut self, size: [u32; 3], groups: [u32; 3], budget: u32, popular: bool) {
        let outer = self.places.len();
        let mut list = String::from("@builtin(local_invocation_index) lid: u32");
        let mut builtins = vec![
            ("global_invocation_id", 3),
            ("local_invocation_id", 3),
            ("workgroup_id", 3),
            ("num_workgroups", 3),
        ];
        let flat = size[1..] == [1, 1];
        if self.subgroups && flat {
            let names = ["subgroup_invocation_id", "subgroup_id", "subgroup_size", "num_subgroups"];
            builtins.extend(names.map(|name| (name, 1)));
        }
        for (name, len) in builtins {
            let ty = vector(Scalar::U32, len);
            list += &format!(", @builtin({name}) {name}: {ty}");
            if self.one_in(2) {
                self.declare(name, ty, Home::Fixed);
            }
        }
        self.line(&format!("@compute @workgroup_size({}, {}, {})", size[0], size[1], size[2]));
        self.line(&format!("fn main({list}) {{"));
        self.line(
            "let group = workgroup_id.x + num_workgroups.x * \
             (workgroup_id.y + num_workgroups.y * workgroup_id.z);",
        );
        let direct = flat && groups[1..] == [1, 1];
        self.line(if direct {
            "let id = global_invocation_id.x;"
        } else {
            "let id = group * SIZE + lid;"
        });
        self.uniforms.push("group".into());
        self.declare("group", U32, Home::Fixed);
        self.flow = Flow::at_start(true, false, None);
        self.body(budget, outer, "hashes[id] = hash; ", popular);
    }
}
