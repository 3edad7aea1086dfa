//! Limits on source text, checked before naga runs: it recurses without bound, and a stack
//! overflow cannot be caught.

use super::token::Token;

/// All the sources of a program together.
pub(super) const MAX_SOURCE_BYTES: usize = 8 << 20;
/// naga recurses along a chain of declarations that use each other.
pub(super) const MAX_DECLARATIONS: usize = 1 << 16;
/// Open brackets and template lists in one expression or type.
const MAX_BRACKETS: usize = 96;
/// Operators on the way from an expression to its innermost part.
const MAX_OPERATORS: usize = 8192;
/// Open braces, and the `else` clauses that lead to them.
const MAX_BRANCH_DEPTH: usize = 1024;

/// The first token past a limit, and which limit that is.
pub(super) fn first_excess<'a>(tokens: &[Token<'a>]) -> Option<(Token<'a>, String)> {
    // Each open bracket or brace remembers the count from which the parts inside it start.
    let (mut brackets, mut operators) = (Vec::new(), 0);
    let (mut braces, mut depth) = (Vec::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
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
        ];
        if let Some((_, limit, what)) = counts.into_iter().find(|(count, limit, _)| count > limit) {
            return Some((*token, format!("more than {limit} {what}")));
        }
    }
    None
}
