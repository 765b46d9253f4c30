//! Running a task: launching the scheduler again and again until no item is left.
//!
//! Suspend and resume is the one mechanism behind growth, time slices, deadlines, cancellation and
//! taking turns.

mod background;
mod options;
mod pool;
mod storage;

pub use background::Background;
pub use options::{Options, Progress, Report};

use crate::cancel::Patience;
use crate::{AuditLog, AuditReport, Device, Error, Grid, Result, StopReason};
use std::time::Duration;
use storage::Storage;
use warpq_core::Output;
use warpq_core::audit::{Audited, Tagged};
use warpq_core::kernel::CompiledTask;
use warpq_core::platform::Flags;
use warpq_core::scheduler::{Geometry, Scheduler};

const DEFAULT_SLICE: Duration = Duration::from_millis(100);
/// More warps on a multiprocessor hide no more latency, and only spread the work thinner.
const MOST_WARPS_PER_PROCESSOR: u32 = 32;

impl Device {
    /// Runs `task` on `seeds` and on all that they spawn, and waits for the end.
    pub fn run<T: CompiledTask>(&self, task: T, seeds: &[T::Item]) -> Result<Report<T::Output>> {
        self.run_with(task, seeds, &Options::default())
    }

    /// As [`Device::run`], with options. To go on after an early stop, use [`Device::prepare`].
    pub fn run_with<T: CompiledTask>(
        &self,
        task: T,
        seeds: &[T::Item],
        options: &Options,
    ) -> Result<Report<T::Output>> {
        self.prepare(task, seeds, options.clone())?.resume()
    }

    /// Makes a run that starts at [`Run::resume`].
    pub fn prepare<T: CompiledTask>(
        &self,
        task: T,
        seeds: &[T::Item],
        options: Options,
    ) -> Result<Run<T>> {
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

    /// The grid on which a run of `T` would be launched. This loads the task.
    pub fn task_grid<T: CompiledTask>(&self, options: &Options) -> Result<Grid> {
        let full = match options.audit {
            true => self.full_grid::<Scheduler<Audited<'_, T>>>(T::audited(), None)?,
            false => self.full_grid::<Scheduler<T>>(T::plain(), None)?,
        };
        let most = self.info().processors * (MOST_WARPS_PER_PROCESSOR / full.warps_per_block);
        Grid {
            blocks: full.blocks.min(most),
            ..full
        }
        .resized(options.blocks)
    }
}

/// A run that can be stopped and go on. It keeps its items and its output in between.
pub struct Run<T: CompiledTask> {
    device: Device,
    task: T,
    /// How the run goes on: change its limits here before resuming it.
    pub options: Options,
    /// The seeds, until the first launch has stored them.
    seeds: Vec<T::Item>,
    storage: Option<Storage>,
    output: T::Output,
    progress: Progress,
    /// Whether a launch failed, and took its items with it.
    is_broken: bool,
}

impl<T: CompiledTask> Run<T> {
    /// Runs until no item is left, or until something stops the run.
    ///
    /// After [`Error::Stopped`], [`Error::MemoryLimit`] or [`Error::OutOfMemory`], calling it again
    /// goes on and ends as an unbroken run would have. After a panic it cannot go on.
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
            let grid = match &self.storage {
                Some(storage) => storage.grid,
                None => device.task_grid::<T>(&self.options)?,
            };
            patience.check().map_err(|reason| self.stopped(reason))?;
            let (flags, time) = device.timed(|| self.run_slice(grid, &patience))?;
            drop(turn);
            self.progress.time += time;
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

    fn run_slice(&mut self, grid: Grid, patience: &Patience) -> Result<Flags> {
        let has_watchdog = self
            .device
            .info()
            .gpu
            .as_ref()
            .is_some_and(|gpu| gpu.watchdog);
        let slice =
            self.options
                .slice
                .unwrap_or(match has_watchdog || self.options.progress.is_some() {
                    true => DEFAULT_SLICE,
                    false => Duration::MAX,
                });
        let storage = match &mut self.storage {
            Some(storage) => storage,
            None => {
                let storage = self.store_seeds(grid)?;
                self.seeds = Vec::new();
                self.storage.insert(storage)
            }
        };
        storage.make_room(self.options.memory_limit, &mut self.progress)?;
        let prepared = storage.prepare()?;
        let (device, task) = (&self.device, self.task);
        self.is_broken = true;
        // SAFETY: the workspace is laid out for this task and grid, and `prepare` checked the views.
        let flags = unsafe {
            match storage.audit.as_mut().map(AuditLog::ledger) {
                Some(ledger) => {
                    let kernel = Scheduler::new(prepared.workspace, Audited { ledger, task });
                    device.run_kernel(&kernel, T::audited(), grid, patience, Some(slice))?
                }
                None => {
                    let kernel = Scheduler::new(prepared.workspace, task);
                    device.run_kernel(&kernel, T::plain(), grid, patience, Some(slice))?
                }
            }
        };
        storage.regather(flags, &mut self.progress, |bytes| {
            self.output = self.output.merge(bytemuck::pod_read_unaligned(
                &bytes[..size_of::<T::Output>()],
            ));
        })?;
        self.is_broken = false;
        Ok(flags)
    }

    fn store_seeds(&self, grid: Grid) -> Result<Storage> {
        let shape = self.device.info().shape;
        let store = |geometry, bytes| {
            Storage::new(
                &self.device,
                grid,
                geometry,
                bytes,
                self.seeds.len(),
                &self.options,
            )
        };
        if self.options.audit {
            let tagged: Vec<_> = (0..)
                .zip(&self.seeds)
                .map(|(id, seed)| Tagged::new(id, *seed))
                .collect();
            store(
                Geometry::of::<Audited<'_, T>>(shape),
                bytemuck::cast_slice(&tagged),
            )
        } else {
            store(Geometry::of::<T>(shape), bytemuck::cast_slice(&self.seeds))
        }
    }

    fn report(&self) -> Result<Report<T::Output>> {
        let audit = match &self.storage {
            Some(storage) => storage.audit.as_ref().map(AuditLog::report).transpose()?,
            None => self.options.audit.then(AuditReport::default),
        };
        let mut totals = self.progress;
        if let Some(audit) = &audit {
            if !audit.is_clean() {
                return Err(Error::Audit(Box::new(audit.clone())));
            }
            // The scheduler also counts the items that waited for the audit to grow.
            totals.items = audit.consumed;
        }
        Ok(Report {
            output: self.output,
            totals,
            audit,
        })
    }
}
