//! Writes out type aliases where they are used.
//!
//! naga gives an alias a type of its own, so with `alias T = f32;` it would tell `array<T, 2>` from
//! `array<f32, 2>`, and generic code could not meet concrete code.

use rustc_hash::{FxHashMap, FxHashSet};

use super::token::{Token, tokens};
use crate::error::Edit;

/// A longer type keeps its alias, so that the text cannot grow without bound.
const LONGEST: usize = 64;

/// The new text, and where it differs. The aliases in `kept` stay, as lowering knows their names.
pub(super) fn expand(text: &str, kept: &[&str]) -> Option<(String, Vec<Edit>)> {
    let tokens = tokens(text.contains("alias").then_some(text)?).ok()?;
    let word = |index: usize| tokens.get(index).map_or("", |token| token.text);
    let before = |index: usize, steps: usize| word(index.wrapping_sub(steps));
    let (mut aliases, mut depth) = (FxHashMap::default(), 0);
    // Names that may mean something else in some scope. Overrides are among them because two
    // arrays that one expression of overrides sizes are of one type only through an alias.
    let mut unsure = FxHashSet::default();
    for (index, token) in tokens.iter().enumerate() {
        match (before(index, 1), token.text, word(index + 1)) {
            (_, "{" | "(", _) => depth += 1,
            (_, "}" | ")", _) => depth -= 1,
            ("alias", name, "=") if !kept.contains(&name) => {
                let rest = &tokens[index + 2..];
                let length = rest.iter().take(LONGEST).position(|token| token.text == ";");
                aliases.extend(length.map(|length| (name, &rest[..length])));
            }
            ("override", name, _) => drop(unsure.insert(name)),
            (_, name, ":") | ("let" | "var" | "const", name, "=") if depth > 0 => {
                unsure.insert(name);
            }
            (">", name, "=") if before(index, 2) == "function" => drop(unsure.insert(name)),
            _ => {}
        }
    }
    let spell = |name: &'_ &str| {
        let mut text = String::new();
        write_out(name, &aliases, &unsure, &mut text, &mut { LONGEST }).map(|()| text)
    };
    let spelled: FxHashMap<_, _> =
        aliases.keys().filter_map(|name| Some((*name, spell(name)?))).collect();

    let (mut new, mut edits, mut copied) = (String::new(), Vec::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        let is_other_name = matches!(before(index, 1), "." | "@" | "alias" | "enable")
            || before(index, 2) == "builtin";
        if let Some(spelling) = spelled.get(token.text).filter(|_| !is_other_name) {
            new.push_str(&text[copied..token.start]);
            let start = new.len();
            new.push_str(spelling);
            edits.push(Edit { old: token.start..token.end(), new: start..new.len() });
            copied = token.end();
        }
    }
    Some((new + &text[copied..], edits))
}

fn write_out(
    name: &str,
    aliases: &FxHashMap<&str, &[Token]>,
    unsure: &FxHashSet<&str>,
    text: &mut String,
    steps: &mut usize,
) -> Option<()> {
    *steps = steps.checked_sub(1).filter(|_| !unsure.contains(name))?;
    let Some(definition) = aliases.get(name) else {
        text.push_str(name);
        return (text.len() <= LONGEST).then_some(());
    };
    let mut end = definition.first()?.start;
    for token in *definition {
        // Tokens that touch stay together, since a number or an operator may be several.
        text.extend((token.start > end).then_some(' '));
        write_out(token.text, aliases, unsure, text, steps)?;
        end = token.end();
    }
    Some(())
}
