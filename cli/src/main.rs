//! The `warpq` program: arguments and printing.

mod arguments;
mod commands;
mod graph_input;
mod interrupt;
mod output;
mod session;

use clap::Parser;
use commands::Command;
use std::process::ExitCode;
use warpq::{Error, StopReason};
use warpq_workloads::bench::BenchError;

/// Persistent-kernel work queues for CUDA.
#[derive(Parser)]
#[command(name = "warpq", version, after_help = EXIT_STATUS)]
struct Program {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str =
    "Exit status: 0 success, 1 a failed audit or verification, 2 any other error, 130 interrupted.";

/// A run ended, and its answer was wrong.
#[derive(Debug)]
struct Failure(String);

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

fn main() -> ExitCode {
    let Err(error) = Program::parse().command.run() else {
        return ExitCode::SUCCESS;
    };
    output::note(format_args!("error: {error:#}"));
    let run_error = match error.downcast_ref() {
        Some(BenchError::WrongAnswer) => return 1.into(),
        Some(BenchError::Run(error)) => Some(error),
        Some(_) => None,
        None => error.downcast_ref(),
    };
    match run_error {
        Some(Error::Stopped {
            reason: StopReason::Cancelled,
            ..
        }) => interrupt::INTERRUPTED.into(),
        Some(Error::Audit(_)) => 1.into(),
        _ if error.is::<Failure>() => 1.into(),
        _ => 2.into(),
    }
}
