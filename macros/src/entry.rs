//! Entry points on the GPU, and the host's link to their PTX.
//!
//! In the GPU build, `WARPQ_KERNEL_CRATE` names the package whose entry points are wanted.

use proc_macro2::TokenStream;
use quote::quote;
use std::env;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{DeriveInput, Error, Ident, Result, Token, Type, parse_quote};

#[derive(Clone, Copy)]
pub enum Role {
    Task,
    Kernel,
    Service,
}

/// `name = Type`: one type to compile.
struct Instance {
    name: Ident,
    ty: Type,
}

impl Parse for Instance {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok(Self {
            name,
            ty: input.parse()?,
        })
    }
}

pub fn declare(role: Role, instances: TokenStream, input: &DeriveInput) -> Result<TokenStream> {
    let mut instances = Punctuated::<Instance, Token![,]>::parse_terminated.parse2(instances)?;
    if instances.is_empty() {
        instances.push(sole_instance(input)?);
    }
    let links = instances.iter().map(|instance| link(role, instance));
    Ok(quote! {
        #[derive(Clone, Copy, ::warpq::Param)]
        #[repr(C)]
        #input

        // Makes the compiler rebuild this crate when a variable changes.
        const _: [Option<&str>; 3] = [
            option_env!("WARPQ_KERNEL_CRATE"),
            option_env!("WARPQ_PTX"),
            option_env!("WARPQ_PTX_IS_STALE"),
        ];
        #(#links)*
    })
}

fn sole_instance(input: &DeriveInput) -> Result<Instance> {
    let name = input.ident.clone();
    let lifetimes: Vec<_> = input.generics.lifetimes().map(|_| quote!('_)).collect();
    if lifetimes.len() < input.generics.params.len() {
        let advice =
            format!("name the types to compile in the attribute, as in `(first = {name}<u32>)`");
        return Err(Error::new(name.span(), advice));
    }
    Ok(Instance {
        ty: parse_quote!(#name<#(#lifetimes),*>),
        name,
    })
}

fn link(role: Role, Instance { name, ty }: &Instance) -> TokenStream {
    let entry = format!("warpq_{}", name.to_string().trim_start_matches("r#"));
    let private = quote!(::warpq::__private);
    let kernel = |mode: TokenStream| match role {
        Role::Kernel => quote!(#ty),
        Role::Task => quote!(#private::scheduler::TaskKernel<#ty, #private::audit::#mode>),
        Role::Service => quote!(#private::service::Server<'_, #ty, #private::audit::#mode>),
    };
    let mut entries = vec![(entry.clone(), kernel(quote!(Plain)))];
    if !matches!(role, Role::Kernel) {
        entries.push((format!("{entry}_audited"), kernel(quote!(Instrumented))));
    }
    let is_kernel_crate =
        env::var("WARPQ_KERNEL_CRATE").is_ok_and(|wanted| env::var("CARGO_PKG_NAME") == Ok(wanted));
    let entry_points = (entries.iter().filter(|_| is_kernel_crate))
        .map(|(entry, kernel)| quote!(#private::entry_point!(#entry, #kernel);));
    let modules = entries.iter().map(|(entry, _)| {
        let text = crate::ptx::text(entry);
        quote!(#private::kernel::Ptx { entry: #entry, text: #text })
    });
    let (count, last) = (entries.len(), entries.len() - 1);
    quote! {
        #(#entry_points)*
        // SAFETY: the entry points are compiled from this type, and the host checks its layout.
        unsafe impl ::warpq::Compiled for #ty {
            fn ptx(is_instrumented: bool) -> &'static #private::kernel::Ptx {
                static MODULES: [#private::kernel::Ptx; #count] = [#(#modules),*];
                &MODULES[usize::from(is_instrumented) * #last]
            }
        }
    }
}
