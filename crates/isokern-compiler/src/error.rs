//! Compile errors, and the places in the source that they point at.

use std::fmt;

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::{Files, SimpleFiles};
use codespan_reporting::term;
use naga::Span;
use serde::{Deserialize, Serialize};

use crate::Source;

/// Why a kernel did not compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The source is wrong, or past a limit that holds on every device.
    Source,
    /// The source is right, but needs something that the device lacks.
    Unsupported,
    /// The compiler is at fault.
    Internal,
}

/// A compile error. It displays with a snippet of the source.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", if .snippet.is_empty() { .message } else { .snippet })]
pub struct Error {
    /// Whose fault it is.
    pub kind: ErrorKind,
    /// What is wrong.
    pub message: String,
    /// Where, if it is in one place.
    pub location: Option<Location>,
    snippet: String,
}

impl Error {
    /// An error that belongs to no line.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: None, snippet: String::new() }
    }

    /// A fault in the compiler.
    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, format!("internal compiler error: {message}"))
    }
}

/// The result of a compilation step.
pub type Result<T> = std::result::Result<T, Error>;

/// A position in a source. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The source's name.
    pub file: String,
    /// The line.
    pub line: u32,
    /// The character in that line.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Maps spans of the linked text back to the sources that it was made of.
#[derive(Debug, Default)]
pub struct SourceMap {
    /// Each source with the offset at which it starts, in order.
    pieces: Vec<(usize, Source)>,
    /// What was replaced after the sources had been joined, in order.
    pub(crate) edits: Vec<Edit>,
}

/// The place of a replaced word, and that of its replacement.
#[derive(Debug)]
pub(crate) struct Edit {
    pub old: std::ops::Range<usize>,
    pub new: std::ops::Range<usize>,
}

/// A snippet of a longer line than this would bury the message.
const LONGEST_SHOWN_LINE: usize = 400;

impl SourceMap {
    pub(crate) fn push(&mut self, start: usize, source: Source) {
        self.pieces.push((start, source));
    }

    fn files(&self) -> SimpleFiles<&str, &str> {
        let mut files = SimpleFiles::new();
        for (_, source) in &self.pieces {
            files.add(&*source.name, &*source.text);
        }
        files
    }

    fn before_edits(&self, offset: usize) -> usize {
        match self.edits[..self.edits.partition_point(|edit| edit.new.start < offset)].last() {
            Some(edit) => edit.old.end + offset.saturating_sub(edit.new.end),
            None => offset,
        }
    }

    fn resolve(&self, span: Span) -> Option<(usize, std::ops::Range<usize>)> {
        let range = span.to_range()?;
        let range = self.before_edits(range.start)..self.before_edits(range.end);
        let file = self.pieces.iter().rposition(|(start, _)| *start <= range.start)?;
        let (start, source) = &self.pieces[file];
        let within = |offset: usize| source.text.floor_char_boundary(offset - start);
        Some((file, within(range.start)..within(range.end)))
    }

    /// Where a span starts.
    pub fn locate(&self, span: Span) -> Option<Location> {
        let (file, range) = self.resolve(span)?;
        let found = self.files().location(file, range.start).ok()?;
        Some(Location {
            file: self.pieces[file].1.name.to_string(),
            line: found.line_number as u32,
            column: found.column_number as u32,
        })
    }

    /// An error that points at one span.
    pub fn error(&self, kind: ErrorKind, span: Span, message: impl Into<String>) -> Error {
        self.labelled(kind, message.into(), &[(span, String::new())], Vec::new())
    }

    /// An error with a remark at each of several spans; the first is its location.
    pub(crate) fn labelled(
        &self,
        kind: ErrorKind,
        message: String,
        labels: &[(Span, String)],
        notes: Vec<String>,
    ) -> Error {
        let location = labels.iter().find_map(|(span, _)| self.locate(*span));
        let short_lines = |file: usize, range: &std::ops::Range<usize>| {
            let text = &self.pieces[file].1.text;
            let start = text[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
            let end = text[range.end..].find('\n').map_or(text.len(), |gap| range.end + gap);
            text[start..end].lines().all(|line| line.len() <= LONGEST_SHOWN_LINE)
        };
        let shown: Vec<_> = (labels.iter())
            .filter_map(|(span, remark)| {
                let (file, range) = self.resolve(*span)?;
                short_lines(file, &range).then(|| Label::primary(file, range).with_message(remark))
            })
            .collect();
        let headline = match &location {
            Some(location) if shown.is_empty() => format!("{message}\n  at {location}"),
            _ => message.clone(),
        };
        let diagnostic =
            Diagnostic::error().with_message(headline).with_labels(shown).with_notes(notes);
        let rendered = term::emit_into_string(&term::Config::default(), &self.files(), &diagnostic);
        let rendered = rendered.unwrap_or_default();
        // Whoever shows the error supplies the word "error".
        let snippet = rendered.trim_start_matches("error: ").trim_end().to_owned();
        Error { kind, message, location, snippet }
    }
}
