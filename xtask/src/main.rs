//! The maintainers' commands: `cargo xtask --help`.

mod chart;
mod mutants;
mod pack;
mod ptx;
mod release;
mod setup;
mod shell;
mod test;

use anyhow::Result;
use clap::Parser;
use std::path::PathBuf;

/// The maintainers' commands.
#[derive(Parser)]
enum Command {
    /// Installs what the tests need, then runs the linters and every test that needs no GPU.
    Test,
    /// Regenerates the committed PTX.
    Ptx,
    /// Regenerates the C headers.
    Headers,
    /// Redraws the README's chart from the saved results.
    Chart,
    /// Weakens each ordering, fence and barrier in turn, and names the loom test that then fails.
    Mutants,
    /// Runs the slow checks on the last commit: packaging, installing, other toolchains and the mutants.
    ReleaseCheck {
        /// Runs only the checks whose names contain this.
        #[arg(default_value = "")]
        only: String,
    },
    /// Packs the tests, benchmarks and program for a GPU host that has no Rust.
    Pack {
        /// The folder to fill. Copy it to the host, and run `./run` in it.
        #[arg(default_value = "target/gpu-pack")]
        folder: PathBuf,
    },
}

fn main() -> Result<()> {
    let command = Command::parse();
    setup::ensure_rust_src()?;
    match command {
        Command::Test => test::run(),
        Command::Ptx => ptx::regenerate(),
        Command::Headers => shell::run(
            shell::cargo("test --quiet --package warpq-capi --test interface headers")
                .env("WARPQ_REGENERATE", "1"),
        ),
        Command::Chart => chart::regenerate(),
        Command::Mutants => mutants::run(),
        Command::ReleaseCheck { only } => release::run(&only),
        Command::Pack { folder } => pack::run(&folder),
    }
}
