//! Stable rustc, set up for the GPU target.

use crate::{Error, at, write_if_changed};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The GPU's target triple.
pub const TARGET: &str = "nvptx64-nvidia-cuda";

const FLAGS: [&str; 4] = [
    "-Ctarget-cpu=sm_70",
    "-Ctarget-feature=+ptx70",
    // Jump threading can duplicate a barrier, so that lanes wait at different copies.
    "-Zmir-enable-passes=-JumpThreading",
    "-Cpanic=abort",
];

/// Inlines every function that allows it. A call would move a task's spawns and output from
/// registers to memory.
const INLINE_ALL: &str = "-Cllvm-args=-inline-all-viable-calls";

/// Unrolls loops over the words of a large item. An array that a loop indexes lies in memory, and is then
/// copied a byte at a time.
const UNROLL: &str = "-Cllvm-args=-unroll-threshold=4000";

/// Variables of an outer build that would change or break the one for the GPU.
const OUTER_VARIABLES: [&str; 9] = [
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
    "CLIPPY_",
    "CARGO_PROFILE_",
    "CARGO_FEATURE_",
    "CARGO_CFG_",
    "CARGO_BUILD_TARGET",
    "CARGO_INCREMENTAL",
    "WARPQ_PTX",
];

/// The current compiler, with `core` built for the GPU.
pub struct Toolchain {
    /// Where this compiler's GPU builds are kept.
    pub(crate) cache: PathBuf,
}

impl Toolchain {
    /// Builds `core` under `cache`, unless it is there already.
    ///
    /// It calls rustc directly, since Cargo's `-Zbuild-std` needs the network for `std`'s dependencies.
    pub fn new(cache: &Path) -> Result<Self, Error> {
        let mut hasher = DefaultHasher::new();
        (run(rustc().arg("-vV"))?, FLAGS).hash(&mut hasher);
        let toolchain = Self {
            cache: cache.join(format!("{:016x}", hasher.finish())),
        };
        let _lock = toolchain.lock()?;
        let libraries = toolchain
            .sysroot()
            .join("lib/rustlib")
            .join(TARGET)
            .join("lib");
        if !libraries.join("libcompiler_builtins.rlib").exists() {
            toolchain.build_sysroot(&libraries)?;
        }
        Ok(toolchain)
    }

    /// Whether `rust-src` is installed.
    pub fn has_rust_src() -> bool {
        library_sources().is_ok()
    }

    /// A Cargo command, such as `build` or `clippy`, for the GPU. It emits the entry points of the
    /// package `kernel_package`.
    pub fn cargo(&self, subcommand: &str, kernel_package: &str) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        for (name, _) in env::vars_os() {
            if OUTER_VARIABLES
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                cargo.env_remove(name);
            }
        }
        let sysroot = format!("--sysroot={}", self.sysroot().display());
        let target_dir = self.cache.join("target");
        cargo
            .args([subcommand, "--target", TARGET])
            .env(
                "CARGO_ENCODED_RUSTFLAGS",
                [&FLAGS[..], &[INLINE_ALL, UNROLL, "-Zverbose-asm", &sysroot]]
                    .concat()
                    .join("\x1f"),
            )
            .env("CARGO_TARGET_DIR", &target_dir)
            .env("CARGO_BUILD_BUILD_DIR", &target_dir)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("WARPQ_KERNEL_CRATE", kernel_package);
        cargo
    }

    /// Keeps other builds out of the cache until the result is dropped.
    pub(crate) fn lock(&self) -> Result<fs::File, Error> {
        let path = self.cache.join("lock");
        let file = fs::create_dir_all(&self.cache).and_then(|()| fs::File::create(&path));
        file.and_then(|file| file.lock().map(|()| file))
            .map_err(at(path))
    }

    fn sysroot(&self) -> PathBuf {
        self.cache.join("sysroot")
    }

    fn build_sysroot(&self, libraries: &Path) -> Result<(), Error> {
        let sources = library_sources()?;
        // LLVM expands what `compiler_builtins` would supply, but rustc insists on the crate.
        let builtins = self.cache.join("compiler_builtins.rs");
        write_if_changed(
            &builtins,
            "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]\n",
        )?;
        for (name, root) in [
            ("core", sources.join("core/src/lib.rs")),
            ("compiler_builtins", builtins),
        ] {
            run(rustc()
                .args([
                    "--crate-name",
                    name,
                    "--crate-type=rlib",
                    "--edition=2024",
                    "--target",
                    TARGET,
                ])
                .args([
                    "-O",
                    "-Cembed-bitcode",
                    "--cap-lints=allow",
                    "-Zforce-unstable-if-unmarked",
                ])
                .args(FLAGS)
                .arg(format!("--remap-path-prefix={}=library", sources.display()))
                .arg("--sysroot")
                .arg(self.sysroot())
                .arg("--out-dir")
                .args([libraries, &root])
                .env("RUSTC_BOOTSTRAP", "1"))?;
        }
        Ok(())
    }
}

fn rustc() -> Command {
    Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
}

/// The `library` folder of `rust-src`: in the compiler's sysroot, or where `RUST_SRC_PATH` says.
fn library_sources() -> Result<PathBuf, Error> {
    let sysroot = run(rustc().arg("--print=sysroot"))?;
    let installed = Path::new(sysroot.trim()).join("lib/rustlib/src/rust/library");
    let sources = env::var_os("RUST_SRC_PATH").map_or(installed, PathBuf::from);
    sources
        .join("core/src/lib.rs")
        .exists()
        .then_some(sources)
        .ok_or(Error::NoRustSrc)
}

/// Runs a compiler, and returns its standard output.
pub(crate) fn run(command: &mut Command) -> Result<String, Error> {
    let output = command.output().map_err(at(command.get_program()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(Error::Compiler(
            String::from_utf8_lossy(&output.stderr).into_owned(),
        )),
    }
}
