//! Embedding the PTX that `warpq-build` made. It sets two variables in the host's build:
//!
//! - `WARPQ_PTX` is the folder with a file `<entry>.ptx` for each entry point.
//! - `WARPQ_PTX_IS_STALE` says that those files were compiled from other sources.

use proc_macro2::TokenStream;
use quote::quote;
use std::env;
use std::path::Path;

/// An expression for the PTX of `entry`, if the GPU build made any.
pub fn text(entry: &str) -> TokenStream {
    // Only the library is compiled for the GPU, but the package's programs and tests get the variable too.
    let is_library = ["CARGO_BIN_NAME", "CARGO_TARGET_TMPDIR"]
        .iter()
        .all(|variable| env::var_os(variable).is_none());
    let exists = |folder| Path::new(&folder).join(format!("{entry}.ptx")).exists();
    if is_library && env::var_os("WARPQ_PTX_IS_STALE").is_some() {
        // The host refuses a module that lacks its fingerprint.
        quote!(Some(""))
    } else if is_library && env::var_os("WARPQ_PTX").is_some_and(exists) {
        quote!(Some(include_str!(
            concat!(env!("WARPQ_PTX"), "/", #entry, ".ptx")
        )))
    } else {
        quote!(None)
    }
}
