//! The memory of a run that is audited, traced or both.

use super::Options;
use crate::timeline::TracedLaunch;
use crate::{AuditLog, Device, EventLog, Grid, Result, Trace};
use std::time::Duration;
use warpq_core::trace::{Event, Tracer};

/// The ids that each of the audit's series has room for at first.
const FIRST_IDS: u64 = 1 << 16;
/// The room for each warp's events. A launch has so many ticks after eight seconds.
const EVENTS_PER_WARP: usize = 1024;
/// The room for a launch's passes.
const PASSES: usize = 1 << 16;

pub struct Records {
    /// Off unless the run is audited.
    pub audit: AuditLog,
    /// Without room unless the run is traced.
    events: EventLog<Event>,
    trace: Option<Trace>,
    warps: u32,
}

impl Records {
    /// What `options` ask for, if anything, where so many seeds have their ids already.
    pub fn new(device: &Device, grid: Grid, seeds: u64, options: &Options) -> Result<Option<Self>> {
        if !options.is_instrumented() {
            return Ok(None);
        }
        let resident_warps = grid.warps().min(64 * device.info().processors) as usize;
        let room = options
            .trace
            .as_ref()
            .map_or(0, |_| EVENTS_PER_WARP * resident_warps + PASSES);
        Ok(Some(Self {
            events: EventLog::new(device, room)?,
            audit: match options.audit {
                true => AuditLog::with_room(device, seeds, FIRST_IDS)?,
                false => AuditLog::off(device)?,
            },
            trace: options.trace.clone(),
            warps: grid.warps(),
        }))
    }

    /// The bytes that count against the memory limit.
    pub fn bytes(&self) -> usize {
        self.audit.bytes()
    }

    /// Lends them to a launch.
    pub fn lend(&mut self) -> warpq_core::audit::Instruments<'_> {
        warpq_core::audit::Instruments {
            ledger: self.audit.ledger(),
            tracer: Tracer {
                log: self.events.appender(),
            },
        }
    }

    /// Moves the events of a launch that took this `time` to the trace.
    pub fn collect(&mut self, time: Duration) -> Result<()> {
        let Some(trace) = &self.trace else {
            return Ok(());
        };
        let (events, dropped) = self.events.records()?;
        trace.add(&TracedLaunch {
            events,
            dropped,
            warps: self.warps,
            time,
        });
        self.events.clear()
    }
}
