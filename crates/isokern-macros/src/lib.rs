//! Typed Rust bindings for isokern's WGSL kernels, checked at build time. See [`macro@bindings`].

mod entry;
mod names;
mod options;
mod sources;
mod types;
#[cfg(feature = "wesl")]
mod wesl;

use std::path::Path;

use isokern_compiler::{Interface, Parsed, Program, Target, Variant, parse};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Item, ItemMod};

use names::Names;
use options::Options;
use sources::Sources;

#[doc = include_str!("../README.md")]
#[proc_macro_attribute]
pub fn bindings(
    options: proc_macro::TokenStream,
    module: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let root = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let expanded = expand(options.into(), module.into(), Path::new(&root));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(options: TokenStream, module: TokenStream, root: &Path) -> syn::Result<TokenStream> {
    let options: Options = syn::parse2(options)?;
    let mut module: ItemMod = syn::parse2(module)?;
    let Some((_, items)) = &mut module.content else {
        return Err(syn::Error::new_spanned(module, "this module needs a body: `{}`"));
    };
    let sources = Sources::read(&options, root)?;
    let program = options.apply(sources.program());
    let parsed = parse(&program).map_err(|error| sources.explain(&error))?;
    let interfaces = interfaces(&program, &parsed).map_err(|error| sources.explain(&error))?;

    let names = Names::new(&sources.unmangled, items);
    let (program, overrides) = (sources.embed(&options), parsed.override_declarations());
    // Every interface lists all the bindings.
    let structs = types::structs(&interfaces[0].bindings, &names);
    let constants = parsed.constants();
    let constants = constants.iter().map(|constant| types::constant(constant, &names));
    let entries = interfaces.iter().map(|interface| entry::module(interface, &overrides, &names));
    items.push(Item::Verbatim(quote!(#program #structs #(#constants)* #(#entries)*)));
    Ok(module.into_token_stream())
}

/// Compiles each entry point as far as no device matters. There is at least one.
fn interfaces(program: &Program, parsed: &Parsed) -> isokern_compiler::Result<Vec<Interface>> {
    let target = Target {
        max_workgroup_invocations: u32::MAX,
        max_workgroup_bytes: u32::MAX,
        max_private_bytes: u32::MAX,
        ..Target::complete("every device")
    };
    let unset: Vec<_> =
        parsed.override_declarations().into_iter().filter(|item| !item.has_default).collect();
    let interface = |program: Program| {
        // Overrides that only the caller can set get stand-ins; 1 is too small for sizes like `N / 4`.
        let with = |stand_in: u16| {
            let program = unset.iter().fold(program.clone(), |program, item| {
                let is_bool = item.scalar == isokern_compiler::Scalar::Bool;
                program.set_override(&item.name, if is_bool { 1 } else { stand_in })
            });
            Ok(parse(&program)?.lower(&target, &Variant::default())?.interface)
        };
        with(1).or_else(|error| with(1024).map_err(|_: isokern_compiler::Error| error))
    };
    match &parsed.entry_points()[..] {
        [] => interface(program.clone()).map(|only| vec![only]),
        entries => entries.iter().map(|entry| interface(program.clone().entry(entry))).collect(),
    }
}
