//! The attributes that declare warpq's tasks, kernels and items. Use them through the `warpq` crate.

mod entry;
mod param;
mod ptx;

use entry::Role;
use proc_macro::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, parse_macro_input};

/// Declares a struct that implements `Task`, so that a device can run it.
///
/// The struct becomes `repr(C)` and `Copy`, and gets its GPU entry points. Its fields are plain data,
/// views, `bool`s, arrays of those, and types that derive `Param`.
///
/// A struct with type parameters names the types to compile:
/// `#[warpq::task(sum_u32 = Sum<'_, u32>, sum_f64 = Sum<'_, f64>)]`.
#[proc_macro_attribute]
pub fn task(instances: TokenStream, input: TokenStream) -> TokenStream {
    entry::declare(Role::Task, instances.into(), &parse_macro_input!(input))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// As [`macro@task`], for a struct that implements `Kernel`.
#[proc_macro_attribute]
pub fn kernel(instances: TokenStream, input: TokenStream) -> TokenStream {
    entry::declare(Role::Kernel, instances.into(), &parse_macro_input!(input))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// As [`macro@task`], for a struct that implements `Handler`.
#[proc_macro_attribute]
pub fn service(instances: TokenStream, input: TokenStream) -> TokenStream {
    entry::declare(Role::Service, instances.into(), &parse_macro_input!(input))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Declares a struct of plain data, for use as an item, an output or a buffer's element.
///
/// The struct becomes `repr(C)`, `Copy` and `Pod`. It must have no padding.
#[proc_macro_attribute]
pub fn item(arguments: TokenStream, input: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    let input = parse_macro_input!(input as DeriveInput);
    quote! {
        #[derive(Clone, Copy, ::warpq::bytemuck::Pod, ::warpq::bytemuck::Zeroable)]
        #[bytemuck(crate = "::warpq::bytemuck")]
        #[repr(C)]
        #input
    }
    .into()
}

/// Lets a struct or an enum be a field of a task or kernel. It needs `repr(C)` or, for an enum, an integer `repr`.
#[proc_macro_derive(Param)]
pub fn derive_param(input: TokenStream) -> TokenStream {
    param::derive(&parse_macro_input!(input))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}
