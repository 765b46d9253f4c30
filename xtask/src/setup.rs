//! Installing what the checks need: from rustup where it can, and else from conda-forge.

use crate::shell::{root, run, works};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use warpq_build::Toolchain;

/// Makes Rust's library sources available to this process and its children.
pub fn ensure_rust_src() -> Result<()> {
    let from_conda = tools("rust-src").join("lib/rustlib/src/rust/library");
    if Toolchain::has_rust_src() || !from_conda.exists() && rustup_adds("rust-src") {
        return Ok(());
    }
    conda_environment(
        "rust-src",
        &[
            "--no-deps",
            concat!("rust-src=", env!("CARGO_PKG_RUST_VERSION"), ".0"),
        ],
    )?;
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var("RUST_SRC_PATH", from_conda) };
    Ok(())
}

/// Makes sure that rustfmt and clippy are installed.
pub fn ensure_linters() -> Result<()> {
    for (component, program) in [("rustfmt", "rustfmt"), ("clippy", "cargo-clippy")] {
        anyhow::ensure!(
            works(program) || rustup_adds(component),
            "install Rust's {component} component"
        );
    }
    Ok(())
}

/// NVIDIA's assembler.
pub fn ptxas() -> Result<PathBuf> {
    if works("ptxas") {
        return Ok("ptxas".into());
    }
    Ok(conda_environment("ptxas", &["cuda-nvcc-tools", "cuda-version=13.0"])?.join("bin/ptxas"))
}

/// Tries rustup, which hangs for long where it cannot reach its server.
fn rustup_adds(component: &str) -> bool {
    let Ok(mut rustup) = Command::new("rustup")
        .args(["component", "add", component])
        .current_dir(root())
        .spawn()
    else {
        return false;
    };
    let deadline = Instant::now() + Duration::from_secs(90);
    while Instant::now() < deadline && matches!(rustup.try_wait(), Ok(None)) {
        std::thread::sleep(Duration::from_millis(100));
    }
    let _ = rustup.kill();
    rustup.wait().is_ok_and(|status| status.success())
}

fn tools(name: &str) -> PathBuf {
    root().join("target/tools").join(name)
}

/// The folder of an environment with these conda-forge packages, which is made once.
pub fn conda_environment(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let (folder, done) = (tools(name), tools(name).join(".complete"));
    if !done.exists() {
        let conda = ["micromamba", "mamba", "conda"]
            .into_iter()
            .find(|conda| works(conda));
        let conda = conda.with_context(|| {
            format!("{name} is missing: install it, or micromamba to fetch it from conda-forge")
        })?;
        run(Command::new(conda)
            .args([
                "create",
                "--quiet",
                "--yes",
                "--override-channels",
                "-c",
                "conda-forge",
                "-p",
            ])
            .arg(&folder)
            .args(packages))?;
        std::fs::write(done, "")?;
    }
    Ok(folder)
}
