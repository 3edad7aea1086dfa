//! Reads a case's directives.

use std::collections::BTreeMap;

use super::need::Need;
use super::value::{self, Value, scalar_named};
use crate::{Error, Grid, Math, Program, Result, Scalar};

/// A kernel with its inputs and what it must produce.
#[derive(Clone, Debug, Default)]
pub struct Case {
    name: String,
    pub(super) program: Program,
    pub(super) grid: Option<Grid>,
    pub(super) needs: Vec<(String, Need)>,
    pub(super) bindings: BTreeMap<String, Contents>,
    pub(super) ulps: u64,
    pub(super) specialise: bool,
    pub(super) prints: Vec<String>,
    /// The compile error.
    pub(super) error: Option<Report>,
    /// What the `check` device finds.
    pub(super) fault: Option<Report>,
}

/// What a binding holds before and after the launch.
#[derive(Clone, Debug, Default)]
pub(super) struct Contents {
    pub before: Vec<Value>,
    pub after: Vec<Value>,
    /// With nothing in `before`, it is this many zero bytes, or as many as `after` has.
    pub zeros: Option<usize>,
}

/// A message that must contain `text` and point at this line.
#[derive(Clone, Debug)]
pub(super) struct Report {
    pub text: String,
    pub file: String,
    pub line: u32,
}

#[derive(Default)]
struct Reader<'a> {
    case: Case,
    /// The name and text, so far, of the source being read.
    file: &'a str,
    text: String,
    line_in_case: u32,
    /// The binding that `//=` continues, and whether with its expected values.
    list: Option<(&'a str, bool)>,
    scalar: Option<Scalar>,
}

impl Case {
    /// Reads a case. `name` is what messages call it.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let mut reader = Reader { file: name, ..Reader::default() };
        for line in text.lines() {
            reader.line(line).ok_or_else(|| {
                let (number, line) = (reader.line_in_case, line.trim());
                Error::Call(format!("{name}:{number}: cannot read the directive in `{line}`"))
            })?;
        }
        reader.end_file();
        let case = Self { name: name.into(), ..reader.case };
        let has_output = case.bindings.values().any(|contents| !contents.after.is_empty());
        if !has_output && case.prints.is_empty() && case.error.is_none() {
            return Err(Error::Call(format!("{name} has no `out`, `prints` or `error` directive")));
        }
        Ok(case)
    }

    /// The name of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kernel, unless the case is that it must not compile.
    pub fn program(&self) -> Option<&Program> {
        self.error.is_none().then_some(&self.program)
    }
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str) -> Option<()> {
        self.line_in_case += 1;
        self.text.extend([line, "\n"]);
        if let Some((_, values)) = line.split_once("//=") {
            return self.values(values);
        }
        let Some((_, directive)) = line.split_once("//!") else { return Some(()) };
        let (keyword, rest) = first_word(directive);
        let (name, value) = first_word(rest);
        let Self { case, file, text, .. } = self;
        let report = || {
            let line = text.lines().count() as u32;
            Some(Report { text: rest.into(), file: file.to_string(), line })
        };
        match keyword {
            "in" | "out" => {
                self.list = Some((name, keyword == "out"));
                self.scalar = None;
                self.values(value)?;
            }
            "zeros" => {
                case.bindings.entry(name.into()).or_default().zeros = Some(value.parse().ok()?)
            }
            "groups" => case.grid = Some(Grid::groups(counts(rest)?)),
            "threads" => case.grid = Some(Grid::threads(counts(rest)?)),
            "needs" => {
                for word in rest.split_whitespace() {
                    case.needs.push((word.into(), Need::parse(word)?));
                }
            }
            "ulps" => case.ulps = rest.parse().ok()?,
            "specialise" => case.specialise = true,
            "prints" => case.prints.push(rest.into()),
            "error" => case.error = report(),
            "fault" => case.fault = report(),
            "entry" => case.program.entry = Some(rest.into()),
            "math" if rest == "fast" => case.program.math = Math::Fast,
            "define" => case.program = case.program.clone().define(name, value),
            "override" => {
                case.program = case.program.clone().set_override(name, value.parse::<f64>().ok()?);
            }
            "file" => {
                self.end_file();
                self.file = rest;
            }
            _ => return None,
        }
        Some(())
    }

    fn values(&mut self, words: &str) -> Option<()> {
        let (name, expected) = self.list?;
        let contents = self.case.bindings.entry(name.into()).or_default();
        let list = if expected { &mut contents.after } else { &mut contents.before };
        for word in words.split_whitespace() {
            if let Some(name) = word.strip_suffix(':') {
                self.scalar = Some(scalar_named(name)?);
            } else {
                let (scalar, line) = (self.scalar?, self.line_in_case);
                let values = value::parse(word, scalar)?;
                list.extend(values.into_iter().map(|bits| Value { scalar, bits, line }));
            }
        }
        Some(())
    }

    fn end_file(&mut self) {
        let program = std::mem::take(&mut self.case.program);
        self.case.program = program.link(self.file, std::mem::take(&mut self.text));
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.trim().split_once(' ').unwrap_or((text.trim(), ""))
}

fn counts(words: &str) -> Option<[usize; 3]> {
    let mut counts = [1; 3];
    for (axis, word) in words.split_whitespace().enumerate() {
        *counts.get_mut(axis)? = word.parse().ok()?;
    }
    Some(counts)
}
