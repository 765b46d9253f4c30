//! Every check that needs no GPU and is quick enough for each change.

use crate::shell::{cargo, executables, root, run as execute};
use crate::{chart, ptx, setup};
use anyhow::{Context, Result};
use std::process::Command;
use std::time::Instant;

/// The packages whose libraries are compiled for the GPU.
const KERNEL_PACKAGES: [&str; 4] = [
    "warpq-kernels",
    "warpq-tests",
    "warpq-benches",
    "warpq-capi-device",
];

/// The examples that also run on the CPU.
const CPU_EXAMPLES: [&str; 5] = [
    "example-pagerank",
    "example-sum",
    "example-knapsack",
    "example-own-kernel",
    "example-service",
];

/// Runs one step, and says how long it took.
pub fn step(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    println!("== {name}");
    let started = Instant::now();
    work()?;
    println!("== {name}: passed in {:.0?}", started.elapsed());
    Ok(())
}

pub fn run() -> Result<()> {
    setup::ensure_linters()?;
    let ptxas = setup::ptxas()?;
    step("rustfmt", || execute(&mut cargo("fmt --all --check")))?;
    step("the committed PTX is fresh", ptx::check_fresh)?;
    step("the chart is fresh", chart::check_fresh)?;
    step("it assembles for sm_75 and sm_90", || {
        ptx::check_assembles(&ptxas)
    })?;
    step("clippy, for the host", || {
        execute(&mut cargo(
            "clippy --locked --workspace --all-targets -- -D warnings",
        ))
    })?;
    step("clippy, for the GPU", || {
        KERNEL_PACKAGES.iter().try_for_each(|package| {
            let mut clippy = ptx::toolchain()?.cargo("clippy", package);
            execute(clippy.current_dir(root()).args([
                "--lib",
                "--package",
                package,
                "--",
                "-D",
                "warnings",
            ]))
        })
    })?;
    // The model platform is a feature, and the rest is tested as it ships: without it.
    step("tests and doctests", || {
        execute(&mut cargo("test --workspace --exclude warpq-model-tests"))
    })?;
    if std::env::var_os("WARPQ_GRAPHS").is_some() {
        step("public graph files", || {
            execute(&mut cargo(
                "test --workspace --exclude warpq-model-tests --tests -- --ignored --skip gpu::",
            ))
        })?;
    }
    step("examples", || {
        let built = executables(&mut cargo(
            "build --workspace --exclude warpq-model-tests --all-targets",
        ))?;
        CPU_EXAMPLES.iter().try_for_each(|example| {
            let program = built
                .iter()
                .find(|(_, path)| path.file_stem().is_some_and(|name| name == *example));
            execute(&mut Command::new(&program.context(*example)?.1))
        })
    })?;
    step("rustdoc", || {
        execute(
            cargo("doc --no-deps --lib --workspace --exclude warpq-model-tests")
                .env("RUSTDOCFLAGS", "-D warnings"),
        )
    })?;
    step("loom and shuttle", || {
        execute(&mut cargo("test --package warpq-model-tests"))
    })
}
