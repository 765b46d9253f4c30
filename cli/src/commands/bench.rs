//! `warpq bench`.

use crate::arguments::{Common, Limits};
use crate::output::{Record, note};
use crate::session::Session;
use anyhow::{Context, Result};
use clap::Args;
use clap::builder::PossibleValuesParser;
use std::time::Duration;
use warpq_workloads::bench::{CASES, Case, SLOW_CASES};

const SAMPLES: u32 = 7;

#[derive(Args)]
pub struct Arguments {
    /// The cases to time [default: all but the slow ones]
    #[arg(value_parser = PossibleValuesParser::new(CASES.iter().chain(SLOW_CASES).map(|case| case.name)))]
    cases: Vec<String>,
    /// Time the slow baselines and the CPU back end too
    #[arg(long, conflicts_with = "cases")]
    all: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let session = Session::start(&arguments.common, &Limits::default())?;
    if session.device.info().gpu.is_none() {
        note("note: on the CPU the cases are smaller than their names say");
    }
    let is_chosen = |case: &&Case| {
        arguments.cases.is_empty() || arguments.cases.iter().any(|name| name == case.name)
    };
    let (mut rows, mut total) = (Vec::new(), Duration::ZERO);
    let slow = if arguments.all || !arguments.cases.is_empty() {
        SLOW_CASES
    } else {
        &[]
    };
    for case in CASES.iter().chain(slow).filter(is_chosen) {
        let (row, time) = measure(&session, case).context(case.name)?;
        rows.push(row);
        total += time;
    }
    session.print(Record::new().with_ms("run_ms", total).with("results", rows))
}

/// A case's row, and its median time.
fn measure(session: &Session, case: &Case) -> Result<(Record, Duration)> {
    let mut sample = (case.set_up)(&session.device)?;
    let _warm_up = sample()?;
    let mut samples = session.repeat(SAMPLES, || Ok(sample()?))?;
    samples.sort_by(|a, b| case.unit.of(*a).total_cmp(&case.unit.of(*b)));
    let [least, median, most] =
        [0, samples.len() / 2, samples.len() - 1].map(|index| samples[index]);
    let row = Record::new()
        .with("name", case.name)
        .with("value", case.unit.of(median))
        .with("unit", case.unit.symbol())
        .with("min", case.unit.of(least))
        .with("max", case.unit.of(most));
    Ok((row, median.time))
}
