//! `warpq litmus`.

use crate::Failure;
use crate::arguments::{Common, Limits};
use crate::output::{Record, note};
use crate::session::Session;
use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use warpq::LaunchOptions;
use warpq_workloads::litmus::{self, Finding, Promise};

#[derive(Args)]
pub struct Arguments {
    /// How often each lane tries each experiment
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=100_000))]
    rounds: u32,
    /// Leave out the forms that race on purpose
    #[arg(long)]
    no_weakened: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let session = Session::start(&arguments.common, &Limits::default())?;
    if session.device.info().gpu.is_none() {
        note("note: the weakened forms run only on a GPU");
    }
    let options = LaunchOptions {
        cancel: session.options.cancel.clone(),
        ..LaunchOptions::default()
    };
    let runs = session.repeat(1, || {
        Ok(litmus::run(
            &session.device,
            arguments.rounds,
            !arguments.no_weakened,
            &options,
        )?)
    })?;
    let findings: Vec<_> = (0..runs[0].len())
        .map(|form| total(runs.iter().map(|run| &run[form])))
        .collect();
    let time = findings
        .iter()
        .map(|finding| finding.time)
        .sum::<std::time::Duration>()
        / runs.len() as u32;
    session.print(
        Record::new()
            .with_ms("run_ms", time)
            .with("tests", findings.iter().map(row).collect::<Vec<_>>()),
    )?;
    let failed: Vec<_> = findings
        .iter()
        .filter(|finding| finding.is_failure())
        .map(|finding| finding.name)
        .collect();
    ensure!(
        failed.is_empty(),
        Failure(format!(
            "these must hold, and did not: {}",
            failed.join(", ")
        ))
    );
    Ok(())
}

/// One form's findings over all repetitions.
fn total<'a>(findings: impl Iterator<Item = &'a Finding>) -> Finding {
    let add = |a: Finding, b: Finding| Finding {
        trials: a.trials + b.trials,
        violations: a.violations + b.violations,
        time: a.time + b.time,
        ..a
    };
    findings
        .cloned()
        .reduce(add)
        .expect("there is at least one run")
}

fn row(finding: &Finding) -> Record {
    Record::new()
        .with("name", finding.name)
        .with("trials", finding.trials)
        .with("violations", finding.violations)
        .with("guaranteed", finding.promise == Promise::Guaranteed)
        .with("must_hold", finding.promise != Promise::None)
        .with(
            "ns_per_trial",
            finding.time.as_nanos() as f64 / finding.trials.max(1) as f64,
        )
}
