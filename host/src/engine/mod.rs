//! The engine: it launches a task's kernel again and again, until no item is left.
//!
//! It knows a task only by its [`TaskDescription`]. A launch that stops for any reason parks its items, and the
//! next goes on from them. That is the one mechanism behind growth, time slices, deadlines, cancellation and taking
//! turns.
//!
//! | File | Its job |
//! | --- | --- |
//! | `job` | A task's fields and seeds |
//! | `steps` | Preparing a launch, and collecting what it left |
//! | `resources` | A run's device memory, and the arguments of one launch |
//! | `storage` | The host's side of each scheduler: `depth_first` and `rounds` |
//! | `launcher` | Enqueueing any kernel, and waiting for it |

mod budget;
mod depth_first;
mod description;
mod grid;
mod instrumentation;
mod job;
mod launcher;
mod resources;
mod rounds;
mod steps;
mod storage;

pub use description::{KernelDescription, TaskDescription};
pub use grid::{Grid, MAX_WARPS};
pub use job::{SeedSource, TaskFields};
pub use launcher::{End, LaunchRequest, Launcher, Target};
pub use storage::max_grid;

use crate::cancel::Deadline;
use crate::memory::Region;
use crate::run::FixedOptions;
use crate::{AuditReport, Device, Error, Progress, Result, ResumeOptions, StopReason};
use budget::Budget;
use job::Job;
use resources::{LaunchPart, Resources};
use std::borrow::Cow;
use std::time::Duration;
use warpq_core::Atomics;
use warpq_core::platform::Flags;

const DEFAULT_SLICE: Duration = Duration::from_millis(100);

/// Where a run stands, as far as the host has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// No job has items in the queue, unless a launch that is in flight has left some.
    Idle,
    /// The job at this index has begun, and has work left.
    Active(usize),
    /// A launch failed, and took its items with it.
    Failed,
}

/// A run of any task. It borrows device memory, and perhaps the host's seeds, for `'a`.
pub struct Engine<'a> {
    device: Device,
    task: TaskDescription,
    options: FixedOptions,
    resources: Option<Resources>,
    /// The last is the latest. The others are in flight or captured.
    jobs: Vec<Job<'a>>,
    /// Whether the latest job has yet to be launched.
    is_pending: bool,
    /// Its seeds, while some are not uploaded.
    host_seeds: Cow<'a, [u8]>,
    /// Whether all is ready to launch it with no other operation.
    is_loaded: bool,
    /// The words of the user's outcome, or none.
    outcome: Atomics<'a, u32>,
    phase: Phase,
    /// The output of no work.
    empty_output: Box<[u8]>,
    /// The results of the job that was last seen to run.
    pub output: Box<[u8]>,
    pub progress: Progress,
    pub audit: Option<AuditReport>,
}

impl<'a> Engine<'a> {
    /// Makes one with no job. This does nothing on the device.
    pub fn new(
        device: &Device,
        task: TaskDescription,
        options: FixedOptions,
        empty_output: &[u8],
    ) -> Self {
        Self {
            device: device.clone(),
            task,
            options,
            resources: None,
            jobs: Vec::new(),
            is_pending: false,
            host_seeds: Cow::default(),
            is_loaded: false,
            outcome: Atomics::empty(),
            phase: Phase::Idle,
            empty_output: empty_output.into(),
            output: empty_output.into(),
            progress: Progress::default(),
            audit: None,
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Whether every job has been seen to finish.
    pub fn is_finished(&self) -> bool {
        self.phase == Phase::Idle
            && !self.is_pending
            && !self
                .resources
                .as_ref()
                .is_some_and(|it| it.launcher.has_launches())
    }

    /// Whether a launch may be running, or have ended unseen.
    pub fn may_be_in_flight(&self) -> bool {
        self.resources
            .as_ref()
            .is_some_and(|resources| resources.launcher.may_be_in_flight())
    }

    /// Makes later launches write their status and output to these `words`.
    pub fn set_outcome(&mut self, words: Atomics<'a, u32>) {
        self.outcome = words;
    }

    /// Adds the job that is to run next, and drops the items of a stopped one. If the seeds have to be uploaded,
    /// `keep` keeps them until then.
    ///
    /// # Safety
    /// The fields are those of the task, and the seeds are its items. What they point to outlives the engine.
    pub unsafe fn set_job(
        &mut self,
        mut fields: TaskFields<'_>,
        seeds: SeedSource<'_>,
        keep: impl FnOnce() -> Cow<'a, [u8]>,
    ) -> Result<()> {
        seeds.check(&self.device, &mut fields.borrows)?;
        if self.phase != Phase::Idle {
            let _turn = self.device.turn();
            if let Some(resources) = &mut self.resources {
                resources.clear()?;
                resources.launcher.skipped = 0;
            }
            self.phase = Phase::Idle;
        }
        let serial = self.jobs.last().map_or(0, |job| job.serial.wrapping_add(1));
        let launcher = self.resources.as_ref().map(|resources| &resources.launcher);
        let is_unused = |job: &mut Job| {
            !job.is_captured && !launcher.is_some_and(|launcher| launcher.may_yet_end(job.serial))
        };
        let mut job = self
            .jobs
            .extract_if(.., is_unused)
            .last()
            .unwrap_or_default();
        job.assign(serial, &self.task, fields, seeds);
        self.host_seeds = if job.has_seeds_to_upload() {
            keep()
        } else {
            Cow::default()
        };
        self.jobs.push(job);
        (self.is_pending, self.is_loaded) = (true, false);
        Ok(())
    }

    /// Uploads the latest job's seeds from these `items`, which then need not be kept.
    pub fn upload_seeds(&mut self, items: &[u8], options: &ResumeOptions) -> Result<()> {
        let (budget, job) = (
            self.budget(options),
            self.jobs.last_mut().expect("a run has a job"),
        );
        let uploaded = job.upload_seeds(&self.device, items, budget, &Deadline::default());
        uploaded.inspect_err(|_| self.host_seeds = items.to_vec().into())
    }

    /// Waits for what is in flight, and launches until no work is left or something stops the run. A pending job
    /// runs too if this `starts_pending`.
    pub fn resume(&mut self, options: &ResumeOptions, starts_pending: bool) -> Result<()> {
        self.check_not_failed()?;
        let (deadline, device) = (
            Deadline::new(options.timeout, &options.cancel),
            self.device.clone(),
        );
        let mut flags = Flags::default();
        if self.may_be_in_flight() {
            let _turn = device
                .turn_within(&deadline)
                .map_err(|reason| self.stopped(reason))?;
            flags = self.wait_for_launches(&deadline)?;
            if let Phase::Active(index) = self.phase
                && flags.has(Flags::TIME)
                && self.jobs[index].has_timeout
            {
                return Err(self.stopped(StopReason::Timeout));
            }
        }
        loop {
            match self.phase {
                Phase::Active(_) if flags.has(Flags::REQUESTED) => {
                    return Err(self.stopped(StopReason::Task));
                }
                Phase::Active(index) => {
                    flags = (self.run_slice(index, options, &deadline))
                        .inspect_err(|_| self.undo_begin())?;
                    if let (Phase::Active(_), false, Some(report)) =
                        (self.phase, flags.has(Flags::REQUESTED), &options.progress)
                    {
                        report(self.progress);
                    }
                }
                _ if self.is_pending && starts_pending => {
                    flags = Flags::default();
                    let index = self.jobs.len() - 1;
                    self.jobs[index].outcome = None;
                    self.begin(index);
                    if self.jobs[index].seeds.count == 0 && self.outcome.is_empty() {
                        (self.phase, self.audit) =
                            (Phase::Idle, self.options.audit.then(AuditReport::default));
                    }
                }
                _ => return self.check_audit(),
            }
        }
    }

    /// Finishes the launches that are in flight, unless the run was stopped before.
    pub fn finish_in_flight(&mut self, options: &ResumeOptions) -> Result<()> {
        match self.phase == Phase::Idle && self.may_be_in_flight() {
            true => self.resume(options, false),
            false => Ok(()),
        }
    }

    /// Does all that must come before a launch of the latest job that the host does not wait for.
    pub fn load(&mut self, options: &ResumeOptions) -> Result<()> {
        self.check_not_failed()?;
        if self.phase != Phase::Idle {
            return Err(Error::Invalid(
                "this run has stopped with items left; resume or restart it first".into(),
            ));
        }
        if self.options.is_instrumented() {
            self.finish_in_flight(options)?;
        }
        if self.is_loaded {
            return Ok(());
        }
        let (device, index) = (self.device.clone(), self.jobs.len() - 1);
        self.jobs[index].borrows.check_can_enqueue()?;
        let _turn = device.turn();
        self.reserve_stacks(options)?;
        self.prepare_start(index, false, options, &Deadline::default())?;
        self.make_room(index, options)?;
        self.is_loaded = true;
        Ok(())
    }

    /// Launches the latest job from its seeds, and does not wait.
    pub fn enqueue(&mut self, options: &ResumeOptions, target: Target) -> Result<()> {
        match target {
            Target::Graph if !self.is_loaded => return Err(Error::Capturing),
            Target::Graph => self.check_not_failed()?,
            Target::Stream => self.load(options)?,
        }
        let (_turn, watchdog_slice) = (self.device.turn(), self.watchdog_slice());
        let (resources, job) = (
            self.resources.as_mut().expect("it is loaded"),
            self.jobs.last_mut().expect("a run has a job"),
        );
        let part = LaunchPart {
            can_grow: false,
            is_resumed: false,
            outcome: self.outcome,
            stack: options.stack,
        };
        let time_limit = options.timeout.into_iter().chain(watchdog_slice).min();
        (job.outcome, job.has_timeout) = (
            Some(self.outcome),
            time_limit.is_some() && time_limit == options.timeout,
        );
        let mut request = resources.request(&self.task, job, part);
        request.time_limit = time_limit;
        // The host has to check the ledger and take the events before the next launch.
        request.always_halts = self.options.is_instrumented();
        if target == Target::Graph {
            resources.pin()?;
        }
        // SAFETY: promised to `set_job`, and the engine keeps the job and the resources until the launch has ended.
        unsafe {
            resources
                .launcher
                .enqueue(request, options.cancel.as_ref(), target)
        }?;
        if target == Target::Graph {
            job.is_captured = true;
            return Ok(());
        }
        (self.is_pending, self.is_loaded) = (false, !self.options.is_instrumented());
        job.borrows.protect(&self.device)
    }

    /// Some adjacent waiting items of a stopped run, as they are stored.
    pub fn waiting_items(&self) -> Result<Option<Region<'_>>> {
        self.resources
            .as_ref()
            .map(|resources| resources.storage.waiting_items())
            .transpose()
    }

    /// What bounds the resources.
    fn budget(&self, options: &ResumeOptions) -> Budget {
        Budget {
            limit: options.memory_limit,
            stack: self.progress.stack,
            taken: self.jobs.last().map_or(0, Job::bytes),
        }
    }

    fn watchdog_slice(&self) -> Option<Duration> {
        self.device
            .info()
            .gpu
            .as_ref()?
            .watchdog
            .then_some(DEFAULT_SLICE)
    }

    fn stopped(&self, reason: StopReason) -> Error {
        Error::Stopped {
            reason,
            progress: Some(self.progress),
        }
    }

    fn check_not_failed(&self) -> Result<()> {
        match self.phase {
            Phase::Failed => Err(Error::Invalid(
                "a run cannot go on after a panic or a failed launch".into(),
            )),
            _ => Ok(()),
        }
    }

    fn check_audit(&self) -> Result<()> {
        match &self.audit {
            Some(audit) if !audit.is_clean() => Err(Error::Audit(Box::new(audit.clone()))),
            _ => Ok(()),
        }
    }
}
