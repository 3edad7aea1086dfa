//! Reads the files, embeds them, and points errors at them.

use std::collections::BTreeMap;
use std::path::Path;

use isokern_compiler::Program;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, LitStr, Result};

use crate::options::Options;

/// A file that the attribute names.
pub struct File {
    /// As it was written, which is also what errors call it.
    pub name: LitStr,
    pub wgsl: String,
    /// The files that `wgsl` is made of. Editing one must rebuild the crate.
    pub inputs: Vec<String>,
    /// Where `wgsl` was generated: for each of its lines, the place that it came from.
    pub origins: Vec<String>,
}

pub struct Sources {
    files: Vec<File>,
    /// The names that WESL gave to imported declarations, each with its original.
    pub unmangled: BTreeMap<String, String>,
}

impl Sources {
    pub fn read(options: &Options, root: &Path) -> Result<Self> {
        let mut sources = Self { files: Vec::new(), unmangled: BTreeMap::new() };
        let is_wesl = |name: &LitStr| name.value().ends_with(".wesl");
        if let Some(flag) = options.flags.first().filter(|_| !options.files.iter().any(is_wesl)) {
            return Err(Error::new(flag.span(), "only a `.wesl` file has flags; use `define`"));
        }
        for name in &options.files {
            let file = match is_wesl(name) {
                false => read_wgsl(name, root),
                #[cfg(feature = "wesl")]
                true => crate::wesl::read(name, root, &options.flags, &mut sources.unmangled),
                #[cfg(not(feature = "wesl"))]
                true => Err("a `.wesl` file needs the `wesl` feature of isokern-macros".into()),
            };
            sources.files.push(file.map_err(|message| Error::new(name.span(), message))?);
        }
        Ok(sources)
    }

    pub fn program(&self) -> Program {
        let link = |program: Program, file: &File| program.link(file.name.value(), &*file.wgsl);
        self.files.iter().fold(Program::default(), link)
    }

    /// A function that gives the same program at run time.
    pub fn embed(&self, options: &Options) -> TokenStream {
        let inputs = self.files.iter().flat_map(|file| &file.inputs);
        let links = self.files.iter().map(|File { name, wgsl, .. }| quote!(.link(#name, #wgsl)));
        let defines = options.defines.iter().map(|(name, text)| quote!(.define(#name, #text)));
        let math = format_ident!("{}", format!("{:?}", options.math));
        // WGSL allows no name that starts with two underscores.
        quote! {
            #(const _: &[::core::primitive::u8] = ::core::include_bytes!(#inputs);)*

            fn __program() -> ::isokern::Program {
                ::isokern::Program::default() #(#links)* #(#defines)* .math(::isokern::Math::#math)
            }
        }
    }

    /// The compiler's error with its snippet, attached to the name of the file that it is in.
    pub fn explain(&self, error: &isokern_compiler::Error) -> Error {
        let place = error.location.as_ref().and_then(|location| {
            let file = self.files.iter().find(|file| file.name.value() == location.file)?;
            Some((file, file.origins.get(location.line as usize - 1)))
        });
        match place {
            Some((file, Some(origin))) => {
                let message =
                    format!("{origin}: {}\nin the generated WGSL: {error}", error.message);
                Error::new(file.name.span(), message)
            }
            Some((file, None)) => Error::new(file.name.span(), error),
            None => Error::new(self.files[0].name.span(), error),
        }
    }
}

fn read_wgsl(name: &LitStr, root: &Path) -> std::result::Result<File, String> {
    let path = root.join(name.value());
    let wgsl = std::fs::read_to_string(&path)
        .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    Ok(File { name: name.clone(), wgsl, inputs: vec![path.display().to_string()], origins: vec![] })
}
