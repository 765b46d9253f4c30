//! The memory of a run's audit and trace.

use super::Grid;
use super::budget::Budget;
use crate::run::FixedOptions;
use crate::timeline::TracedLaunch;
use crate::{AuditLog, Device, EventLog, Progress, Result, Trace};
use std::time::Duration;
use warpq_core::audit::{Instruments, Plain};
use warpq_core::trace::Event;

/// The ids that each of the audit's series has room for at first.
const FIRST_IDS: u64 = 1 << 16;
/// The room for each warp's events. A launch has so many ticks after eight seconds.
const EVENTS_PER_WARP: usize = 1024;
/// The room for a launch's passes.
const PASSES: usize = 1 << 16;

/// Each part is there only if the options ask for it.
pub struct Instrumentation {
    pub audit: Option<AuditLog>,
    trace: Option<(Trace, EventLog<Event>)>,
}

impl Instrumentation {
    /// Allocates for up to `grid`, and for so many `seeds`.
    pub fn new(device: &Device, grid: Grid, seeds: u32, options: &FixedOptions) -> Result<Self> {
        let events =
            EVENTS_PER_WARP * grid.warps().min(64 * device.info().processors) as usize + PASSES;
        let with_log = |trace: Trace| EventLog::new(device, events).map(|log| (trace, log));
        Ok(Self {
            audit: options
                .audit
                .then(|| AuditLog::with_room(device, seeds.into(), FIRST_IDS))
                .transpose()?,
            trace: options.trace.clone().map(with_log).transpose()?,
        })
    }

    /// The bytes that count against the memory limit.
    pub fn bytes(&self) -> usize {
        self.audit.as_ref().map_or(0, AuditLog::bytes)
    }

    /// Lends them to a launch, in either mode.
    pub fn lend(&mut self) -> Instruments<'_, Plain> {
        Instruments::new(
            self.audit.as_mut().map(AuditLog::ledger),
            self.trace.as_mut().map(|(_, log)| log.appender()),
        )
    }

    /// Gives every id a bit, those of so many `seeds` too. At the limit it fails.
    pub fn make_room(
        &mut self,
        device: &Device,
        seeds: u32,
        budget: Budget,
        progress: Progress,
    ) -> Result<()> {
        let Some(audit) = &mut self.audit else {
            return Ok(());
        };
        audit.set_expected(seeds.into())?;
        match audit.make_room(|| Ok(budget.allowance(device, 0)?.spare))? {
            true => Ok(()),
            false => budget.allowance(device, 0)?.require(false, progress),
        }
    }

    /// Moves the events of a launch on `grid` that took this `time` to the trace.
    pub fn collect(&mut self, grid: Grid, time: Duration) -> Result<()> {
        let Some((trace, log)) = &mut self.trace else {
            return Ok(());
        };
        let (events, dropped) = log.records()?;
        trace.add(&TracedLaunch {
            events,
            dropped,
            warps: grid.warps(),
            time,
        });
        log.clear()
    }
}
