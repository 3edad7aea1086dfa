//! Turns a `.wesl` file and its imports into WGSL.

use std::collections::BTreeMap;
use std::path::Path;

use syn::{Ident, LitStr};
use wesl::syntax::{
    CompoundStatement, GlobalDeclaration, GlobalDeclarationNode, PathOrigin, Span, Statement,
    TranslationUnit,
};
use wesl::{CompileOptions, CompileResult, Diagnostic, ModulePath, Resolver, SourceMap, Wesl};

use crate::sources::File;

/// The file's folder is the root of `package::`. Adds to `unmangled` the imported declarations
/// whose own names no other has.
pub fn read(
    name: &LitStr,
    root: &Path,
    flags: &[Ident],
    unmangled: &mut BTreeMap<String, String>,
) -> Result<File, String> {
    let path = root.join(name.value());
    let stem = path.file_stem().unwrap_or_default().display().to_string();
    let main = ModulePath::new(PathOrigin::Absolute, vec![stem]);
    let mut compiler = Wesl::new(path.parent().unwrap_or(root));
    // WESL's validator knows neither linked names nor isokern's additions. Ours runs later.
    compiler.set_options(CompileOptions { validate: false, keep_root: true, ..Default::default() });
    compiler.set_features(flags.iter().map(|flag| (flag, true)));
    let result = compiler.compile(&main).map_err(describe)?;

    let wgsl = result.to_string();
    let inputs = result.modules.iter().filter_map(|module| compiler.resolver().fs_path(module));
    let inputs = inputs.map(|path| path.display().to_string()).collect();
    let original =
        |name: &String| result.sourcemap.get_decl(name).map_or(&**name, |of| of.1).into();
    let names = result.syntax.global_declarations.iter().filter_map(name_of);
    let names: Vec<(String, String)> = names.map(|name| (name.clone(), original(&name))).collect();
    let is_unique = |own: &String| names.iter().filter(|(_, other)| other == own).count() == 1;
    unmangled.extend(names.iter().filter(|(_, own)| is_unique(own)).cloned());
    Ok(File { name: name.clone(), origins: origins(&result, &main, &wgsl), wgsl, inputs })
}

/// WESL's own rendering is full of terminal escapes.
fn describe(error: wesl::Error) -> String {
    let Diagnostic { error, detail } = Diagnostic::<wesl::Error>::from(error);
    match (detail.display_name, detail.source.zip(detail.span)) {
        (Some(file), Some((text, span))) => {
            format!("{file}:{}: {error}", line(&text, span.start) + 1)
        }
        (Some(file), None) => format!("{file}: {error}"),
        (None, _) => error.to_string(),
    }
}

/// The line of a byte, counting from 0.
fn line(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

fn name_of(declaration: &GlobalDeclarationNode) -> Option<String> {
    match declaration.node() {
        GlobalDeclaration::Declaration(it) => Some(it.ident.to_string()),
        GlobalDeclaration::TypeAlias(it) => Some(it.ident.to_string()),
        GlobalDeclaration::Struct(it) => Some(it.ident.to_string()),
        GlobalDeclaration::Function(it) => Some(it.ident.to_string()),
        _ => None,
    }
}

/// For each line of `wgsl`, the file and line of its statement or declaration. WESL maps only
/// declarations to files, but its tree keeps the old spans, and parsing `wgsl` gives the new ones.
fn origins(result: &CompileResult, main: &ModulePath, wgsl: &str) -> Vec<String> {
    let Ok(printed) = wgsl.parse::<TranslationUnit>() else { return Vec::new() };
    let map = &result.sourcemap;
    let mut origins =
        vec![map.get_display_name(main).unwrap_or_default().into(); wgsl.lines().count()];
    let kept = result.syntax.global_declarations.iter().filter(|item| !item.is_void());
    for (old, new) in kept.zip(&printed.global_declarations) {
        let module = name_of(old).and_then(|name| map.get_decl(&name)).map_or(main, |of| of.0);
        let Some((file, text)) = map.get_display_name(module).zip(map.get_source(module)) else {
            continue;
        };
        for (old, new) in spans(old).into_iter().zip(spans(new)) {
            let lines = line(wgsl, new.start)..=line(wgsl, new.end - 1);
            origins[lines].fill(format!("{file}:{}", line(text, old.start) + 1));
        }
    }
    origins
}

/// The spans of a declaration and of its statements, outer ones first.
fn spans(declaration: &GlobalDeclarationNode) -> Vec<Span> {
    let mut spans = vec![declaration.span()];
    if let GlobalDeclaration::Function(function) = declaration.node() {
        add_spans(&function.body, &mut spans);
    }
    spans
}

fn add_spans(block: &CompoundStatement, spans: &mut Vec<Span>) {
    for statement in block.statements.iter().filter(|statement| !statement.is_void()) {
        spans.push(statement.span());
        let blocks = match statement.node() {
            Statement::Compound(block) => vec![block],
            Statement::If(it) => {
                let others = it.else_if_clauses.iter().map(|clause| &clause.body);
                let last = it.else_clause.iter().map(|clause| &clause.body);
                [&it.if_clause.body].into_iter().chain(others).chain(last).collect()
            }
            Statement::Switch(it) => it.clauses.iter().map(|clause| &clause.body).collect(),
            Statement::Loop(it) => {
                [&it.body].into_iter().chain(it.continuing.iter().map(|end| &end.body)).collect()
            }
            Statement::For(it) => vec![&it.body],
            Statement::While(it) => vec![&it.body],
            _ => Vec::new(),
        };
        blocks.into_iter().for_each(|block| add_spans(block, spans));
    }
}
