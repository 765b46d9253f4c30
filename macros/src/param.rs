//! `#[derive(Param)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Meta, Result, Token, Type};

/// The `repr`s that fix an enum's layout. For a struct it is the first.
const FIXED_REPRS: [&str; 9] = ["C", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64"];

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let (names, figures, arms) = match &input.data {
        Data::Struct(data) if has_repr(input, &FIXED_REPRS[..1]) => {
            let members = Vec::from_iter(data.fields.members());
            let layouts = data.fields.iter().map(|field| layout(&field.ty));
            (
                quote!(#name #(#members)*),
                quote!(#(::core::mem::offset_of!(Self, #members) as u64, #layouts,)*),
                visit_fields(quote!(Self), &data.fields),
            )
        }
        Data::Enum(data) if has_repr(input, &FIXED_REPRS) => of_enum(input, data),
        _ => {
            let advice = "a kernel can be handed a `#[repr(C)]` struct, or an enum with `#[repr(C)]` or an integer `repr`";
            return Err(Error::new(name.span(), advice));
        }
    };
    let names = String::from_iter(names.into_iter().map(|token| format!("{token} ")));
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        // SAFETY: the `repr` fixes the layout, and each field answers for itself.
        unsafe impl #parameters ::warpq::Param for #name #arguments #bounds {
            const LAYOUT: u64 = ::warpq::__private::param::layout_hash(#names, &[
                ::core::mem::size_of::<Self>() as u64,
                #figures
            ]);

            fn visit(&self, _found: &mut dyn FnMut(::warpq::__private::param::Borrowed)) {
                match self { #arms }
            }
        }
    })
}

/// The names and the figures that describe an enum's layout, and the match arms that visit it.
fn of_enum(input: &DeriveInput, data: &DataEnum) -> (TokenStream, TokenStream, TokenStream) {
    let (mut names, mut figures, mut arms) = (input.ident.to_token_stream(), quote!(), quote!());
    for variant in &data.variants {
        let (name, members) = (&variant.ident, variant.fields.members());
        let discriminant = variant.discriminant.iter().map(|(_, value)| value);
        let layouts = variant.fields.iter().map(|field| layout(&field.ty));
        names.extend(quote!(#name #(#members)*));
        figures.extend(quote!(#((#discriminant) as i128 as u64,)* #(#layouts,)*));
        arms.extend(visit_fields(quote!(Self::#name), &variant.fields));
    }
    (names, figures, arms)
}

fn has_repr(input: &DeriveInput, wanted: &[&str]) -> bool {
    let attributes = input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"));
    attributes
        .filter_map(|attribute| {
            attribute
                .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
                .ok()
        })
        .flatten()
        .any(|repr| wanted.iter().any(|name| repr.path().is_ident(name)))
}

/// A match arm that reports the views in the `fields` of the struct or variant at `path`.
fn visit_fields(path: TokenStream, fields: &Fields) -> TokenStream {
    let bindings = Vec::from_iter((0..fields.len()).map(|index| format_ident!("_field_{index}")));
    let visits = (fields.iter().zip(&bindings))
        .map(|(field, binding)| visit(&field.ty, binding.to_token_stream()));
    let members = fields.members();
    quote!(#path { #(#members: #bindings),* } => { #(#visits)* })
}

/// `bool` and arrays cannot implement `Param` beside every `Pod` type, so they are recognized here.
fn layout(ty: &Type) -> TokenStream {
    let hash = quote!(::warpq::__private::param::layout_hash);
    match ty {
        Type::Group(group) => layout(&group.elem),
        Type::Path(path) if path.path.is_ident("bool") => quote!(#hash("bool", &[])),
        Type::Array(array) => {
            let element = layout(&array.elem);
            quote!(#hash("array", &[::core::mem::size_of::<#ty>() as u64, #element]))
        }
        _ => quote_spanned!(ty.span()=> <#ty as ::warpq::Param>::LAYOUT),
    }
}

/// Reports the views in the value of type `ty` that `reference` points to.
fn visit(ty: &Type, reference: TokenStream) -> TokenStream {
    match ty {
        Type::Group(group) => visit(&group.elem, reference),
        Type::Path(path) if path.path.is_ident("bool") => quote!(),
        Type::Array(array) => {
            let element = visit(&array.elem, quote!(_element));
            quote!(for _element in #reference { #element })
        }
        // With the same type and span as in `layout`, a bad field is reported once.
        _ => quote_spanned!(ty.span()=> <#ty as ::warpq::Param>::visit(#reference, _found);),
    }
}
