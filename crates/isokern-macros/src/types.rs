//! Rust types with the layout of WGSL's.

use std::collections::BTreeMap;

use isokern_compiler::{Binding, Constant, Field, Layout, Role, Scalar};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use crate::names::{Names, identifier};

/// Generated items keep WGSL's names, and a program need not use them all.
pub fn allowances() -> TokenStream {
    quote!(#[allow(dead_code, nonstandard_style, clippy::all, clippy::pedantic)])
}

pub fn scalar(scalar: Scalar) -> TokenStream {
    let name = format_ident!("{}", scalar.name());
    match scalar {
        Scalar::F16 | Scalar::Bf16 => quote!(::isokern::#name),
        _ => quote!(::core::primitive::#name),
    }
}

fn number(value: u32) -> Literal {
    Literal::u32_unsuffixed(value)
}

/// A type of the same size, as a child of the annotated module names it.
pub fn value(layout: &Layout, names: &Names) -> TokenStream {
    match layout {
        Layout::Scalar(of) | Layout::Atomic(of) => scalar(*of),
        Layout::Struct { name, .. } => {
            let name = names.global(name);
            quote!(super::#name)
        }
        _ => {
            let len = layout.elements().and_then(|(_, _, len)| len).map(number);
            let element = element(layout, names);
            quote!([#element; #len])
        }
    }
}

/// What a vector, matrix or array is made of. There a `vec3` has a fourth number.
fn element(layout: &Layout, names: &Names) -> TokenStream {
    match layout.elements() {
        Some((&Layout::Vector { scalar, len: 3 }, ..)) => {
            value(&Layout::Vector { scalar, len: 4 }, names)
        }
        Some((element, ..)) => value(element, names),
        None => value(layout, names),
    }
}

/// What a buffer that holds `layout` is a buffer of.
fn stored(layout: &Layout, names: &Names) -> TokenStream {
    match layout {
        Layout::Array { .. } => element(layout, names),
        _ => value(layout, names),
    }
}

/// Whether this is a struct with other fields before an array of any length.
pub fn is_open(layout: &Layout) -> bool {
    layout.fields().len() > 1 && layout.runtime_array().is_some()
}

/// The type of the buffer for a binding.
pub fn buffer(layout: &Layout, names: &Names) -> TokenStream {
    let stored = match layout.fields() {
        _ if is_open(layout) => return value(layout, names),
        [only] if layout.runtime_array().is_some() => stored(&only.layout, names),
        _ => stored(layout, names),
    };
    quote!(::isokern::Buffer<#stored>)
}

/// The structs that the bindings hold, at any depth.
pub fn structs(bindings: &[Binding], names: &Names) -> TokenStream {
    fn find<'a>(layout: &'a Layout, found: &mut BTreeMap<&'a str, &'a Layout>) {
        match layout {
            Layout::Array { element, .. } => find(element, found),
            Layout::Struct { name, fields, .. } if found.insert(name, layout).is_none() => {
                fields.iter().for_each(|field| find(&field.layout, found));
            }
            _ => {}
        }
    }
    let mut found = BTreeMap::new();
    for binding in bindings.iter().filter(|binding| binding.role != Role::Scene) {
        find(&binding.layout, &mut found);
    }
    let (mut declared, mut checks) = (TokenStream::new(), TokenStream::new());
    for (wgsl, layout) in found {
        let name = names.global(wgsl);
        match (layout.runtime_array(), names.is_own(wgsl)) {
            (Some(_), false) if is_open(layout) => {
                declared.extend(open_struct(&name, layout, names))
            }
            (Some(_), _) => {}
            (None, true) => checks.extend(check_struct(&name, layout)),
            (None, false) => declared.extend(plain_struct(&name, layout, names)),
        }
    }
    // In a module of their own, no WGSL constant can clash with a parameter's name.
    let allowances = allowances();
    quote! {
        #allowances
        mod __structs { #declared }
        #[allow(unused_imports)]
        pub use __structs::*;
        #checks
    }
}

fn describe(field: &Field) -> String {
    format!("`{}`, at byte {}.", field.layout, field.offset)
}

fn plain_struct(name: &Ident, layout: &Layout, names: &Names) -> TokenStream {
    let fields = layout.fields();
    let ids: Vec<_> = fields.iter().map(|field| identifier(&field.name)).collect();
    let types: Vec<_> = fields.iter().map(|field| value(&field.layout, names)).collect();
    let ends = fields.iter().skip(1).map(|next| next.offset).chain([layout.size()]);
    let (mut members, mut zeros) = (TokenStream::new(), TokenStream::new());
    for (index, (field, end)) in fields.iter().zip(ends).enumerate() {
        let (doc, id, ty) = (describe(field), &ids[index], &types[index]);
        members.extend(quote!(#[doc = #doc] pub #id: #ty,));
        let gap = end - field.offset - field.layout.size();
        if gap > 0 {
            // Public, or `..Default::default()` would be refused.
            let (id, gap) = (format_ident!("__padding_{index}"), number(gap));
            members.extend(quote!(#[doc(hidden)] pub #id: [::core::primitive::u8; #gap],));
            zeros.extend(quote!(#id: [0; #gap],));
        }
    }
    let (wgsl, labels) = (layout.to_string(), fields.iter().map(|field| &field.name));
    let doc = format!("WGSL's `{wgsl}`, of {} bytes.", layout.size());
    let align = number(layout.align());
    quote! {
        #[doc = #doc]
        #[repr(C, align(#align))]
        #[derive(Clone, Copy, ::isokern::bytemuck::Pod, ::isokern::bytemuck::Zeroable)]
        #[bytemuck(crate = "::isokern::bytemuck")]
        pub struct #name { #members }

        impl #name {
            /// The struct with these fields, and zeros between them.
            pub const fn new(#(#ids: #types),*) -> Self {
                Self { #(#ids,)* #zeros }
            }
        }

        impl ::isokern::Element for #name {}

        impl ::core::default::Default for #name {
            fn default() -> Self {
                ::isokern::bytemuck::Zeroable::zeroed()
            }
        }

        impl ::core::cmp::PartialEq for #name {
            fn eq(&self, other: &Self) -> ::core::primitive::bool {
                #(self.#ids == other.#ids)&&*
            }
        }

        impl ::core::fmt::Debug for #name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct(#wgsl) #(.field(#labels, &self.#ids))* .finish()
            }
        }
    }
}

/// Fails the build unless the author's struct has WGSL's size and offsets.
fn check_struct(name: &Ident, layout: &Layout) -> TokenStream {
    let size = number(layout.size());
    let wrong_size = format!("`{layout}` must have {size} bytes, as in WGSL");
    let offsets = layout.fields().iter().map(|field| {
        let (id, offset) = (identifier(&field.name), number(field.offset));
        let wrong = format!("`{layout}.{}` must be at byte {offset}, as in WGSL", field.name);
        quote!(::core::assert!(::core::mem::offset_of!(#name, #id) == #offset, #wrong);)
    });
    quote! {
        const _: () = {
            #(#offsets)*
            ::core::assert!(::core::mem::size_of::<#name>() == #size, #wrong_size);
        };
    }
}

/// A struct that ends in an array of any length has no Rust counterpart, so it stays on the device.
fn open_struct(name: &Ident, layout: &Layout, names: &Names) -> TokenStream {
    let (array, header) = layout.fields().split_last().expect("it has an array");
    let (start, item) = (number(array.offset), element(&array.layout, names));
    let parameters: Vec<_> = header.iter().map(|field| identifier(&field.name)).collect();
    let types = header.iter().map(|field| value(&field.layout, names));
    let range = |field: &Field| {
        let (start, end) = (number(field.offset), number(field.offset + field.layout.size()));
        if field == array { quote!(#start..) } else { quote!(#start..#end) }
    };
    let ranges = header.iter().map(range);
    let views = layout.fields().iter().map(|field| {
        let (id, range, ty) = (identifier(&field.name), range(field), stored(&field.layout, names));
        let doc = format!("A view of the {}", describe(field));
        quote! {
            #[doc = #doc]
            pub fn #id(&self) -> ::isokern::Result<::isokern::Buffer<#ty>> {
                self.bytes.view(#range)?.cast()
            }
        }
    });
    let doc = format!("A buffer that holds WGSL's `{layout}`.");
    quote! {
        #[doc = #doc]
        #[derive(Clone, Debug)]
        pub struct #name {
            /// The whole buffer.
            pub bytes: ::isokern::Buffer<::core::primitive::u8>,
        }

        impl #name {
            /// Uploads these fields.
            pub fn new(
                __device: &::isokern::Device,
                #(#parameters: #types,)*
                __array: &[#item],
            ) -> ::isokern::Result<Self> {
                let mut __header = ::std::vec![0; #start];
                #(__header[#ranges].copy_from_slice(::isokern::bytemuck::bytes_of(&#parameters));)*
                let __buffer = __device.zeros(#start + ::core::mem::size_of_val(__array))?;
                __buffer.view(..#start)?.write(&__header)?;
                __buffer.view(#start..)?.write(::isokern::bytemuck::cast_slice(__array))?;
                ::core::result::Result::Ok(Self { bytes: __buffer })
            }

            #(#views)*
        }
    }
}

pub fn constant(constant: &Constant, names: &Names) -> TokenStream {
    let (name, ty) = (names.global(&constant.name), scalar(constant.scalar));
    let bits = Literal::u64_suffixed(constant.bits);
    let value = match constant.scalar {
        Scalar::Bool => quote!(#bits != 0),
        float if float.is_float() => quote!(#ty::from_bits(#bits as _)),
        _ => quote!(#bits as _),
    };
    let (doc, allowances) = (format!("WGSL's `{}`.", constant.name), allowances());
    quote!(#[doc = #doc] #allowances pub const #name: #ty = #value;)
}
