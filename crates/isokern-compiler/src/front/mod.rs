//! From WGSL text to a validated naga module.

mod alias;
mod limits;
mod link;
mod token;
mod validate;
mod values;

use std::sync::Arc;

use naga::front::Typifier;
use naga::proc::{ResolveContext, ResolveError};
use naga::{Arena, Handle, ShaderStage};

pub(crate) use link::misplaced_narrow_type;
pub use values::{Constant, Override};

use crate::{Error, ErrorKind, Program, Result, Scalar, SourceMap, with_large_stack};

/// A naga module with the types of its expressions.
pub(crate) struct Unit {
    pub module: naga::Module,
    /// For each function, then each entry point, then the global expressions.
    pub types: Vec<Typifier>,
    /// The names that stand for our predeclared items, not for the author's own.
    pub predeclared: Vec<&'static str>,
}

impl Unit {
    fn new(
        module: naga::Module,
        predeclared: Vec<&'static str>,
    ) -> std::result::Result<Self, ResolveError> {
        let no_locals = Arena::new();
        let functions = module.functions.iter().map(|(_, function)| function);
        let types = (functions.chain(module.entry_points.iter().map(|entry| &entry.function)))
            .map(|f| (&f.expressions, &f.local_variables, &f.arguments[..]))
            .chain([(&module.global_expressions, &no_locals, &[][..])])
            .map(|(expressions, locals, arguments)| {
                let mut types = Typifier::new();
                if let Some((last, _)) = expressions.iter().next_back() {
                    let context = ResolveContext::with_locals(&module, locals, arguments);
                    types.grow(last, expressions, &context)?;
                }
                Ok(types)
            })
            .collect::<std::result::Result<_, ResolveError>>()?;
        Ok(Self { module, types, predeclared })
    }

    /// One of our own WGSL libraries. Its tests are those of the kernels that it ends up in.
    pub fn library(text: &str) -> Self {
        let module = naga::front::wgsl::parse_str(text)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
        Self::new(module, vec!["mulHigh"]).expect("a library's types resolve")
    }

    /// The narrow storage type that a naga type stands for.
    pub fn narrow(&self, ty: Handle<naga::Type>) -> Option<Scalar> {
        let name = self.module.types[ty].name.as_deref()?;
        Scalar::ALL.into_iter().find(|s| s.name() == name && self.predeclared.contains(&name))
    }
}

/// A program that is valid WGSL, ready to be lowered for any device.
pub struct Parsed {
    pub(crate) unit: Unit,
    pub(crate) program: Program,
    pub(crate) sources: Arc<SourceMap>,
}

/// Links, parses and validates a program.
pub fn parse(program: &Program) -> Result<Parsed> {
    with_large_stack(|| {
        let link::Linked { text, sources, predeclared } = link::link(program)?;
        let module = naga::front::wgsl::parse_str(&text).map_err(|error| {
            let labels: Vec<_> = error.labels().map(|(span, text)| (span, text.into())).collect();
            let notes: Vec<_> = error.notes().map(str::to_owned).collect();
            if notes.iter().any(|note| note.contains("recursion limit")) {
                return Error::new(
                    ErrorKind::Source,
                    "a type or expression nested 200 deep or more",
                );
            }
            sources.labelled(ErrorKind::Source, error.message().into(), &labels, notes)
        })?;
        let unit = validate::validate(module, predeclared, &sources)?;
        Ok(Parsed { unit, program: program.clone(), sources: Arc::new(sources) })
    })
}

impl Parsed {
    /// The names of the compute entry points.
    pub fn entry_points(&self) -> Vec<String> {
        let entries = self.unit.module.entry_points.iter();
        entries.filter(|e| e.stage == ShaderStage::Compute).map(|e| e.name.clone()).collect()
    }

    /// The names of the `override` declarations.
    pub fn overrides(&self) -> Vec<String> {
        self.unit.module.overrides.iter().filter_map(|(_, item)| item.name.clone()).collect()
    }

    /// The position of the chosen entry point in the module.
    pub(crate) fn entry_index(&self) -> Result<usize> {
        let names = self.entry_points();
        let listed = names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let chosen = match (&self.program.entry, &names[..]) {
            (_, []) => Err("there is no compute entry point".into()),
            (Some(name), _) if names.contains(name) => Ok(name),
            (Some(name), _) => Err(format!("no compute entry point `{name}`; there is {listed}")),
            (None, [name]) => Ok(name),
            (None, _) => Err(format!("there are several entry points; choose one of {listed}")),
        };
        let chosen = chosen.map_err(|message| Error::new(ErrorKind::Source, message))?;
        Ok(self.unit.module.entry_points.iter().take_while(|entry| entry.name != *chosen).count())
    }
}
