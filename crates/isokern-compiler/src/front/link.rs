//! Joins sources, linked names and our predeclared items into one text for naga.
//!
//! Every source keeps its length in that text, so a span maps back by subtraction.

use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::limits::{Listings, MAX_DECLARATIONS, MAX_SOURCE_BYTES, first_excess};
use super::token::{Token, tokens};
use crate::{Error, ErrorKind, Program, Result, Scalar, Source, SourceMap};

/// Declared for a program that mentions the name and does not declare it. Lowering replaces the
/// functions' bodies, and knows the aliases by their names.
const PREDECLARED: [(&str, &str); 6] = [
    ("u8", "alias u8 = u32;"),
    ("i8", "alias i8 = i32;"),
    ("bf16", "alias bf16 = f32;"),
    ("deviceFence", "fn deviceFence() {}"),
    ("subgroupMatch", "fn subgroupMatch(value: u32) -> u32 { return value; }"),
    ("mulHigh", "fn mulHigh(a: u32, b: u32) -> u32 { return a; }"),
];

/// Directives that naga refuses though we implement them, each with a harmless stand-in.
const OUR_DIRECTIVES: [(&str, &str); 2] =
    [("subgroups", "f16"), ("unrestricted_pointer_parameters", "pointer_composite_access")];

/// The directive that a type needs, for a linked name to bring along.
const TYPE_DIRECTIVES: [(&str, &str); 4] =
    [("f16", "f16"), ("i16", "wgpu_int16"), ("u16", "wgpu_int16"), ("f64", "wgpu_f64")];

pub(super) struct Linked {
    pub text: String,
    pub sources: SourceMap,
    pub predeclared: Vec<&'static str>,
}

/// What the sources declare at module scope: each name's keyword, and what an alias stands for.
type Declarations<'a> = FxHashMap<&'a str, (&'a str, &'a str)>;

pub(super) fn link(program: &Program) -> Result<Linked> {
    let texts = program.sources.iter().map(|source| source.text.len());
    let bytes: usize = texts.chain(program.defines.values().map(String::len)).sum();
    if bytes > MAX_SOURCE_BYTES {
        return Err(refusal(format!("{bytes} bytes of source; the limit is {MAX_SOURCE_BYTES}")));
    }
    let without_mark = |source: &Source| match source.text.strip_prefix('\u{feff}') {
        Some(text) => Source { text: text.into(), ..source.clone() },
        None => source.clone(),
    };
    let mut sources: Vec<_> = program.sources.iter().map(without_mark).collect();
    if !program.defines.is_empty() {
        let lexed = lex_all(&sources)?;
        let defines = define_sources(program, &declarations(&lexed)?)?;
        sources.extend(defines);
    }
    let lexed = lex_all(&sources)?;
    let declared = declarations(&lexed)?;
    let is_type = |name: &str| matches!(declared.get(name), Some(("struct" | "alias", _)));
    let mut listings = Listings::new(&lexed, is_type);
    for (source, tokens) in sources.iter().zip(&lexed) {
        if let Some((token, fault)) = listings.first_excess(tokens) {
            return Err(error_at(source, token, fault));
        }
    }
    let mentioned: FxHashSet<_> = lexed.iter().flatten().map(|token| token.text).collect();
    let wanted = |name: &str| mentioned.contains(name) && !declared.contains_key(name);
    let (predeclared, prelude): (Vec<_>, Vec<_>) =
        PREDECLARED.into_iter().filter(|(name, _)| wanted(name)).unzip();

    let mut linked = Linked { text: String::new(), sources: SourceMap::default(), predeclared };
    let heads: Vec<_> = lexed.iter().map(|tokens| directives(tokens)).collect();
    for (source, head) in sources.iter().zip(&heads) {
        let mut text = source.text[..head.last().map_or(0, Token::end)].to_owned();
        for token in *head {
            if let Some((_, other)) = OUR_DIRECTIVES.iter().find(|pair| pair.0 == token.text) {
                let padded = format!("{other:width$}", width = token.text.len());
                text.replace_range(token.start..token.end(), &padded);
            }
        }
        linked.append(source, &text);
    }
    for ((source, head), tokens) in sources.iter().zip(heads).zip(&lexed) {
        check_narrow_types(source, tokens, &declared, &linked.predeclared)?;
        let end = head.last().map_or(0, Token::end);
        linked.append(source, &(" ".repeat(end) + &source.text[end..]));
    }
    let prelude = Source { name: "<predeclared>".into(), text: prelude.join("\n").into() };
    linked.append(&prelude, &prelude.text);
    if let Some((text, edits)) = super::alias::expand(&linked.text, &linked.predeclared) {
        (linked.text, linked.sources.edits) = (text, edits);
    }
    Ok(linked)
}

impl Linked {
    fn append(&mut self, source: &Source, text: &str) {
        if !text.is_empty() {
            self.sources.push(self.text.len(), source.clone());
            self.text.extend([text, "\n"]);
        }
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Source, message)
}

fn error_at(source: &Source, token: Token, message: impl Into<String>) -> Error {
    let mut map = SourceMap::default();
    map.push(0, source.clone());
    map.error(ErrorKind::Source, Span::new(token.start as u32, token.end() as u32), message)
}

fn lex_all(sources: &[Source]) -> Result<Vec<Vec<Token<'_>>>> {
    sources.iter().map(lex).collect()
}

fn lex(source: &Source) -> Result<Vec<Token<'_>>> {
    let tokens = tokens(&source.text).map_err(|start| {
        error_at(source, Token { text: "/*", start }, "this comment never ends")
    })?;
    // naga would report an open brace in whichever source comes next.
    let mut open = Vec::new();
    for token in &tokens {
        match token.text {
            "{" => open.push(*token),
            "}" => drop(open.pop()),
            _ => {}
        }
    }
    let unclosed = open.pop().map(|brace| (brace, "this brace is never closed".into()));
    match first_excess(&tokens).or(unclosed) {
        Some((token, fault)) => Err(error_at(source, token, fault)),
        None => Ok(tokens),
    }
}

/// The tokens of the directives that a source starts with.
fn directives<'a>(tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
    let statements = tokens.split_inclusive(|token| token.text == ";");
    let head = statements.take_while(|s| matches!(s[0].text, "enable" | "requires" | "diagnostic"));
    &tokens[..head.map(<[_]>::len).sum()]
}

fn declarations<'a>(lexed: &[Vec<Token<'a>>]) -> Result<Declarations<'a>> {
    let mut declared = Declarations::default();
    for tokens in lexed {
        let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
        let mut depth = 0;
        for (index, token) in tokens.iter().enumerate() {
            match token.text {
                "{" => depth += 1,
                "}" => depth -= 1,
                "fn" | "struct" | "alias" | "const" | "override" | "var" if depth == 0 => {
                    let closing = (index..index + 8).find(|&later| text(later) == ">");
                    let name = closing.filter(|_| text(index + 1) == "<").unwrap_or(index) + 1;
                    declared.insert(text(name), (token.text, text(name + 2)));
                }
                _ => {}
            }
        }
    }
    match declared.len() {
        ..=MAX_DECLARATIONS => Ok(declared),
        count => Err(refusal(format!("{count} declarations; the limit is {MAX_DECLARATIONS}"))),
    }
}

fn is_type_generator(name: &str) -> bool {
    let sized = |prefix| name.strip_prefix(prefix).is_some_and(|n| n.starts_with(char::is_numeric));
    ["vec", "mat", "coop_mat"].into_iter().any(sized) || matches!(name, "atomic" | "array" | "ptr")
}

/// One declaration for each linked name.
fn define_sources(program: &Program, declared: &Declarations) -> Result<Vec<Source>> {
    let is_type = |text: &str| {
        let mut text = text.trim();
        // One step more than there are names means that they go round in a circle.
        for _ in 0..=program.defines.len() {
            text = program.defines.get(text).map_or(text, |other| other.trim());
        }
        let name = text.split_once('<').filter(|_| text.ends_with('>'));
        let name = name.map_or(text, |(name, _)| name.trim());
        match declared.get(name) {
            Some((keyword, _)) => matches!(*keyword, "struct" | "alias"),
            None => {
                let is_word = tokens(name).is_ok_and(|tokens| tokens.len() == 1);
                is_word && (is_type_generator(name) || Scalar::ALL.iter().any(|s| s.name() == name))
            }
        }
    };
    let declare = |(name, text): (&String, &String)| {
        if !matches!(tokens(name).as_deref(), Ok([word]) if word.is_word() && word.text == name) {
            return Err(refusal(format!("cannot define `{name}`: it is not an identifier")));
        }
        let stray = |token: &Token| matches!(token.text, ";" | "{" | "}" | "@");
        let Some(words) = tokens(text).ok().filter(|t| !t.is_empty() && !t.iter().any(stray))
        else {
            let fault = "is neither a type nor an expression";
            return Err(refusal(format!("cannot define `{name}`: `{text}` {fault}")));
        };
        let needed = TYPE_DIRECTIVES.iter().filter(|pair| words.iter().any(|w| w.text == pair.0));
        let enables: String = needed.map(|(_, name)| format!("enable {name}; ")).collect();
        let keyword = if is_type(text) { "alias" } else { "const" };
        let text = format!("{enables}{keyword} {name} = {text}\n;");
        Ok(Source { name: format!("<definition of {name}>").into(), text: text.into() })
    };
    program.defines.iter().map(declare).collect()
}

/// naga forgets an alias's name inside a vector, so misplaced narrow types are found in the text.
fn check_narrow_types(
    source: &Source,
    tokens: &[Token],
    declared: &Declarations,
    predeclared: &[&str],
) -> Result<()> {
    const LONGEST_ALIAS_CHAIN: usize = 64;
    let narrow = |name| {
        let aliased = |name: &&str| declared.get(name).filter(|d| d.0 == "alias").map(|d| d.1);
        let last = std::iter::successors(Some(name), aliased).take(LONGEST_ALIAS_CHAIN).last()?;
        Scalar::ALL.into_iter().find(|s| s.name() == last && predeclared.contains(&last))
    };
    let mut braces = 0;
    for window in tokens.windows(4) {
        braces += i32::from(window[0].text == "{") - i32::from(window[0].text == "}");
        let as_type = match [window[0].text, window[1].text, window[3].text] {
            ["array", "<", next] => braces > 0 && next == ",",
            [outer, "<", _] => is_type_generator(outer) || outer == "bitcast",
            [_, ":", _] | ["-", ">", _] | [_, _, "("] => true,
            _ => false,
        };
        if as_type && let Some(scalar) = narrow(window[2].text) {
            return Err(error_at(source, window[2], misplaced_narrow_type(scalar)));
        }
    }
    Ok(())
}

pub(crate) fn misplaced_narrow_type(scalar: Scalar) -> String {
    format!(
        "`{scalar}` can only be the element of an array that is a storage binding; compute with `{}`",
        scalar.widened()
    )
}
