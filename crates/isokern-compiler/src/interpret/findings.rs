//! What the checker reports, and the words that it uses for invocations and elements.

use std::fmt::{self, Write};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Span, Variable};
use crate::{Layout, Location, SourceMap};

/// The kind of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FindingKind {
    /// Two invocations access one place, one of them writes, and nothing orders them.
    Race,
    /// An index is past the end. The read gave zero, or the write was dropped.
    OutOfBounds,
    /// A loop or a barrier cannot end.
    Hang,
    /// The IR broke one of its own rules, so the compiler is at fault.
    Internal,
    /// The kernel is right, but its result may differ between devices.
    Note,
}

/// Something that the checker found in a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// The first occurrence, with the variable and the invocations involved.
    pub message: String,
    /// Where it happened.
    pub location: Option<Location>,
    /// How often it happened there.
    pub count: u64,
}

impl Finding {
    /// Whether it is a fault, as opposed to a note.
    pub fn is_fault(&self) -> bool {
        self.kind != FindingKind::Note
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        let kind = match self.kind {
            FindingKind::Race => "data race",
            FindingKind::OutOfBounds => "out of bounds",
            FindingKind::Hang => "hang",
            FindingKind::Internal => "internal compiler error",
            FindingKind::Note => "note",
        };
        write!(f, "{kind}: {}", self.message)?;
        if self.count > 1 && self.is_fault() {
            write!(f, " ({} times in all)", self.count)?;
        }
        Ok(())
    }
}

/// The most findings of one kind that a launch keeps.
const MOST: usize = 20;

/// A kind of finding, and the one or two places involved.
type Key = (FindingKind, [Option<Range<usize>>; 2]);

/// The findings of a launch so far.
pub struct Log<'a> {
    sources: &'a SourceMap,
    /// The index of the finding, if it was kept.
    known: FxHashMap<Key, Option<usize>>,
    pub findings: Vec<Finding>,
}

impl<'a> Log<'a> {
    pub fn new(sources: &'a SourceMap) -> Self {
        Self { sources, known: FxHashMap::default(), findings: Vec::new() }
    }

    /// Counts an occurrence at the first span, and describes it if it is the first there.
    #[cold]
    pub fn add(&mut self, kind: FindingKind, spans: [Span; 2], describe: impl FnOnce() -> String) {
        let index = self.known.entry((kind, spans.map(Span::to_range))).or_insert_with(|| {
            let room = self.findings.iter().filter(|found| found.kind == kind).count() < MOST;
            room.then(|| {
                let location = self.sources.locate(spans[0]);
                self.findings.push(Finding { kind, message: describe(), location, count: 0 });
                self.findings.len() - 1
            })
        });
        if let Some(index) = *index {
            self.findings[index].count += 1;
        }
    }
}

/// The shape of a launch.
#[derive(Clone, Copy)]
pub struct Shape {
    pub groups: [u32; 3],
    pub size: [u32; 3],
}

/// An index in a box whose x varies fastest.
pub fn coordinates(index: usize, [width, height, _]: [u32; 3]) -> [usize; 3] {
    let (width, height) = (width as usize, height as usize);
    [index % width, index / width % height, index / width / height]
}

impl Shape {
    /// Names an invocation by its local and workgroup ids.
    pub fn invocation(&self, workgroup: usize, local: usize) -> String {
        let id = |index, extent: [u32; 3]| match (coordinates(index, extent), extent) {
            ([x, ..], [_, 1, 1]) => x.to_string(),
            ([x, y, _], [_, _, 1]) => format!("({x}, {y})"),
            ([x, y, z], _) => format!("({x}, {y}, {z})"),
        };
        format!("invocation {} of workgroup {}", id(local, self.size), id(workgroup, self.groups))
    }
}

/// The WGSL that names the scalar at a byte offset of a variable.
pub fn scalar_at(variable: &Variable, mut offset: usize) -> String {
    let (mut text, mut layout) = (variable.name.clone(), &*variable.layout);
    loop {
        let field = layout.fields().iter().rfind(|field| field.offset as usize <= offset);
        if let Some(field) = field {
            let _ = write!(text, ".{}", field.name);
            (layout, offset) = (&field.layout, offset - field.offset as usize);
        } else if let Some((element, stride, _)) = layout.elements() {
            let index = offset / stride as usize;
            let _ = match layout {
                Layout::Vector { .. } => write!(text, ".{}", ["x", "y", "z", "w"][index % 4]),
                _ => write!(text, "[{index}]"),
            };
            (layout, offset) = (element, offset % stride as usize);
        } else {
            return text;
        }
    }
}
