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

mod package;
mod ptx;
mod toolchain;

pub use package::{Compiled, Package};
pub use ptx::Module;
pub use toolchain::{TARGET, Toolchain};

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Why a crate could not be compiled for the GPU.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The compiler's library sources are not installed.
    #[error(
        "compiling for the GPU needs Rust's library sources: run `rustup component add rust-src`, \
         or set WARPQ_CPU_ONLY=1 to build for the CPU alone"
    )]
    NoRustSrc,

    /// A compiler failed, and printed this.
    #[error("compiling for the GPU failed:\n{0}")]
    Compiler(String),

    /// The PTX has an atomic that may not keep the ordering that the source asked for.
    #[error(
        "`{entry}` has the atomic `{instruction}`, which lacks an explicit ordering; use \
         `warpq::Atomics` in place of `core::sync::atomic`"
    )]
    UnorderedAtomic {
        /// The entry point that reaches it.
        entry: String,
        /// The instruction.
        instruction: String,
    },

    /// The PTX calls something that does not exist on a GPU.
    #[error("`{entry}` needs `{symbol}`, which is not defined on the GPU")]
    Unresolved {
        /// The entry point that reaches it.
        entry: String,
        /// The missing symbol.
        symbol: String,
    },

    /// A file could not be read or written, or a program not started.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or program.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
}

/// Attaches `path` to an I/O error.
fn at(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io {
        path: path.as_ref().to_owned(),
        source,
    }
}

/// Writes a file and its folder, and leaves it untouched if it already has this text.
fn write_if_changed(path: &Path, text: &str) -> Result<(), Error> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text))
        .map_err(at(path))
}

/// Whether `cargo package` is trying this package against others that are not published yet. They lie
/// in a registry that no other Cargo can see, so only the host's build can be tried.
fn is_package_check() -> bool {
    PathBuf::from(cargo_variable("CARGO_MANIFEST_DIR"))
        .with_file_name("tmp-registry")
        .is_dir()
}

/// From a `build.rs`: compiles this package's library for the GPU, and embeds the PTX.
///
/// A failure is reported as a compile error of the library, beside any errors that the host's build
/// finds in the same code. With `WARPQ_CPU_ONLY` set it does nothing.
pub fn build() {
    println!("cargo::rerun-if-env-changed=WARPQ_CPU_ONLY");
    if is_gpu_build()
        || is_package_check()
        || env::var_os("WARPQ_CPU_ONLY").is_some()
        || env::var_os("DOCS_RS").is_some()
    {
        return;
    }
    let out_dir = PathBuf::from(cargo_variable("OUT_DIR"));
    if let Err(error) = build_into(&out_dir) {
        let file = out_dir.join("warpq-error.txt");
        fs::write(&file, error.to_string()).expect("a build script can write to OUT_DIR");
        println!("cargo::rustc-env=WARPQ_PTX_ERROR={}", file.display());
        // A path that does not exist makes Cargo try again each time.
        println!(
            "cargo::rerun-if-changed={}",
            out_dir.join("retry").display()
        );
    }
}

/// From a `build.rs`: embeds the PTX in `folder` of this package, which [`Compiled::write`] filled.
///
/// Users of such a package need no `rust-src`. PTX that no longer matches a task's fields is refused
/// when it is loaded.
pub fn use_committed(folder: &str) {
    println!("cargo::rerun-if-changed=build.rs");
    if !is_gpu_build() {
        embed(&Path::new(&cargo_variable("CARGO_MANIFEST_DIR")).join(folder));
    }
}

fn build_into(out_dir: &Path) -> Result<(), Error> {
    // Each profile and clippy get their own OUT_DIR, so the cache lies higher, in the target folder.
    let target_dir = out_dir.ancestors().find(|folder| {
        folder.join(".rustc_info.json").exists() || folder.join("CACHEDIR.TAG").exists()
    });
    let folder = PathBuf::from(cargo_variable("CARGO_MANIFEST_DIR"));
    let has_lock_file = |folder: &&Path| folder.join("Cargo.lock").exists();
    // A package that is a dependency is built by a workspace that it does not lie in.
    let is_dependency = out_dir
        .ancestors()
        .find(has_lock_file)
        .filter(|root| depends_on(root, &cargo_variable("CARGO_PKG_NAME")));
    let workspace = is_dependency
        .or(folder.ancestors().find(has_lock_file))
        .unwrap_or(&folder)
        .to_owned();
    let package = Package {
        name: cargo_variable("CARGO_PKG_NAME"),
        features: cargo_variable("CARGO_CFG_FEATURE")
            .split_terminator(',')
            .map(String::from)
            .collect(),
        folder,
        workspace,
    };
    let compiled = package.compile(&Toolchain::new(
        &target_dir.unwrap_or(out_dir).join("warpq"),
    )?)?;
    compiled.write(&out_dir.join("ptx"))?;
    embed(&out_dir.join("ptx"));
    for source in &compiled.sources {
        println!("cargo::rerun-if-changed={}", source.display());
    }
    Ok(())
}

/// Whether the lock file in `root` lists the package `name`.
fn depends_on(root: &Path, name: &str) -> bool {
    fs::read_to_string(root.join("Cargo.lock"))
        .is_ok_and(|lock| lock.contains(&format!("name = \"{name}\"")))
}

fn embed(folder: &Path) {
    println!("cargo::rustc-env=WARPQ_PTX={}", folder.display());
}

/// Whether the build script is running again, inside the GPU build that it started.
fn is_gpu_build() -> bool {
    cargo_variable("CARGO_CFG_TARGET_OS") == "cuda"
}

fn cargo_variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: call this from a build script"))
}
