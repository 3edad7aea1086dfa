//! The module of one entry point: its kernel, arguments and overrides.

use isokern_compiler::{Binding, Interface, Override, Place, Role, Scalar};
use proc_macro2::TokenStream;
use quote::quote;

use crate::names::Names;
use crate::types;

/// A larger uniform comes from a buffer.
const LARGEST_UNIFORM_VALUE: u32 = 64 << 10;

pub fn module(interface: &Interface, overrides: &[Override], names: &Names) -> TokenStream {
    let is_argument = |binding: &&Binding| {
        binding.place != Place::Unused && !matches!(binding.role, Role::Grid | Role::PrintLog)
    };
    let bindings: Vec<_> = interface.bindings.iter().filter(is_argument).collect();
    let (fields, args): (Vec<_>, Vec<_>) =
        bindings.iter().map(|binding| argument(binding, names)).unzip();
    let borrows = !bindings.iter().all(|binding| is_by_value(binding));
    let (lifetime, elided) =
        if borrows { (quote!(<'a>), quote!(<'_>)) } else { Default::default() };

    let entry = &interface.entry;
    let (name, doc) = (names.global(entry), format!("The entry point `{entry}`."));
    let (constructors, allowances) = (constructors(entry, overrides, names), types::allowances());
    quote! {
        #[doc = #doc]
        #allowances
        pub mod #name {
            /// The bindings that the entry point uses.
            pub struct Args #lifetime { #(#fields)* }

            /// The entry point, compiled for one device.
            #[derive(Clone, Debug)]
            pub struct Kernel(::isokern::Kernel);

            #constructors

            impl Kernel {
                /// Queues it over a grid.
                pub fn launch(&self, grid: ::isokern::Grid, args: Args #elided) -> ::isokern::Result<()> {
                    let _ = &args;
                    self.0.launch(grid, &[#(#args),*])
                }

                /// Queues it over the workgroups that a buffer of three counts asks for.
                pub fn launch_indirect(
                    &self,
                    groups: &::isokern::Buffer<u32>,
                    args: Args #elided,
                ) -> ::isokern::Result<()> {
                    let _ = &args;
                    self.0.launch_indirect(groups, &[#(#args),*])
                }

                /// The same kernel, with arguments that are checked at run time.
                pub fn untyped(&self) -> &::isokern::Kernel {
                    &self.0
                }
            }
        }
    }
}

fn is_by_value(binding: &Binding) -> bool {
    binding.role == Role::Uniform && binding.layout.size() <= LARGEST_UNIFORM_VALUE
}

/// The field of `Args`, and the launch's argument that is made of it.
fn argument(binding: &Binding, names: &Names) -> (TokenStream, TokenStream) {
    let Binding { name, layout, role, .. } = binding;
    let id = names.global(name);
    let borrow = if *role == Role::ReadWrite { quote!(mut) } else { quote!() };
    let (doc, ty, arg) = if is_by_value(binding) {
        let arg = quote!(::isokern::Arg::bytes(::isokern::bytemuck::bytes_of(&args.#id)));
        (format!("A uniform `{layout}`."), types::value(layout, names), arg)
    } else if *role == Role::Scene {
        ("The scene.".into(), quote!(&'a ::isokern::ray::Scene), quote!(args.#id.into()))
    } else {
        let buffer = types::buffer(layout, names);
        let is_open = types::is_open(layout);
        let arg = if is_open { quote!((&#borrow args.#id.bytes)) } else { quote!(args.#id) };
        (
            format!("A buffer that holds `{layout}`."),
            quote!(&'a #borrow #buffer),
            quote!(#arg.into()),
        )
    };
    (quote!(#[doc = #doc] pub #id: #ty,), quote!((#name, #arg)))
}

fn constructors(entry: &str, overrides: &[Override], names: &Names) -> TokenStream {
    let all_have_defaults = overrides.iter().all(|item| item.has_default);
    let new = all_have_defaults.then(|| {
        quote! {
            /// Compiles it, unless the device or the disk cache has it already.
            pub fn new(device: &::isokern::Device) -> ::isokern::Result<Self> {
                device.compile(&Self::program()).map(Self)
            }
        }
    });
    let mut code = quote! {
        impl Kernel {
            #new

            /// Its sources, definitions and mode.
            pub fn program() -> ::isokern::Program {
                super::__program().entry(#entry)
            }
        }
    };
    if overrides.is_empty() {
        return code;
    }
    let (fields, settings): (Vec<_>, Vec<_>) =
        overrides.iter().map(|item| override_field(item, names)).unzip();
    let default = all_have_defaults.then(|| quote!(Default));
    code.extend(quote! {
        /// The values of the `override` declarations. `None` keeps the default.
        #[derive(Clone, Copy, Debug, PartialEq, #default)]
        pub struct Overrides { #(#fields)* }

        impl Kernel {
            /// Compiles it with these values.
            pub fn with_overrides(
                device: &::isokern::Device,
                overrides: Overrides,
            ) -> ::isokern::Result<Self> {
                let mut program = Self::program();
                #(#settings)*
                device.compile(&program).map(Self)
            }
        }
    });
    code
}

/// The field of `Overrides`, and the statement that applies it.
fn override_field(item: &Override, names: &Names) -> (TokenStream, TokenStream) {
    let (name, id, ty) = (&item.name, names.global(&item.name), types::scalar(item.scalar));
    let number = if item.scalar == Scalar::Bool { quote!(u8::from(value)) } else { quote!(value) };
    let set = quote!(program = program.set_override(#name, #number););
    let doc = format!("WGSL's `{name}`.");
    if item.has_default {
        let setting = quote!(if let Some(value) = overrides.#id { #set });
        (quote!(#[doc = #doc] pub #id: Option<#ty>,), setting)
    } else {
        (quote!(#[doc = #doc] pub #id: #ty,), quote!(let value = overrides.#id; #set))
    }
}
