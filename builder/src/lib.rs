//! Compiles a crate of warpq tasks and kernels for the GPU.
//!
//! The crate's library is `no_std`, and its `build.rs` is:
//!
//! ```no_run
//! warpq_build::build();
//! ```
//!
//! That needs stable Rust with its `rust-src` component, and no CUDA toolkit. The PTX comes from
//! rustc's own `nvptx64-nvidia-cuda` back end.

mod cargo;
mod compiled;
mod diagnostics;
mod error;
mod features;
mod host_build;
mod ir;
mod llvm;
mod package;
mod ptx;
mod rerun;
mod script;
mod toolchain;
mod wrapper;

pub use compiled::Compiled;
pub use error::Error;
pub use package::Package;
pub use ptx::Module;
pub use script::{build, use_committed};
pub use toolchain::{TARGET, Toolchain};

use error::at;
use std::fs;
use std::path::Path;

fn read(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(at(path))
}

fn read_toml(path: &Path) -> Result<toml::Table, Error> {
    (read(path)?.parse()).map_err(|error| at(path)(std::io::Error::other(error)))
}

/// Whether the file has these lines, whatever its line endings.
fn has_text(path: &Path, text: &str) -> bool {
    fs::read_to_string(path).is_ok_and(|old| old.lines().eq(text.lines()))
}

/// Writes a file and its folder, and leaves it untouched if it already has this text.
fn write_if_changed(path: &Path, text: &str) -> Result<(), Error> {
    if has_text(path, text) {
        return Ok(());
    }
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text))
        .map_err(at(path))
}
