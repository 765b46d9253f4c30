//! What goes into a run and what comes out.

use crate::{AuditReport, Cancel, Trace};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// How to run a task. The defaults suit any task. Those in [`ResumeOptions`] can be changed later.
///
/// ```
/// let options = warpq::Options { audit: true, ..Default::default() };
/// ```
#[derive(Clone, Default)]
pub struct Options {
    /// Proves that each item ran exactly once, whole, at the cost of a bit for each item. A failure
    /// is [`Error::Audit`](crate::Error::Audit).
    pub audit: bool,
    /// The blocks to launch; on the CPU, the threads. By default they fill the device, unless the run is
    /// small. Depth first any number will do; in the other orders all must fit the device at once.
    pub blocks: Option<u32>,
    /// The items that the queue has room for at first. It grows as needed, but not while a run is enqueued.
    pub capacity: Option<usize>,
    /// The most bytes that the queue, the audit and a GPU's stacks may take, also while they are being copied
    /// to grow. By default, three quarters of what is free on a GPU and half on the CPU.
    pub memory_limit: Option<usize>,
    /// The bytes of stack that recursion may take in each thread. By default 16 KiB on a GPU, where going past
    /// it is [`Error::StackOverflow`](crate::Error::StackOverflow) and a task with no recursion takes none.
    /// On the CPU it is added to a thread's usual 2 MiB.
    pub stack: Option<usize>,
    /// Suspends and resumes the run this often. By default 100 ms where a display's watchdog kills
    /// long kernels or `progress` is set, and otherwise never.
    pub slice: Option<Duration>,
    /// Stops the run this long after the call.
    pub timeout: Option<Duration>,
    /// Stops the run when used.
    pub cancel: Option<Cancel>,
    /// Called between slices.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// Collects a timeline of the run, which takes 24 kB a warp beyond the memory limit.
    pub trace: Option<Trace>,
}

/// The [`Options`] that can be changed between two calls of a [`Run`](crate::Run).
#[derive(Clone)]
#[non_exhaustive]
pub struct ResumeOptions {
    /// As [`Options::memory_limit`].
    pub memory_limit: Option<usize>,
    /// As [`Options::stack`].
    pub stack: Option<usize>,
    /// As [`Options::slice`].
    pub slice: Option<Duration>,
    /// As [`Options::timeout`].
    pub timeout: Option<Duration>,
    /// As [`Options::cancel`].
    pub cancel: Option<Cancel>,
    /// As [`Options::progress`].
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// The [`Options`] that are fixed when a run is made.
#[derive(Debug)]
pub struct FixedOptions {
    pub audit: bool,
    pub blocks: Option<u32>,
    pub capacity: Option<usize>,
    pub trace: Option<Trace>,
}

impl FixedOptions {
    /// Whether the run takes its task's instrumented entry point.
    pub fn is_instrumented(&self) -> bool {
        self.audit || self.trace.is_some()
    }
}

impl Options {
    pub(crate) fn split(self) -> (FixedOptions, ResumeOptions) {
        let Self {
            audit,
            blocks,
            capacity,
            trace,
            memory_limit,
            stack,
            slice,
            timeout,
            cancel,
            progress,
        } = self;
        (
            FixedOptions {
                audit,
                blocks,
                capacity,
                trace,
            },
            ResumeOptions {
                memory_limit,
                stack,
                slice,
                timeout,
                cancel,
                progress,
            },
        )
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (fixed, others) = self.clone().split();
        f.debug_tuple("Options")
            .field(&fixed)
            .field(&others)
            .finish()
    }
}

impl fmt::Debug for ResumeOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResumeOptions")
            .field("memory_limit", &self.memory_limit)
            .field("stack", &self.stack)
            .field("slice", &self.slice)
            .field("timeout", &self.timeout)
            .field("cancel", &self.cancel)
            .finish_non_exhaustive()
    }
}

/// How far a run has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The items that have run.
    pub items: u64,
    /// The queue's entries that are in use, in whole pages of 32. A range is one entry.
    pub queued: u64,
    /// The most entries that it has taken in device memory. What fits in the warps' own deques does
    /// not count.
    pub peak_queue: u64,
    /// The bytes that the queue and the audit take.
    pub memory: usize,
    /// The bytes that a GPU's stacks take besides, for recursion and for large local arrays.
    pub stack: usize,
    /// How often the queue has grown.
    pub growths: u32,
    /// The launches.
    pub launches: u32,
    /// The rounds, unless it is depth first. Breadth first they are its generations.
    pub rounds: u32,
    /// The device's time, from setting up the queue to reading the output. Enqueued launches are not timed.
    pub time: Duration,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} items run, up to {} queued", self.items, self.queued)
    }
}

/// A finished run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<O> {
    /// The merged output of all lanes.
    pub output: O,
    /// The run's counts and time.
    pub totals: Progress,
    /// The audit, if one was asked for. It is clean.
    pub audit: Option<AuditReport>,
}
