//! Just enough of a lexer to link sources and to measure them before naga sees them.

/// A word, a number, a string or one character of punctuation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(is_word_part)
    }
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(c: char) -> bool {
    is_line_break(c) || matches!(c, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !(c.is_ascii() || is_blank(c))
}

/// The length of the block comment that `text` starts with, if it ends. They nest.
fn block_comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (0, 0);
    loop {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" if depth == 1 => return Some(at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}

/// The tokens of a text, or where a comment starts that never ends.
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, usize> {
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let until = |stop: fn(char) -> bool| rest.find(stop).unwrap_or(rest.len());
        let (length, kept) = match first {
            '/' if rest.starts_with("//") => (until(is_line_break), false),
            '/' if rest.starts_with("/*") => (block_comment_length(rest).ok_or(start)?, false),
            '"' => (rest[1..].find('"').map_or(1, |inside| inside + 2), true),
            _ if is_word_part(first) => (until(|c| !is_word_part(c)), true),
            _ => (first.len_utf8(), !is_blank(first)),
        };
        if kept {
            found.push(Token { text: &rest[..length], start });
        }
        start += length;
    }
    Ok(found)
}
