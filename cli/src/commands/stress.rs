//! `warpq stress`.

use crate::Failure;
use crate::arguments::{Common, Limits, count};
use crate::output::Record;
use crate::session::Session;
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use std::time::Duration;
use warpq_workloads::stress::{Fault, Outcome, Stress, Subject};

#[derive(Args)]
#[command(mut_arg("capacity", |capacity| capacity.help("A raw queue's size, or the scheduler's starting size, in items")))]
pub struct Arguments {
    /// What to stress [default: locked, fifo, sharded and scheduler]
    #[arg(long)]
    queue: Option<Queue>,
    /// The items to move [default: 1e8 on a GPU and 1e6 for locked; 1e6 on the CPU]
    #[arg(long, value_name = "N", value_parser = count::<u64>)]
    items: Option<u64>,
    /// Plant a fault in one item, to see the audit find it
    #[arg(long)]
    inject: Option<Inject>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, ValueEnum)]
enum Queue {
    Locked,
    Fifo,
    TryFifo,
    Sharded,
    Scheduler,
}

#[derive(Clone, Copy, ValueEnum)]
enum Inject {
    Drop,
    Duplicate,
    Corrupt,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Limits {
        trace,
        slice_ms,
        memory_limit,
        ..
    } = &arguments.limits;
    ensure!(
        matches!(arguments.queue, None | Some(Queue::Scheduler))
            || trace.is_none() && slice_ms.is_none() && memory_limit.is_none(),
        "--trace, --slice-ms and --memory-limit are for the scheduler, and not for a raw queue"
    );
    let session = Session::start(&arguments.common, &arguments.limits)?;
    let usual = vec![Queue::Locked, Queue::Fifo, Queue::Sharded, Queue::Scheduler];
    let (mut rows, mut failures, mut total) = (Vec::new(), Vec::new(), Duration::ZERO);
    for queue in arguments.queue.map_or(usual, |queue| vec![queue]) {
        let name = queue
            .to_possible_value()
            .context("every queue has a name")?;
        let name = name.get_name();
        let outcome = stress(&session, &arguments, queue).context(name.to_owned())?;
        if !outcome.audit.is_clean() {
            failures.push(format!("\n  {name}: {}", outcome.audit));
        }
        total += outcome.time;
        rows.push(row(name, outcome));
    }
    session.print(Record::new().with_ms("run_ms", total).with("runs", rows))?;
    ensure!(
        failures.is_empty(),
        Failure(format!("the audit failed{}", failures.concat()))
    );
    Ok(())
}

/// The first of the repeated runs that failed its audit, or else the one with the median time.
fn stress(session: &Session, arguments: &Arguments, queue: Queue) -> Result<Outcome> {
    let subject = match queue {
        Queue::Locked => Subject::Locked,
        Queue::Fifo => Subject::Fifo,
        Queue::TryFifo => Subject::TryFifo,
        Queue::Sharded => Subject::Sharded,
        Queue::Scheduler => Subject::Scheduler,
    };
    let is_fast = session.device.info().gpu.is_some() && subject != Subject::Locked;
    let stress = Stress {
        items: arguments
            .items
            .unwrap_or(if is_fast { 100_000_000 } else { 1_000_000 }),
        fault: arguments.inject.map(|inject| match inject {
            Inject::Drop => Fault::Drop,
            Inject::Duplicate => Fault::Duplicate,
            Inject::Corrupt => Fault::Corrupt,
        }),
        options: session.options.clone(),
    };
    let mut outcomes = session.repeat(1, || Ok(stress.run(&session.device, subject)?))?;
    outcomes.sort_by_key(|outcome| outcome.time);
    let failed = outcomes
        .iter()
        .position(|outcome| !outcome.audit.is_clean());
    Ok(outcomes.swap_remove(failed.unwrap_or(outcomes.len() / 2)))
}

fn row(name: &str, Outcome { audit, time, grid }: Outcome) -> Record {
    Record::new()
        .with("queue", name)
        .and(Record::from(&audit))
        .with("blocks", grid.blocks)
        .with_ms("run_ms", time)
        .with(
            "items_per_s",
            audit.consumed as f64 / time.as_secs_f64().max(f64::MIN_POSITIVE),
        )
        .with("lost_ids", audit.lost.ids)
        .with("duplicated_ids", audit.duplicated.ids)
        .with("corrupted_ids", audit.corrupted.ids)
}
