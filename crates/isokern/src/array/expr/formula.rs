//! Users' WGSL expressions. Each is checked alone first, so that its errors speak of nothing else.

use std::sync::{Arc, LazyLock, Mutex};

use isokern_compiler::{parse, with_large_stack};
use rustc_hash::FxHashMap;

use crate::error::ensure;
use crate::{Error, Program, Result, Scalar, Source, lock};

/// How many checked formulas are remembered.
const MOST_REMEMBERED: usize = 4096;

/// A WGSL expression as text, with any sources that declare what it calls.
///
/// ```
/// let gelu = isokern::array::Formula::from("x * logistic(1.702 * x)")
///     .link("logistic.wgsl", "fn logistic(x: f32) -> f32 { return 1.0 / (1.0 + exp(-x)); }");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    text: Arc<str>,
    libraries: Vec<Source>,
}

impl Formula {
    /// Adds a source whose declarations the expression may use.
    pub fn link(mut self, name: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        self.libraries.push(Source { name: name.into(), text: text.into() });
        self
    }
}

impl From<&str> for Formula {
    fn from(text: &str) -> Self {
        Self { text: text.into(), libraries: Vec::new() }
    }
}

impl From<&Formula> for Formula {
    fn from(formula: &Formula) -> Self {
        formula.clone()
    }
}

/// A formula with the names and types of its inputs.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature {
    formula: Formula,
    parameters: Vec<(String, Scalar)>,
}

/// A formula that is known to be valid, as a WGSL function.
#[derive(Clone, Hash)]
pub(in crate::array) struct Function(Arc<Signature>, Scalar);

impl Function {
    pub fn new<'a>(
        formula: Formula,
        parameters: impl Iterator<Item = (&'a str, Scalar)>,
        result: Option<Scalar>,
    ) -> Result<Self> {
        type Checked = FxHashMap<(Arc<Signature>, Option<Scalar>), Scalar>;
        static CHECKED: LazyLock<Mutex<Checked>> = LazyLock::new(Mutex::default);
        let parameters = parameters.map(|(name, scalar)| (name.into(), scalar)).collect();
        let key = (Arc::new(Signature { formula, parameters }), result);
        if let Some(&scalar) = lock(&CHECKED).get(&key) {
            return Ok(Self(key.0, scalar));
        }
        let scalar = with_large_stack(|| Ok(key.0.check(result)))??;
        let mut checked = lock(&CHECKED);
        if checked.len() == MOST_REMEMBERED {
            checked.clear();
        }
        checked.insert(key.clone(), scalar);
        Ok(Self(key.0, scalar))
    }

    pub fn result(&self) -> Scalar {
        self.1
    }

    /// Links it under this name. It returns the widened type.
    pub fn link(&self, program: Program, name: &str) -> Program {
        self.0.link(program, name, Some(self.1))
    }
}

impl Signature {
    /// With no `result`, the function drops the value.
    fn link(&self, mut program: Program, name: &str, result: Option<Scalar>) -> Program {
        for library in &self.formula.libraries {
            if !program.sources.contains(library) {
                program.sources.push(library.clone());
            }
        }
        let declare = |(name, scalar): &(String, Scalar)| format!("{name}: {}", scalar.widened());
        let parameters = self.parameters.iter().map(declare).collect::<Vec<_>>().join(", ");
        let body = result.map_or("{ _ =".into(), |to| format!("-> {} {{ return", to.widened()));
        let directives = "enable f16; enable wgpu_int16; enable wgpu_f64;";
        let text = &self.formula.text;
        program.link(
            "<expression>",
            format!("{directives}\nfn {name}({parameters}) {body}\n{text}\n;}}"),
        )
    }

    /// The formula's type, which must be `wanted` if that is given.
    fn check(&self, wanted: Option<Scalar>) -> Result<Scalar> {
        let text = self.formula.text.trim();
        ensure!(!text.is_empty(), "the expression is empty");
        if let Some(stray) = text.chars().find(|c| ";{}".contains(*c)) {
            return Err(Error::Call(format!(
                "`{text}` is not one WGSL expression: it has `{stray}`"
            )));
        }
        for (name, _) in &self.parameters {
            let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_');
            let starts_well = name.starts_with(|c: char| !c.is_numeric());
            ensure!(is_word && starts_well, "`{name}` cannot be a name in WGSL");
        }
        let parsed = |result| parse(&self.link(Program::default(), "formula", result)).map(drop);
        // The inputs' types come first, so that arithmetic on bytes alone gives bytes.
        let mut inputs: Vec<_> = self.parameters.iter().map(|parameter| parameter.1).collect();
        inputs.sort_by_key(|scalar| scalar.widened() != *scalar);
        let others = Scalar::ALL.into_iter().filter(|scalar| scalar.widened() == *scalar);
        let mut candidates = wanted.into_iter().chain(inputs).chain([Scalar::F32]).chain(others);
        match (candidates.find(|&scalar| parsed(Some(scalar)).is_ok()), wanted) {
            (Some(found), Some(wanted)) if found != wanted => {
                Err(Error::Call(format!("`{text}` gives {found}, not {wanted}; convert it")))
            }
            (Some(found), _) => Ok(found),
            (None, _) => {
                parsed(None)?;
                Err(Error::Call(format!("`{text}` must give one number or bool")))
            }
        }
    }
}
