//! The Python literals that a .npy header is made of.

use std::fmt;

/// NumPy nests two levels for each struct in a struct.
const DEEPEST: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// With its escapes left as they are.
    Text(String),
    /// A number, `True` or `False`.
    Word(String),
    /// The opening bracket, and the items. A dictionary has keys and values in turn.
    Group(char, Vec<Literal>),
}

fn closing(open: char) -> Option<char> {
    [('(', ')'), ('[', ']'), ('{', '}')].into_iter().find(|pair| pair.0 == open).map(|pair| pair.1)
}

impl Literal {
    pub fn parse(mut text: &str) -> Option<Self> {
        Self::take(&mut text, 0).filter(|_| text.trim().is_empty())
    }

    fn take(text: &mut &str, depth: usize) -> Option<Self> {
        *text = text.trim_start();
        let first = text.chars().next()?;
        if let Some(close) = closing(first).filter(|_| depth < DEEPEST) {
            let mut items = Vec::new();
            *text = text[1..].trim_start();
            while !text.starts_with(close) {
                items.push(Self::take(text, depth + 1)?);
                *text = text.trim_start();
                if !text.starts_with(close) {
                    *text = text.strip_prefix([',', ':'])?.trim_start();
                }
            }
            *text = &text[1..];
            return Some(Self::Group(first, items));
        }
        if first == '\'' || first == '"' {
            let mut escaped = false;
            let ends = |c: char| {
                let ends = c == first && !escaped;
                escaped = c == '\\' && !escaped;
                ends
            };
            let (inside, rest) = text[1..].split_once(ends)?;
            *text = rest;
            return Some(Self::Text(inside.into()));
        }
        let end = text.find(|c: char| !c.is_ascii_alphanumeric()).filter(|&end| end > 0)?;
        let word = Self::Word(text[..end].into());
        *text = &text[end..];
        Some(word)
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Self::Group(_, items) = self { Some(items) } else { None }
    }

    /// The value of a dictionary's key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let pairs = self.items()?.as_chunks().0;
        pairs.iter().find(|[name, _]| *name == Self::Text(key.into())).map(|[_, value]| value)
    }

    /// A tuple of counts. Python 2 wrote them with an `L`.
    pub fn counts(&self) -> Option<Vec<usize>> {
        let count = |item: &Self| match item {
            Self::Word(word) => word.trim_end_matches('L').parse().ok(),
            _ => None,
        };
        self.items()?.iter().map(count).collect()
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Python itself uses double quotes only around a text that has just the other kind.
            Self::Text(text) if text.contains('\'') && !text.contains('"') => {
                write!(f, "\"{text}\"")
            }
            Self::Text(text) => write!(f, "'{text}'"),
            Self::Word(word) => f.write_str(word),
            Self::Group(open, items) => {
                write!(f, "{open}")?;
                items.iter().try_for_each(|item| write!(f, "{item}, "))?;
                write!(f, "{}", closing(*open).ok_or(fmt::Error)?)
            }
        }
    }
}
