//! Running a task. This is the typed front of the [`engine`](crate::engine).

mod background;
mod options;
mod outcome;
mod seeds;

pub use background::Background;
pub use options::{FixedOptions, Options, Progress, Report, ResumeOptions};
pub use outcome::Outcome;
pub use seeds::{Children, IntoSeeds, Numbered};

use crate::borrows::Borrows;
use crate::engine::{Engine, SeedSource, Target, TaskDescription, TaskFields, max_grid};
use crate::error::catch_panic;
use crate::{Compiled, Device, Error, Grid, OutcomeView, Output, Pull, Result, Task};
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use warpq_core::audit::Tagged;
use warpq_core::protocol::SeedForm;

impl Device {
    /// Runs `task` on `seeds` and on all that they spawn, and waits for the end.
    pub fn run<'a, T: Task + Compiled>(
        &self,
        task: T,
        seeds: impl IntoSeeds<'a, T::Item>,
    ) -> Result<Report<T::Output>> {
        self.run_with(task, seeds, &Options::default())
    }

    /// As [`Device::run`], with options. To go on after an early stop, use [`Device::prepare`].
    pub fn run_with<'a, T: Task + Compiled>(
        &self,
        task: T,
        seeds: impl IntoSeeds<'a, T::Item>,
        options: &Options,
    ) -> Result<Report<T::Output>> {
        let source = seeds.source();
        let mut run = Run::new(self, options.clone())?;
        // SAFETY: the seeds outlive this call.
        unsafe { run.set_job(task, source, || source.host_items.into()) }?;
        run.resume()
    }

    /// Makes a run that starts at [`Run::resume`] or [`Run::enqueue`].
    pub fn prepare<'a, T: Task + Compiled>(
        &self,
        task: T,
        seeds: impl IntoSeeds<'a, T::Item>,
        options: Options,
    ) -> Result<Run<'a, T>> {
        let (mut run, source) = (Run::new(self, options)?, seeds.source());
        // SAFETY: seeds on the device are borrowed for `'a`.
        unsafe { run.set_job(task, source, || source.host_items.to_vec().into()) }?;
        Ok(run)
    }

    /// The largest grid that a run of `T` takes. This loads the task.
    pub fn task_grid<T: Task + Compiled>(&self, options: &Options) -> Result<Grid> {
        let (options, _) = options.clone().split();
        max_grid(
            self,
            &TaskDescription::of::<T>(self, options.is_instrumented())?,
            options.blocks,
        )
    }
}

/// A run that can be stopped and resumed, enqueued on its device's stream, and used again. It borrows its task's
/// buffers, and for `'a` its seeds' and its outcome's.
///
/// Dropping it finishes what was enqueued, but cannot report an error: call [`Run::wait`] first.
pub struct Run<'a, T: Task> {
    engine: Engine<'a>,
    /// How the run goes on: change its limits here before resuming it.
    pub options: ResumeOptions,
    /// The engine has the task's bytes.
    task: PhantomData<T>,
}

impl<'a, T: Task> Run<'a, T> {
    fn new(device: &Device, options: Options) -> Result<Self>
    where
        T: Compiled,
    {
        let (fixed, options) = options.split();
        let (task, empty) = (
            TaskDescription::of::<T>(device, fixed.is_instrumented())?,
            catch_panic(T::Output::empty)?,
        );
        Ok(Self {
            engine: Engine::new(device, task, fixed, bytemuck::bytes_of(&empty)),
            options,
            task: PhantomData,
        })
    }

    /// # Safety
    /// The seeds are items of `T`, and any on the device outlive the run.
    unsafe fn set_job(
        &mut self,
        task: T,
        seeds: SeedSource<'_>,
        keep: impl FnOnce() -> Cow<'a, [u8]>,
    ) -> Result<()> {
        if seeds.form == SeedForm::Children && !T::RANGES {
            return Err(Error::Invalid(
                "a task whose seeds are `Children` must set `RANGES` and define `child`".into(),
            ));
        }
        let borrows = Borrows::of(self.engine.device(), &task)?;
        let (size_hint, pull_costs) = catch_panic(|| {
            (
                task.size_hint(),
                task.pull().map(|pull| pull.costs()).unwrap_or_default(),
            )
        })?;
        // SAFETY: any bytes, padding too, are `MaybeUninit`. The run's type keeps the task's views borrowed.
        unsafe {
            let bytes = std::slice::from_raw_parts((&raw const task).cast(), size_of::<T>());
            self.engine.set_job(
                TaskFields {
                    bytes,
                    borrows,
                    size_hint,
                    pull_costs,
                },
                seeds,
                keep,
            )
        }
    }

    /// Runs until no item is left, or until something stops the run.
    ///
    /// After [`Error::Stopped`], [`Error::MemoryLimit`] or the device's [`Error::OutOfMemory`], calling
    /// it again goes on and ends as an unbroken run would have. After a panic or a stack overflow it cannot go on.
    pub fn resume(&mut self) -> Result<Report<T::Output>> {
        self.engine.resume(&self.options, true)?;
        Ok(Report {
            output: self.output(),
            totals: self.progress(),
            audit: self.engine.audit.clone(),
        })
    }

    /// Gives the run other fields and seeds, and keeps its memory. The next [`Run::resume`] or [`Run::enqueue`]
    /// starts from these. What has been enqueued is not affected, and the items of a stopped run are dropped.
    pub fn restart(&mut self, task: T, seeds: impl IntoSeeds<'a, T::Item>) -> Result<()> {
        let source = seeds.source();
        // SAFETY: seeds on the device are borrowed for `'a`, and those on the host are uploaded at once.
        unsafe { self.set_job(task, source, Cow::default) }?;
        self.engine.upload_seeds(source.host_items, &self.options)
    }

    /// Launches the run from its seeds, after what is on the device's stream, and returns at once. On the CPU the
    /// launch happens within this call.
    ///
    /// An enqueued run cannot grow. If it fills its queue it keeps its items, its [outcome](Run::set_outcome) says
    /// that it has not finished, and it skips any later launches until [`Run::wait`] has finished it. An audited or
    /// traced run first waits for its last launch.
    pub fn enqueue(&mut self) -> Result<()> {
        self.engine.enqueue(&self.options, Target::Stream)
    }

    /// Waits for what was enqueued or replayed, grows and finishes a run that filled its queue, and reports on the
    /// last run. It is [`Run::resume`] by another name.
    pub fn wait(&mut self) -> Result<Report<T::Output>> {
        self.resume()
    }

    /// Loads the task, allocates and uploads the seeds, as the first [`Run::enqueue`] otherwise does.
    pub fn load(&mut self) -> Result<()> {
        self.engine.load(&self.options)
    }

    /// As [`Run::enqueue`], into the CUDA Graph that the device's stream is capturing. Call [`Run::load`] before the
    /// capture begins. Each replay runs from the seeds, with the queue's present capacity.
    ///
    /// # Safety
    /// The graph is launched only while this run is alive and none of its methods is running. Each launch is on the
    /// device's stream, or has ended before the run is used or dropped.
    pub unsafe fn capture(&mut self) -> Result<()> {
        self.engine.enqueue(&self.options, Target::Graph)
    }

    /// Makes later launches leave the run's status and output in `outcome`.
    pub fn set_outcome(&mut self, outcome: OutcomeView<'a, T::Output>) -> Result<()> {
        Borrows::of(self.engine.device(), &outcome)?;
        self.engine.set_outcome(outcome.words());
        Ok(())
    }

    /// The output of the items that the host has seen run.
    pub fn output(&self) -> T::Output {
        bytemuck::pod_read_unaligned(&self.engine.output)
    }

    /// The run's counts so far.
    pub fn progress(&self) -> Progress {
        self.engine.progress
    }

    /// Whether the host has seen every item run.
    pub fn is_finished(&self) -> bool {
        self.engine.is_finished()
    }

    /// Passes some waiting items of a stopped, audited run through `change`. This is for testing the audit.
    #[doc(hidden)]
    pub fn tamper(&mut self, change: impl FnOnce(&mut [Tagged<T::Item>])) -> Result<()> {
        self.engine.waiting_items()?.map_or(Ok(()), |region| {
            let mut items = region.read(0, region.bytes() / size_of::<Tagged<T::Item>>())?;
            change(&mut items);
            region.write(0, &items)
        })
    }
}

impl<T: Task> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("device", self.engine.device())
            .field("options", &self.options)
            .field("progress", &self.progress())
            .finish_non_exhaustive()
    }
}

impl<T: Task> Drop for Run<'_, T> {
    fn drop(&mut self) {
        // During a panic, dropping the engine cancels its launches and waits for them.
        if !std::thread::panicking() {
            let _ = self.engine.finish_in_flight(&self.options);
        }
    }
}
