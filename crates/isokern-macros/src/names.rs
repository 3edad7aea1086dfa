//! What WGSL's declarations are called in Rust.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use syn::{Item, UseTree};

pub struct Names<'a> {
    unmangled: &'a BTreeMap<String, String>,
    /// The types that the module's author declared or imported.
    own: BTreeSet<String>,
}

impl<'a> Names<'a> {
    pub fn new(unmangled: &'a BTreeMap<String, String>, items: &[Item]) -> Self {
        fn declared(item: &Item) -> Vec<&Ident> {
            match item {
                Item::Struct(item) => vec![&item.ident],
                Item::Type(item) => vec![&item.ident],
                Item::Use(item) => imported(&item.tree),
                _ => Vec::new(),
            }
        }
        let own = items.iter().flat_map(declared).map(|name| name.unraw().to_string()).collect();
        Self { unmangled, own }
    }

    /// The name of a module-scope declaration.
    pub fn global(&self, name: &str) -> Ident {
        identifier(self.unmangled.get(name).map_or(name, String::as_str))
    }

    /// Whether the module's author supplies this struct.
    pub fn is_own(&self, name: &str) -> bool {
        self.own.contains(&self.global(name).unraw().to_string())
    }
}

/// Raw, since WGSL allows some of Rust's keywords. It reserves those that cannot be raw.
pub fn identifier(name: &str) -> Ident {
    Ident::new_raw(name, Span::call_site())
}

fn imported(tree: &UseTree) -> Vec<&Ident> {
    match tree {
        UseTree::Path(path) => imported(&path.tree),
        UseTree::Name(name) => vec![&name.ident],
        UseTree::Rename(rename) => vec![&rename.rename],
        UseTree::Group(group) => group.items.iter().flat_map(imported).collect(),
        _ => Vec::new(),
    }
}
