//! A run's device memory, and one launch on it.

use super::budget::Budget;
use super::instrumentation::Instrumentation;
use super::job::Job;
use super::storage::{self, Demand, Storage};
use super::{End, LaunchRequest, Launcher, TaskDescription};
use crate::memory::Block;
use crate::{AuditReport, Progress, Result};
use warpq_core::Atomics;
use warpq_core::protocol::{Counts, Results, RunArguments, Summary};

/// Where the scheduler's part of a launch's state starts.
const SCHEDULER_STATE: usize = size_of::<Counts>();

/// It is allocated once, and serves every job of its run.
pub struct Resources {
    /// Dropped first, which waits for any launch.
    pub launcher: Launcher,
    pub storage: Box<dyn Storage>,
    /// The storage whose memory a CUDA Graph has. Every job starts on it, and leaves it only to grow.
    captured_storage: Option<Box<dyn Storage>>,
    pub instrumentation: Instrumentation,
    /// Room for each warp's output.
    outputs: Block,
    /// The size hint that it was allocated for.
    pub size_hint: Option<u64>,
    /// Whether a launch may have marked the ledger since it was cleared.
    is_ledger_used: bool,
}

impl Resources {
    pub fn new(mut demand: Demand<'_>) -> Result<Self> {
        let Demand {
            device,
            task,
            options,
            job,
            max_grid,
            ..
        } = demand;
        let instrumentation = Instrumentation::new(device, max_grid, job.seeds.count, options)?;
        let outputs = Block::new(device, max_grid.warps() as usize, task.output_bytes)?;
        demand.budget.taken += instrumentation.bytes() + outputs.bytes();
        let storage = storage::allocate(demand)?;
        Ok(Self {
            launcher: Launcher::new(
                device,
                SCHEDULER_STATE + storage.state_bytes(),
                size_of::<Summary>() + task.output_bytes,
            )?,
            storage,
            captured_storage: None,
            instrumentation,
            outputs,
            size_hint: job.size_hint,
            is_ledger_used: false,
        })
    }

    /// The bytes that count against the memory limit.
    pub fn bytes(&self) -> usize {
        self.storage.bytes() + self.instrumentation.bytes() + self.outputs.bytes()
    }

    /// Notes that a CUDA Graph is to have the addresses of this memory.
    pub fn pin(&mut self) -> Result<()> {
        self.captured_storage
            .get_or_insert_with(|| self.storage.share());
        self.instrumentation
            .audit
            .iter_mut()
            .try_for_each(|audit| audit.pin())
    }

    /// Makes the device's memory as the first launch of a job expects it. No launch has work left in it.
    pub fn clear(&mut self) -> Result<()> {
        if let Some(captured) = &self.captured_storage {
            self.storage = captured.share();
        }
        if self.is_ledger_used || self.launcher.is_captured() {
            self.instrumentation
                .audit
                .iter_mut()
                .try_for_each(|audit| audit.clear())?;
            self.is_ledger_used = false;
        }
        self.launcher.reset()
    }

    /// Grows what the next launch of `job` needs. At the limit it fails and keeps every item.
    pub fn make_room(&mut self, job: &Job, budget: Budget, progress: &mut Progress) -> Result<()> {
        let besides = |bytes: usize| Budget {
            taken: budget.taken + bytes,
            ..budget
        };
        let (device, bytes) = (self.outputs.device(), self.bytes());
        self.instrumentation
            .make_room(device, job.seeds.count, besides(bytes), *progress)?;
        self.storage.make_room(
            besides(self.instrumentation.bytes() + self.outputs.bytes()),
            progress,
        )
    }

    /// Fills in the arguments of the next launch of `job`, and describes it.
    pub fn request<'a>(
        &mut self,
        task: &'a TaskDescription,
        job: &mut Job,
        part: LaunchPart<'_>,
    ) -> LaunchRequest<'a> {
        self.is_ledger_used = true;
        let arguments = RunArguments {
            workspace: self
                .storage
                .workspace(self.launcher.state(SCHEDULER_STATE), part.can_grow),
            seeds: job.seeds,
            results: Results {
                counts: self.launcher.state(0).address(),
                outputs: self.outputs.address(0),
                summary: self.launcher.page().results().cast(),
                outcome: part.outcome,
                is_resumed: part.is_resumed,
            },
            instruments: self.instrumentation.lend(),
        };
        let bytes = &mut job.arguments[..size_of_val(&arguments)];
        // SAFETY: those bytes have its size.
        unsafe {
            bytes
                .as_mut_ptr()
                .cast::<RunArguments<'_, _>>()
                .write_unaligned(arguments)
        };
        LaunchRequest {
            serial: job.serial,
            ..LaunchRequest::new(
                &task.kernel,
                job.arguments.as_ptr().cast(),
                self.storage.grid(),
                part.stack,
            )
        }
    }

    /// Adds what a launch that has ended did to the `progress`, and copies the run's `output` so far.
    pub fn collect(
        &mut self,
        End { flags, .. }: End,
        progress: &mut Progress,
        output: &mut [u8],
    ) -> Result<()> {
        let results = self.launcher.page().results();
        // SAFETY: the launch has written both, and none is running.
        let summary: Summary = unsafe {
            results
                .add(size_of::<Summary>())
                .copy_to(output.as_mut_ptr(), output.len());
            results.cast::<Summary>().read()
        };
        (progress.items, progress.launches) =
            (progress.items + summary.items, progress.launches + 1);
        self.storage.collect(
            self.launcher.state(SCHEDULER_STATE),
            flags,
            summary,
            progress,
        )
    }

    /// The audit of a job of so many `seeds` that has finished, if it has one.
    pub fn audit(&mut self, seeds: u32) -> Result<Option<AuditReport>> {
        let audit = self.instrumentation.audit.as_mut();
        audit
            .map(|audit| {
                audit
                    .set_expected(seeds.into())
                    .and_then(|()| audit.report())
            })
            .transpose()
    }
}

/// What the engine decides of one launch.
#[derive(Clone, Copy)]
pub struct LaunchPart<'a> {
    /// Whether the host waits for it, and so can grow the run at once.
    pub can_grow: bool,
    /// Whether earlier launches have run part of its job.
    pub is_resumed: bool,
    pub outcome: Atomics<'a, u32>,
    pub stack: Option<usize>,
}
