//! What a build script calls. The macros read the two variables that it sets:
//!
//! - `WARPQ_PTX` is the folder with a file `<entry>.ptx` for each entry point.
//! - `WARPQ_PTX_IS_STALE` is set if those were compiled from other sources.

use crate::host_build::{Addition, HostBuild, cargo_variable};
use crate::{Error, Package, Toolchain, compiled, features, rerun};
use std::env;
use std::path::{Path, PathBuf};

/// From a `build.rs`: compiles this package's library for the GPU, and embeds the PTX.
///
/// The GPU's code gets the features, the `--cfg` flags, the overflow checks and the debug assertions of
/// the host's build. With `WARPQ_CPU_ONLY` set it does nothing.
///
/// To follow the features of dependencies, the build script may be run again with another `OUT_DIR`.
#[inline(always)]
pub fn build() {
    // Inlined, this is compiled with the overflow checks of the caller's package.
    build_with(std::ops::Add::add);
}

fn build_with(add: Addition) {
    println!("cargo::rerun-if-env-changed=WARPQ_CPU_ONLY");
    if is_gpu_build() || env::var_os("WARPQ_CPU_ONLY").is_some() || env::var_os("DOCS_RS").is_some()
    {
        return;
    }
    let out_dir = PathBuf::from(cargo_variable("OUT_DIR"));
    match build_into(&out_dir, add) {
        Ok(()) => {}
        // Letting the host's compiler report these prints them once, and shows them in editors.
        Err(Error::Source(_)) => {
            println!(
                "cargo::warning=no GPU code was built, as the crate does not compile by itself; if no errors \
                 follow, it relies on a dependency's feature that a GPU cannot have"
            );
            // A path that does not exist makes Cargo try again each time.
            watch(&out_dir.join("retry"));
        }
        Err(error) => {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }
}

/// From a `build.rs`: embeds the PTX in `folder` of this package, which
/// [`Compiled::write`](crate::Compiled::write) filled.
///
/// Users of such a package need no `rust-src`. PTX from other sources, other features or another
/// version of warpq is refused when it is loaded.
pub fn use_committed(folder: &str) {
    watch(Path::new("build.rs"));
    if is_gpu_build() {
        return;
    }
    let package = PathBuf::from(cargo_variable("CARGO_MANIFEST_DIR"));
    let folder = package.join(folder);
    watch(&folder);
    embed(&folder);
    if let Some(change) = compiled::find_change(&folder, &package, &features(), watch) {
        println!("cargo::warning=the committed PTX is stale, so a GPU will refuse it: {change}");
        println!("cargo::rustc-env=WARPQ_PTX_IS_STALE=1");
    }
}

fn build_into(out_dir: &Path, add: Addition) -> Result<(), Error> {
    let host = HostBuild::detect();
    let folder = PathBuf::from(cargo_variable("CARGO_MANIFEST_DIR"));
    if host.verifies_unpublished_packages(&folder) {
        println!(
            "cargo::warning=the GPU build is not verified, as it cannot see unpublished packages"
        );
        return Ok(());
    }
    // Each profile and clippy get their own OUT_DIR, so the cache lies higher, in the target folder.
    let target_dir = out_dir.ancestors().find(|folder| {
        folder.join(".rustc_info.json").exists() || folder.join("CACHEDIR.TAG").exists()
    });
    let toolchain = Toolchain::new(&target_dir.unwrap_or(out_dir).join("warpq"));
    if let Some(warning) = Toolchain::untested_warning()? {
        println!("cargo::warning={warning}");
    }
    let package = Package {
        name: cargo_variable("CARGO_PKG_NAME"),
        features: features(),
        workspace: host.workspace(&folder)?,
        folder,
    };
    let (toolchain, mut settings) = (toolchain?, host.settings(add));
    let can_differ = features::can_differ(&package.folder)?;
    if can_differ {
        settings.tree = features::host_tree(&host, &toolchain, out_dir)
            .filter(|tree| tree.packages.iter().any(|other| other.name == package.name));
        if settings.tree.is_none() {
            println!(
                "cargo::warning=this Cargo command does not show the host's features, so on the GPU the \
                 dependencies of `{}` have only those that its manifest enables",
                package.name
            );
        }
    }
    let compiled = package.compile_with(&toolchain, &settings)?;
    if !compiled.left_out.is_empty() {
        println!(
            "cargo::warning=these features do not compile for the GPU, so only the CPU's code has them: {}",
            compiled.left_out.join(", ")
        );
    }
    let ptx = out_dir.join("ptx");
    compiled.write(&ptx)?;
    rerun::arrange(&ptx, can_differ)?;
    embed(&ptx);
    compiled.sources.iter().for_each(|source| watch(source));
    for variable in &compiled.variables {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    Ok(())
}

fn features() -> Vec<String> {
    cargo_variable("CARGO_CFG_FEATURE")
        .split_terminator(',')
        .map(String::from)
        .collect()
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn embed(folder: &Path) {
    println!("cargo::rustc-env=WARPQ_PTX={}", folder.display());
}

/// Whether the build script is running again, inside the GPU build that it started.
fn is_gpu_build() -> bool {
    cargo_variable("CARGO_CFG_TARGET_OS") == "cuda"
}
