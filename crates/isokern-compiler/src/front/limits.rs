//! Limits on source text, checked before naga runs: it recurses without bound, and a stack
//! overflow cannot be caught.

use rustc_hash::FxHashMap;

use super::token::Token;

/// All the sources of a program together.
pub(super) const MAX_SOURCE_BYTES: usize = 8 << 20;
/// naga recurses along a chain of declarations that use each other, in quadratic time.
pub(super) const MAX_DECLARATIONS: usize = 1 << 14;
/// Open brackets in one expression.
const MAX_BRACKETS: usize = 96;
/// Operators on the way from an expression to its innermost part.
const MAX_OPERATORS: usize = 8192;
/// Open braces, and the `else` clauses that lead to them.
const MAX_BRANCH_DEPTH: usize = 1024;
/// Names, numbers and operators in one function, or outside all: naga's time is quadratic in them.
const MAX_TERMS: usize = 400_000;
/// What one constructor lists, counting a named argument as what that lists.
const MAX_LISTED: usize = 1 << 18;

/// The first token past a limit, and which limit that is.
pub(super) fn first_excess<'a>(tokens: &[Token<'a>]) -> Option<(Token<'a>, String)> {
    // Each open bracket or brace remembers the count from which the parts inside it start.
    let (mut brackets, mut operators) = (Vec::new(), 0);
    let (mut braces, mut depth) = (Vec::new(), 0);
    let mut terms = [0; 2];
    for (index, token) in tokens.iter().enumerate() {
        let is_term = !matches!(token.text, "(" | ")" | "[" | "]" | "{" | "}" | "," | ";" | ".");
        let inside = !braces.is_empty();
        terms[1] *= usize::from(inside);
        terms[usize::from(inside)] += usize::from(is_term);
        match token.text {
            "(" | "[" => {
                operators += 1;
                brackets.push(operators);
            }
            ")" | "]" => operators = brackets.pop().unwrap_or(0),
            "," | ";" => operators = brackets.last().copied().unwrap_or(0),
            "{" => {
                (depth, operators) = (depth + 1, 0);
                braces.push(depth);
            }
            "}" => {
                braces.pop();
                if tokens.get(index + 1).is_none_or(|next| next.text != "else") {
                    depth = braces.last().copied().unwrap_or(0);
                }
            }
            _ if !token.is_word() => operators += 1,
            _ => {}
        }
        let counts = [
            (brackets.len(), MAX_BRACKETS, "nested brackets"),
            (operators, MAX_OPERATORS, "operators in one chain"),
            (depth, MAX_BRANCH_DEPTH, "nested blocks and `else if` clauses"),
            (terms[0], MAX_TERMS, "names, numbers and operators outside functions"),
            (terms[1], MAX_TERMS, "names, numbers and operators in one function"),
        ];
        if let Some((_, limit, what)) = counts.into_iter().find(|(count, limit, _)| count > limit) {
            return Some((*token, format!("more than {limit} {what}")));
        }
    }
    None
}

/// Measures values that are built of other values. Each step can double one, and naga copies a
/// constant's every element.
pub(super) struct Listings<'a, F> {
    is_declared_type: F,
    /// The initialisers of the module's constants that have not been measured yet.
    pending: FxHashMap<&'a str, &'a [Token<'a>]>,
    constants: FxHashMap<&'a str, usize>,
    locals: FxHashMap<&'a str, usize>,
}

/// A `const` or a `let`.
struct Named<'a> {
    name: Token<'a>,
    /// From `=` to `;`.
    value: &'a [Token<'a>],
    /// Which function it is in, if any.
    function: Option<usize>,
}

fn named_values<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = Named<'a>> {
    let (mut depth, mut functions) = (0, 0);
    tokens.split_inclusive(|token| token.text == ";").filter_map(move |statement| {
        for token in statement {
            depth += i32::from(token.text == "{") - i32::from(token.text == "}");
            functions += usize::from(token.text == "fn");
        }
        let keyword = statement.iter().rposition(|token| matches!(token.text, "const" | "let"))?;
        let rest = &statement[keyword + 1..];
        let value = &rest[rest.iter().position(|token| token.text == "=")?..];
        Some(Named { name: rest[0], value, function: (depth > 0).then_some(functions) })
    })
}

impl<'a, F: Fn(&str) -> bool> Listings<'a, F> {
    pub fn new(lexed: &'a [Vec<Token<'a>>], is_declared_type: F) -> Self {
        let values = lexed.iter().flat_map(|tokens| named_values(tokens));
        let outer = values.filter(|named| named.function.is_none());
        let pending = outer.map(|named| (named.name.text, named.value)).collect();
        Self {
            is_declared_type,
            pending,
            constants: Default::default(),
            locals: Default::default(),
        }
    }

    /// The first name in a source whose value lists too much.
    pub fn first_excess(&mut self, tokens: &'a [Token<'a>]) -> Option<(Token<'a>, String)> {
        let mut function = None;
        let Named { name, .. } = named_values(tokens).find(|named| {
            if std::mem::replace(&mut function, named.function) != function || function.is_none() {
                self.locals.clear();
            }
            let size = self.measure(named.value);
            self.locals.insert(named.name.text, size);
            size > MAX_LISTED
        })?;
        Some((name, format!("`{}` is built of more than {MAX_LISTED} values", name.text)))
    }

    fn size_of(&mut self, name: &'a str) -> usize {
        if let Some(value) = self.pending.remove(name) {
            let locals = std::mem::take(&mut self.locals);
            let size = self.measure(value);
            self.constants.insert(name, size);
            self.locals = locals;
        }
        self.locals.get(name).or(self.constants.get(name)).copied().unwrap_or(1)
    }

    /// Counts only whole arguments of constructors, so it never gives more than the value's size.
    fn measure(&mut self, value: &'a [Token<'a>]) -> usize {
        let mut open = vec![(true, 0usize)];
        for window in value.windows(3) {
            let [before, text, after] = [0, 1, 2].map(|at| window[at].text);
            let whole = matches!(after, "," | ")" | ";");
            let size = match text {
                "(" => {
                    let constructs = matches!(before, "array" | ">");
                    open.push((constructs || (self.is_declared_type)(before), 0));
                    continue;
                }
                ")" if open.len() > 1 => open.pop().filter(|it| it.0 && whole).map_or(1, |it| it.1),
                _ if whole && matches!(before, "(" | "," | "=") => self.size_of(text),
                _ => continue,
            };
            if let Some((_, sum)) = open.last_mut() {
                *sum = sum.saturating_add(size);
            }
        }
        open[0].1.max(1)
    }
}
