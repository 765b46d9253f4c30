//! `warpq queens`.

use crate::arguments::{Common, Limits};
use crate::output::Record;
use crate::session::Session;
use anyhow::Result;
use clap::Args;
use warpq_workloads::queens;

#[derive(Args)]
pub struct Arguments {
    /// The board's size, from 1 to 27
    n: u32,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let session = Session::start(&arguments.common, &arguments.limits)?;
    let (solutions, count) = session.median_run(|| {
        let count = queens::count(&session.device, arguments.n, &session.options)?;
        Ok((count.solutions, count.totals.time, count))
    })?;
    session.print(
        Record::new()
            .with("solutions", solutions)
            .with_run(count.totals, count.audit.as_ref()),
    )
}
