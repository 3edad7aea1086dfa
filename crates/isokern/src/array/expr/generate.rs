//! The WGSL of a plan. A kernel that links it gets `element.wgsl` for the result's type, and:
//!
//! - `WIDTH`, the elements in a packet;
//! - `fetch(packet) -> Fetched`, which only loads, so that several loads can be in flight;
//! - `values(Fetched) -> array<Value, WIDTH>`, which only computes;
//! - for a map, `store(packet, array<Value, WIDTH>)`, which writes the binding `output`.

use std::collections::BTreeSet;
use std::ops::Range;

use super::plan::{Action, Plan, Reading, Step, binding};
use crate::array::element::{link_element, stored_type};
use crate::{DynBuffer, Program, Result, Scalar};

/// How an invocation takes its elements.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(in crate::array) struct Lanes {
    /// How many neighbours at a time.
    pub width: usize,
    /// Whether they are aligned, so that one access can move them all.
    pub aligned: bool,
}

impl Lanes {
    pub const SINGLE: Self = Self { width: 1, aligned: false };

    /// The words in a packet of elements this large, if it moves as words.
    fn words(self, size: usize) -> Option<usize> {
        Some(self.width * size / 4).filter(|&words| self.aligned && self.width > 1 && words > 0)
    }

    /// A range of an array, as its binding wants it.
    pub fn view(self, array: &DynBuffer, range: Range<usize>) -> Result<DynBuffer> {
        let size = array.element_size();
        if self.words(size).is_none() {
            return array.view(range);
        }
        let past_last_word = range.len() % (4 / size).max(1);
        array.view(range.start..range.end - past_last_word)?.cast_to(Scalar::U32)
    }
}

fn list(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

/// One array's packets, in WGSL.
struct Packets<'a> {
    binding: &'a str,
    scalar: Scalar,
    lanes: Lanes,
}

impl Packets<'_> {
    fn size(&self) -> usize {
        stored_type(self.scalar).size() as usize
    }

    fn words(&self) -> Option<usize> {
        self.lanes.words(self.size())
    }

    fn carrier(&self) -> Option<String> {
        self.words().map(|words| if words == 1 { "u32".into() } else { format!("vec{words}u") })
    }

    fn declare(&self, index: usize, access: &str) -> String {
        let element = self.carrier().unwrap_or(format!("{}_Stored", self.scalar));
        let name = self.binding;
        format!("@group(1) @binding({index}) var<storage, {access}> {name}: array<{element}>;\n")
    }

    fn place(&self, lane: usize) -> String {
        format!("{}[packet * {} + {lane}]", self.binding, self.lanes.width)
    }

    /// The type of a fetched packet, and its load.
    fn fetch(&self) -> (String, String) {
        match self.carrier() {
            Some(carrier) => (carrier, format!("{}[packet]", self.binding)),
            None => {
                let array = format!("array<{}_Value, WIDTH>", stored_type(self.scalar));
                let loads = list((0..self.lanes.width).map(|lane| self.place(lane)));
                (array.clone(), format!("{array}({loads})"))
            }
        }
    }

    /// One element of a fetched packet.
    fn element(&self, packet: &str, lane: usize) -> String {
        let Some(words) = self.words() else { return format!("{packet}[{lane}]") };
        let word = |index| if words == 1 { packet.into() } else { format!("{packet}[{index}]") };
        from_words(self.scalar, lane * self.size(), word)
    }

    /// Stores `results`.
    fn store(&self) -> String {
        let (Some(words), Some(carrier)) = (self.words(), self.carrier()) else {
            let stored = stored_type(self.scalar).widened();
            let store = |lane| format!("{} = {stored}_Value(results[{lane}]); ", self.place(lane));
            return (0..self.lanes.width).map(store).collect();
        };
        let word = |word: usize| match self.size() {
            8 => format!("u32(to_bits(results[{}]) >> {})", word / 2, word % 2 * 32),
            size => {
                let part =
                    |at| format!("(to_bits(results[{}]) << {})", (4 * word + at) / size, 8 * at);
                (0..4).step_by(size).map(part).collect::<Vec<_>>().join(" | ")
            }
        };
        format!("{}[packet] = {carrier}({});", self.binding, list((0..words).map(word)))
    }
}

/// The value that starts at a byte of some words.
fn from_words(scalar: Scalar, byte: usize, word: impl Fn(usize) -> String) -> String {
    let first = word(byte / 4);
    if scalar.size() == 8 {
        format!("{scalar}_from_bits(u64({first}) | (u64({}) << 32))", word(byte / 4 + 1))
    } else {
        format!("{scalar}_from_bits({first} >> {})", byte % 4 * 8)
    }
}

impl Plan<'_> {
    /// Links the expression into a kernel that defines `Index`.
    pub fn link(&self, mut program: Program, lanes: Lanes, stores: bool) -> Program {
        let mut text = format!("const WIDTH = {}u;\n", lanes.width);
        if !self.words.is_empty() {
            let count = self.words.len() / 4;
            text +=
                &format!("@group(2) @binding(0) var<uniform> constants: array<vec4u, {count}>;\n");
        }
        if stores {
            let output = Packets { binding: "output", scalar: self.scalar(), lanes };
            text += &output.declare(self.code.inputs.len(), "read_write");
            text += "fn store(packet: Index, results: array<Value, WIDTH>) {\n";
            text += &format!("    {}\n}}\n", output.store());
        }
        text += &self.loads(lanes);

        let parameter =
            |(index, input): (usize, &(Scalar, _))| format!("x{index}: {}_Value", input.0);
        let parameters = list(self.code.inputs.iter().enumerate().map(parameter));
        text += &format!("fn evaluate({parameters}) -> Value {{\n");
        for (index, step) in self.code.steps.iter().enumerate() {
            if let Action::Call(function) = step.action {
                program = function.link(program, &format!("formula{index}"));
            }
            text += &format!("    let v{index} = {};\n", self.step(index, step));
        }
        text += &format!("    return v{};\n}}\n", self.code.steps.len() - 1);

        let scalars = self.code.steps.iter().map(|step| step.scalar);
        let scalars = scalars.chain(self.code.inputs.iter().map(|input| input.0));
        let types: BTreeSet<_> = scalars.flat_map(|s| [s, stored_type(s).widened()]).collect();
        for scalar in types {
            program = link_element(program, &format!("{scalar}_"), scalar);
        }
        link_element(program, "", self.scalar()).link("<generated>", text).math(self.code.math)
    }

    /// The input bindings, `fetch` and `values`.
    fn loads(&self, lanes: Lanes) -> String {
        // A struct needs a member even if nothing is read.
        let (mut text, mut fields, mut loads) =
            (String::new(), "none: u32".to_owned(), "0u".to_owned());
        let mut operands = vec![Vec::new(); lanes.width];
        for (index, &(scalar, reading)) in self.code.inputs.iter().enumerate() {
            let binding = if reading == Reading::InPlace { "output" } else { binding(index) };
            let lanes = if reading == Reading::Broadcast { Lanes::SINGLE } else { lanes };
            let packets = Packets { binding, scalar, lanes };
            if reading != Reading::InPlace {
                text += &packets.declare(index, "read");
            }
            if reading == Reading::Broadcast {
                operands.iter_mut().for_each(|lane| lane.push(format!("{binding}[0]")));
                continue;
            }
            let (field, load) = packets.fetch();
            fields += &format!(", x{index}: {field}");
            loads += &format!(", {load}");
            for (lane, operands) in operands.iter_mut().enumerate() {
                operands.push(packets.element(&format!("fetched.x{index}"), lane));
            }
        }
        let calls =
            list(operands.iter().map(|lane| format!("\n        evaluate({})", lane.join(", "))));
        text + &format!(
            "struct Fetched {{ {fields} }}\n\
             fn fetch(packet: Index) -> Fetched {{ return Fetched({loads}); }}\n\
             fn values(fetched: Fetched) -> array<Value, WIDTH> {{\n    \
                 return array<Value, WIDTH>({calls});\n}}\n"
        )
    }

    fn step(&self, index: usize, &Step { ref action, scalar, ref operands }: &Step) -> String {
        let names: Vec<_> = operands.iter().map(|operand| format!("v{operand}")).collect();
        let value = match *action {
            Action::Load(input) => return format!("x{input}"),
            Action::Constant(first) => {
                let word = |index| format!("constants[{}][{}]", index / 4, index % 4);
                return from_words(scalar, 4 * usize::from(first), word);
            }
            Action::Apply(op) => op.wgsl(scalar, &names),
            Action::Call(_) => format!("formula{index}({})", names.join(", ")),
            Action::Cast => match (self.code.steps[usize::from(operands[0])].scalar, scalar) {
                (from, Scalar::I8) if from.is_float() => {
                    format!("clamp(i32({}), -128, 127)", names[0])
                }
                (from, Scalar::U8) if from.is_float() => format!("min(u32({}), 255)", names[0]),
                _ => format!("{}_Value({})", scalar.widened(), names[0]),
            },
        };
        // Each step gives its own type, so fusing a chain never changes its result.
        if scalar.widened() == scalar {
            value
        } else {
            format!("{scalar}_from_bits({scalar}_to_bits({value}))")
        }
    }
}
