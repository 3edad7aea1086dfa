//! The attribute's arguments.

use isokern_compiler::{Math, Program};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, Lit, LitStr, Result, Token, parenthesized};

pub struct Options {
    /// The main file, then those that are linked.
    pub files: Vec<LitStr>,
    pub defines: Vec<(String, String)>,
    pub flags: Vec<Ident>,
    pub math: Math,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let (files, math) = (vec![input.parse()?], Math::Exact);
        let mut options = Self { files, defines: Vec::new(), flags: Vec::new(), math };
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            let Some(name) = input.parse::<Option<Ident>>()? else { continue };
            match &*name.to_string() {
                "link" => options.files.extend(list(input, <LitStr as Parse>::parse)?),
                "define" => options.defines.extend(list(input, definition)?),
                "flags" => options.flags.extend(list(input, Ident::parse_any)?),
                "math" => options.math = math_mode(input)?,
                _ => {
                    let message = "the options are `link`, `define`, `flags` and `math`";
                    return Err(Error::new(name.span(), message));
                }
            }
        }
        Ok(options)
    }
}

impl Options {
    pub fn apply(&self, program: Program) -> Program {
        let define = |program: Program, (name, text): &(String, String)| program.define(name, text);
        self.defines.iter().fold(program.math(self.math), define)
    }
}

fn list<T>(input: ParseStream, item: fn(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let inside;
    parenthesized!(inside in input);
    Ok(inside.parse_terminated(item, Token![,])?.into_iter().collect())
}

/// A name and its WGSL text. A number keeps its suffix, so `16u` works.
fn definition(input: ParseStream) -> Result<(String, String)> {
    let name = Ident::parse_any(input)?.unraw().to_string();
    input.parse::<Token![=]>()?;
    let text = match input.parse()? {
        Lit::Str(text) => text.value(),
        Lit::Int(number) => number.to_string(),
        Lit::Float(number) => number.to_string(),
        Lit::Bool(truth) => truth.value.to_string(),
        other => return Err(Error::new(other.span(), "expected a number, a bool or WGSL text")),
    };
    Ok((name, text))
}

fn math_mode(input: ParseStream) -> Result<Math> {
    input.parse::<Token![=]>()?;
    match input.parse::<Ident>()? {
        mode if mode == "Exact" => Ok(Math::Exact),
        mode if mode == "Fast" => Ok(Math::Fast),
        mode => Err(Error::new(mode.span(), "expected `Exact` or `Fast`")),
    }
}
