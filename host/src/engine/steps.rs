//! The steps of one launch of a job: preparing, launching, collecting what is left, and finishing.

use super::resources::{LaunchPart, Resources};
use super::storage::Demand;
use super::{DEFAULT_SLICE, End, Engine, Phase, max_grid};
use crate::cancel::Deadline;
use crate::memory::Region;
use crate::{Error, Progress, Result, ResumeOptions};
use std::borrow::Cow;
use std::time::Duration;
use warpq_core::platform::Flags;

impl Engine<'_> {
    /// Starts to count the results of the job at `index`.
    pub(super) fn begin(&mut self, index: usize) {
        self.is_pending &= index + 1 < self.jobs.len();
        self.progress = Progress {
            stack: self.progress.stack,
            ..self.jobs[index].progress_at_start()
        };
        self.output.copy_from_slice(&self.empty_output);
        (self.phase, self.audit, self.is_loaded) = (Phase::Active(index), None, false);
    }

    /// Makes a job that has begun but has had no launch pending again. Nothing halts the state for it, so a graph
    /// may still run, and its results must not pass for this job's.
    pub(super) fn undo_begin(&mut self) {
        if matches!(self.phase, Phase::Active(_)) && self.progress.launches == 0 {
            (self.phase, self.is_pending) = (Phase::Idle, true);
        }
    }

    /// Launches the job at `index` once, and waits. Many seeds may use up the time before that.
    pub(super) fn run_slice(
        &mut self,
        index: usize,
        options: &ResumeOptions,
        deadline: &Deadline,
    ) -> Result<Flags> {
        let device = self.device.clone();
        let _turn = device
            .turn_within(deadline)
            .map_err(|reason| self.stopped(reason))?;
        // Loading the task and allocating stacks are not part of its time.
        self.reserve_stacks(options)?;
        deadline.check().map_err(|reason| self.stopped(reason))?;
        let slice = (options.slice.or(self.watchdog_slice()))
            .or(options.progress.as_ref().map(|_| DEFAULT_SLICE));
        let (end, time) = device.timed(|| {
            let is_resumed = self.progress.launches > 0;
            if !is_resumed && !self.prepare_start(index, true, options, deadline)? {
                return Ok(None);
            }
            self.make_room(index, options)?;
            let resources = self.resources.as_mut().expect("a started job has them");
            let part = LaunchPart {
                can_grow: true,
                is_resumed,
                outcome: self.jobs[index].outcome.unwrap_or(self.outcome),
                stack: options.stack,
            };
            let request = resources.request(&self.task, &mut self.jobs[index], part);
            // SAFETY: promised to `set_job`.
            let end = unsafe {
                resources
                    .launcher
                    .run(request, deadline, Some(slice.unwrap_or(Duration::MAX)))
            };
            self.collect(end.map(Some))
        })?;
        self.progress.time += time;
        self.after_launch(end, time)
    }

    pub(super) fn wait_for_launches(&mut self, deadline: &Deadline) -> Result<Flags> {
        let launcher = &mut self.resources.as_mut().expect("a launch has them").launcher;
        let end = launcher.wait_within(deadline);
        let end = self.collect(end)?;
        self.after_launch(end, Duration::ZERO)
    }

    /// Allocates and uploads for the first launch of the job at `index`. Says whether that ended by the `deadline`.
    pub(super) fn prepare_start(
        &mut self,
        index: usize,
        can_grow: bool,
        options: &ResumeOptions,
        deadline: &Deadline,
    ) -> Result<bool> {
        let size = |hint: Option<u64>| hint.unwrap_or(u64::MAX);
        let is_too_small = |resources: &mut Resources| {
            size(self.jobs[index].size_hint) / 2 > size(resources.size_hint)
                && !resources.launcher.may_be_in_flight()
        };
        self.resources.take_if(is_too_small);
        let (budget, job) = (self.budget(options), &mut self.jobs[index]);
        job.upload_seeds(&self.device, &self.host_seeds, budget, deadline)?;
        if job.has_seeds_to_upload() {
            return Ok(false);
        }
        self.host_seeds = Cow::default();
        let (budget, job) = (self.budget(options), &self.jobs[index]);
        let resources = match &mut self.resources {
            Some(resources) => resources,
            None => {
                let (device, task, options) = (&self.device, &self.task, &self.options);
                let max_grid = max_grid(device, task, options.blocks)?;
                self.resources.insert(Resources::new(Demand {
                    device,
                    task,
                    options,
                    job,
                    max_grid,
                    can_grow,
                    budget,
                })?)
            }
        };
        resources.clear()?;
        resources.storage.start(job);
        Ok(true)
    }

    pub(super) fn make_room(&mut self, index: usize, options: &ResumeOptions) -> Result<()> {
        let (budget, resources) = (
            self.budget(options),
            self.resources.as_mut().expect("a started job has them"),
        );
        resources.make_room(&self.jobs[index], budget, &mut self.progress)
    }

    /// Takes in the results of a wait, and finds what is left.
    fn collect(&mut self, end: Result<Option<End>>) -> Result<Option<End>> {
        if let (Ok(Some(end)), Phase::Idle) = (&end, self.phase) {
            // The launch was not waited for when it was enqueued.
            let index = self
                .jobs
                .iter()
                .position(|job| job.serial == end.serial)
                .expect("a job in flight is kept");
            self.begin(index);
            self.resources
                .iter_mut()
                .for_each(|resources| resources.storage.start(&self.jobs[index]));
        }
        let resources = self.resources.as_mut().expect("a launch has them");
        let (Phase::Active(index), Ok(Some(end))) = (self.phase, &end) else {
            if resources.launcher.has_failed() {
                self.phase = Phase::Failed;
            }
            return end;
        };
        self.phase = Phase::Failed;
        resources.collect(*end, &mut self.progress, &mut self.output)?;
        self.progress.memory = resources.bytes() + self.jobs[index].bytes();
        if !end.flags.has(Flags::FINISHED) {
            // SAFETY: promised to `set_job`, and this thread has the turn.
            unsafe { self.jobs[index].borrows.repair_queues(&self.device) }?;
        }
        self.phase = Phase::Active(index);
        Ok(Some(*end))
    }

    /// Takes the trace of a launch that took this `time`, and finishes its job if no work is left.
    fn after_launch(&mut self, end: Option<End>, time: Duration) -> Result<Flags> {
        let (Some(End { flags, .. }), Phase::Active(index), Some(resources)) =
            (end, self.phase, &mut self.resources)
        else {
            return Ok(Flags::default());
        };
        resources
            .instrumentation
            .collect(resources.storage.grid(), time)?;
        if resources.storage.has_work() {
            return Ok(flags);
        }
        let outcome = self.jobs[index].outcome.unwrap_or(self.outcome);
        if !flags.has(Flags::FINISHED) && !outcome.is_empty() {
            // The launch stopped just as it ran out of work.
            // SAFETY: the outcome is borrowed, and starts with its status.
            unsafe { Region::new(&self.device, outcome.device_address().cast(), 4) }
                .write(0, &[1_u32])?;
        }
        self.audit = resources.audit(self.jobs[index].seeds.count)?;
        if resources.launcher.is_captured() {
            resources.clear()?;
        }
        self.phase = Phase::Idle;
        let runs = std::mem::take(&mut resources.launcher.skipped);
        // A later job has only been skipped, so it has yet to run.
        self.is_pending |= runs > 0 && index + 1 < self.jobs.len();
        self.check_audit()?;
        if runs > 0 {
            Err(Error::Skipped { runs })
        } else {
            Ok(flags)
        }
    }

    /// Loads the task, and allocates its stacks if they are within the memory limit.
    pub(super) fn reserve_stacks(&mut self, options: &ResumeOptions) -> Result<()> {
        let Some(gpu) = self.device.backend().gpu() else {
            return Ok(());
        };
        let thread_bytes = gpu.function(&self.task.kernel)?.stack_bytes(options.stack);
        self.progress.stack = gpu.memory.stacks.memory_for(thread_bytes)?;
        if self.progress.stack > 0 {
            let allowance = self.budget(options).allowance(
                &self.device,
                self.resources.as_ref().map_or(0, Resources::bytes),
            )?;
            allowance.require(allowance.spare > 0, self.progress)?;
        }
        gpu.memory.prepare_launch(thread_bytes).map(drop)
    }
}
