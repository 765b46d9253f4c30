//! Running a task: launching the scheduler again and again until no item is left.
//!
//! Suspend and resume is the one mechanism behind growth, time slices, deadlines, cancellation and
//! taking turns.

mod background;
mod job;
mod options;
mod records;
mod rounds;
mod tasks;

pub use background::Background;
pub use job::Job;
pub use options::{Options, Progress, Report};
pub use rounds::InRounds;

use crate::cancel::Patience;
use crate::launch_state::LaunchState;
use crate::{AuditReport, Device, Error, Grid, Result, StopReason};
use job::{Slice, Storage};
use records::Records;
use std::time::Duration;
use warpq_core::Output;
use warpq_core::platform::Flags;

const DEFAULT_SLICE: Duration = Duration::from_millis(100);

impl Device {
    /// Runs `task` on `seeds` and on all that they spawn, and waits for the end.
    pub fn run<T: Job>(&self, task: T, seeds: &[T::Item]) -> Result<Report<T::Output>> {
        self.run_with(task, seeds, &Options::default())
    }

    /// As [`Device::run`], with options. To go on after an early stop, use [`Device::prepare`].
    pub fn run_with<T: Job>(
        &self,
        task: T,
        seeds: &[T::Item],
        options: &Options,
    ) -> Result<Report<T::Output>> {
        self.prepare(task, seeds, options.clone())?.resume()
    }

    /// Makes a run that starts at [`Run::resume`].
    pub fn prepare<T: Job>(&self, task: T, seeds: &[T::Item], options: Options) -> Result<Run<T>> {
        self.check_views(&task)?;
        Ok(Run {
            device: self.clone(),
            task,
            options,
            seeds: seeds.to_vec(),
            storage: None,
            output: T::Output::empty(),
            progress: Progress::default(),
            is_broken: false,
        })
    }

    /// The grid of a run of `T`, unless it hints that it is small. This loads the task.
    pub fn task_grid<T: Job>(&self, options: &Options) -> Result<Grid> {
        T::grid(self, options)
    }
}

/// A run that can be stopped and go on. It keeps its items and its output in between.
pub struct Run<T: Job> {
    device: Device,
    task: T,
    /// How the run goes on: change its limits here before resuming it.
    pub options: Options,
    /// The seeds, until the first launch has stored them.
    seeds: Vec<T::Item>,
    storage: Option<T::Storage>,
    output: T::Output,
    progress: Progress,
    /// Whether a launch failed, and took its items with it.
    is_broken: bool,
}

impl<T: Job> Run<T> {
    /// Runs until no item is left, or until something stops the run.
    ///
    /// After [`Error::Stopped`], [`Error::MemoryLimit`] or the device's [`Error::OutOfMemory`], calling
    /// it again goes on and ends as an unbroken run would have. After a panic it cannot go on.
    pub fn resume(&mut self) -> Result<Report<T::Output>> {
        if self.is_broken {
            return Err(Error::Invalid(
                "a run cannot go on after a panic or a failed launch".into(),
            ));
        }
        let patience = Patience::new(self.options.timeout, &self.options.cancel);
        let device = self.device.clone();
        while !self.is_finished() {
            let turn = device
                .turn_within(&patience)
                .map_err(|reason| self.stopped(reason))?;
            if self.storage.is_none() {
                // Loading the task is not part of its time.
                T::grid(&device, &self.options)?;
            }
            patience.check().map_err(|reason| self.stopped(reason))?;
            let (flags, time) = device.timed(|| self.run_slice(&patience))?;
            self.progress.time += time;
            self.records()
                .map(|records| records.collect(time))
                .transpose()?;
            drop(turn);
            if self.is_finished() {
                break;
            }
            if flags.has(Flags::REQUESTED) {
                return Err(self.stopped(StopReason::Task));
            }
            if let Some(report) = &self.options.progress {
                report(self.progress);
            }
        }
        self.report()
    }

    /// The output of the items that have run so far.
    pub fn output(&self) -> T::Output {
        self.output
    }

    /// The run's counts so far.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Whether every item has run.
    pub fn is_finished(&self) -> bool {
        !self.is_broken
            && self.seeds.is_empty()
            && !self.storage.as_ref().is_some_and(Storage::has_items)
    }

    fn stopped(&self, reason: StopReason) -> Error {
        Error::Stopped {
            reason,
            progress: Some(self.progress),
        }
    }

    fn run_slice(&mut self, patience: &Patience) -> Result<Flags> {
        let has_watchdog = self
            .device
            .info()
            .gpu
            .as_ref()
            .is_some_and(|gpu| gpu.watchdog);
        let length =
            self.options
                .slice
                .unwrap_or(match has_watchdog || self.options.progress.is_some() {
                    true => DEFAULT_SLICE,
                    false => Duration::MAX,
                });
        let storage = match &mut self.storage {
            Some(storage) => storage,
            None => {
                self.storage
                    .insert(self.task.store(&self.device, &self.seeds, &self.options)?)
            }
        };
        self.seeds = Vec::new();
        storage.make_room(self.options.memory_limit, &mut self.progress)?;
        let state = LaunchState::new(&self.device, storage.state_bytes())?;
        self.is_broken = true;
        let flags = self.task.launch(
            storage,
            Slice {
                state: &state,
                patience,
                length,
                progress: &mut self.progress,
                output: &mut self.output,
            },
        )?;
        self.is_broken = false;
        self.progress.launches += 1;
        Ok(flags)
    }

    fn records(&mut self) -> Option<&mut Records> {
        self.storage.as_mut()?.records()
    }

    fn report(&mut self) -> Result<Report<T::Output>> {
        let audit = match self.records().filter(|records| records.audit.is_on()) {
            Some(records) => Some(records.audit.report()?),
            // A run with no seeds has no memory.
            None => (self.options.audit && self.storage.is_none()).then(AuditReport::default),
        };
        let mut totals = self.progress;
        if let Some(audit) = &audit {
            if !audit.is_clean() {
                return Err(Error::Audit(Box::new(audit.clone())));
            }
            if T::COUNTS_RETRIES {
                totals.items = audit.consumed;
            }
        }
        Ok(Report {
            output: self.output,
            totals,
            audit,
        })
    }
}
