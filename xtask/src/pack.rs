//! Packing binaries for a GPU host that has no Rust.

use crate::shell::{cargo, executables, run as execute};
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;
use std::process::Command;

/// Builds of the program, the tests that have a GPU half, and the criterion benchmarks.
const BUILDS: [&str; 2] = [
    "test --release --no-run --package warpq-cli --package warpq-tests --test cli --test suite",
    "bench --no-run --package warpq-benches",
];

pub fn run(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    for build in BUILDS {
        for (name, path) in executables(&mut cargo(build))? {
            execute(
                Command::new("strip")
                    .arg("-o")
                    .arg(folder.join(name))
                    .arg(path),
            )?;
        }
    }
    fs::copy(
        crate::shell::root().join("xtask/run.sh"),
        folder.join("run"),
    )?;
    println!(
        "Copy {} to the GPU host, and run ./run in it.",
        folder.display()
    );
    Ok(())
}
