//! The committed PTX of the built-in kernels.

use crate::shell::{root, run};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use warpq_build::{Compiled, Package, Toolchain};

/// The toolchain that build scripts in this workspace use too.
pub fn toolchain() -> Result<Toolchain> {
    Ok(Toolchain::new(&root().join("target/warpq"))?)
}

fn folder() -> PathBuf {
    root().join("kernels/ptx")
}

/// Compiles the package `name`, which lies in `folder` of the workspace.
pub fn compile(name: &str, folder: &str) -> Result<Compiled> {
    let package = Package {
        name: name.into(),
        folder: root().join(folder),
        features: Vec::new(),
        workspace: root().into(),
    };
    Ok(package.compile(&toolchain()?)?)
}

pub fn regenerate() -> Result<()> {
    Ok(compile("warpq-kernels", "kernels")?.write(&folder())?)
}

pub fn check_fresh() -> Result<()> {
    let stale = compile("warpq-kernels", "kernels")?.stale_files(&folder());
    ensure!(
        stale.is_empty(),
        "run `cargo xtask ptx` with the pinned compiler; these are stale: {stale:#?}"
    );
    Ok(())
}

/// Assembles every committed module for the oldest card that `ptxas` knows and for an H100.
pub fn check_assembles(ptxas: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    for file in folder().read_dir()? {
        let file = file?.path();
        for card in ["sm_75", "sm_90"] {
            run(Command::new(ptxas)
                .args(["-arch", card, "-o"])
                .arg(scratch.path().join("out"))
                .arg(&file))?;
        }
    }
    Ok(())
}
