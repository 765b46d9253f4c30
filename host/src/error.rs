//! What can go wrong.

use crate::backend::explain;
use crate::{AuditReport, Progress};
use cudarc::driver::DriverError;
use std::any::Any;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};

/// The result of a call to warpq.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Unless it is [`Error::Driver`], the device is still usable.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The NVIDIA driver's library is not installed.
    #[error("no NVIDIA driver was found; install one (525 or later), or use the CPU")]
    NoDriver,

    /// The driver predates CUDA 12.
    #[error(
        "the NVIDIA driver supports only CUDA {major}.{minor}; update it to 525 or later, or use the CPU"
    )]
    OldDriver {
        /// The driver's CUDA version.
        major: i32,
        /// Its minor part.
        minor: i32,
    },

    /// The driver is installed but does not start.
    #[error(
        "the NVIDIA driver does not start: {}; check that `nvidia-smi` works, or use the CPU", explain(.0)
    )]
    BrokenDriver(DriverError),

    /// There is no GPU with this ordinal.
    #[error(
        "there is no GPU {ordinal}: the driver shows {count}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or use the CPU"
    )]
    NoGpu {
        /// The GPU that was asked for.
        ordinal: usize,
        /// How many there are.
        count: usize,
    },

    /// The card's lanes cannot wait for each other.
    #[error("the {name} is sm_{major}{minor}; use a card with sm_70 (Volta) or later, or the CPU")]
    OldCard {
        /// The card.
        name: String,
        /// Its compute capability.
        major: i32,
        /// Its minor part.
        minor: i32,
    },

    /// The card is too full to be opened.
    #[error(
        "the {0} has too little free memory to be opened; end other programs on it, or use the CPU"
    )]
    NoContext(String),

    /// An allocation failed.
    #[error("{device} has no room for {bytes} more bytes; free some memory, or ask for less")]
    OutOfMemory {
        /// The device's name.
        device: String,
        /// The size of the allocation.
        bytes: usize,
    },

    /// A run needs more memory than it may have. It keeps its items.
    #[error(
        "the run reached its memory limit of {limit} bytes ({progress}); raise the limit, or {}",
        match .progress.stack {
            0 => "check that the task ends".into(),
            bytes => format!("use less stack: the threads' local arrays and `Options::stack` take {bytes} bytes"),
        }
    )]
    MemoryLimit {
        /// The limit in bytes.
        limit: usize,
        /// How far the run got.
        progress: Progress,
    },

    /// A run or launch stopped early. A [`Run`](crate::Run) keeps its items and can go on.
    #[error("{reason}, so the result is partial{}", .progress.map(|progress| format!(" ({progress})")).unwrap_or_default())]
    Stopped {
        /// What stopped it.
        reason: StopReason,
        /// How far a run got. A kernel's launch has no counts.
        progress: Option<Progress>,
    },

    /// A task or kernel panicked.
    ///
    /// A GPU records the place but not the message. The CPU records the message, and leaves the place to the
    /// program's panic hook, which prints it by default.
    #[error(
        "device code panicked{}{}",
        if .file.is_empty() { String::new() } else { format!(" at {file}:{line}") },
        .message.as_ref().map(|text| format!(": {text}")).unwrap_or_default()
    )]
    Panic {
        /// The source file, or nothing on the CPU.
        file: String,
        /// The line in it, or 0 on the CPU.
        line: u32,
        /// What the panic said, on the CPU.
        message: Option<String>,
    },

    /// Recursion on a GPU went too deep.
    #[error(
        "recursion went past its stack of {bytes} bytes a thread; raise `stack` in the options, or spawn the deeper calls as items"
    )]
    StackOverflow {
        /// What each thread had.
        bytes: usize,
    },

    /// Only part of a warp reached a collective.
    #[error(
        "only part of a warp called a collective; all its lanes must make the same call, on the same queue and with the same count, also those with no work"
    )]
    Diverged,

    /// Part of a kernel skipped or repeated a collective of the whole [`grid`](crate::grid).
    #[error(
        "part of the kernel skipped or repeated a collective of the whole grid; every lane must call `GridBarrier::sync` equally often, and `is_last_block` or `reduce` once"
    )]
    BrokenBarrier,

    /// More was appended to a [`List`](crate::List) than it holds.
    #[error("a list of {capacity} is full, and {dropped} more did not fit; make it larger")]
    ListFull {
        /// What it holds.
        capacity: usize,
        /// How many did not fit.
        dropped: u64,
    },

    /// An audited run lost, repeated or damaged an item.
    #[error("the audit failed: {0}")]
    Audit(Box<AuditReport>),

    /// A task or kernel holds a view of another device's memory.
    #[error("a buffer or queue of another device was given to {0}")]
    WrongDevice(String),

    /// The crate was built for the CPU alone.
    #[error(
        "`{0}` has no GPU code; declare it in a library whose build.rs calls `warpq_build::build()`, or use the CPU"
    )]
    NoPtx(&'static str),

    /// The PTX was compiled from a different definition.
    #[error(
        "the PTX of `{0}` was compiled from other sources, features or version of warpq than the host's code; regenerate it, and check for fields that depend on `cfg`"
    )]
    StalePtx(&'static str),

    /// The driver could not compile an entry point's PTX.
    #[error("the CUDA driver could not load `{entry}`: {}\n{log}", explain(.cause))]
    Load {
        /// The entry point.
        entry: &'static str,
        /// The driver's error.
        cause: DriverError,
        /// What its compiler said.
        log: String,
    },

    /// The stream is being captured into a CUDA Graph. The capture is unharmed.
    #[error(
        "the stream is being captured into a CUDA Graph, and this call would wait or allocate; make it before or after the capture, or use `Run::load` before it and `Run::capture` in it"
    )]
    Capturing,

    /// An enqueued run was left for the host to finish, so those that were enqueued after it did nothing. That run
    /// has now finished, and [`Run::output`](crate::Run::output) has its output.
    #[error(
        "{runs} enqueued runs were skipped, since one before them filled its queue, stopped, or had an audit to check; that one has now finished; raise `capacity`, or wait after each run"
    )]
    Skipped {
        /// How many did nothing.
        runs: u32,
    },

    /// A service failed before it answered. [`Device::serve`](crate::Device::serve) returns the cause.
    #[error("the service has failed")]
    ServiceFailed,

    /// An argument is out of range.
    #[error("{0}")]
    Invalid(String),

    /// The system would not start a thread.
    #[error("could not start a thread ({0}); use fewer")]
    Thread(std::io::Error),

    /// The CUDA driver reported an error.
    #[error("the CUDA driver failed: {}", explain(.0))]
    Driver(#[from] DriverError),
}

impl Error {
    /// The error for a panic on the host with this `payload`.
    pub(crate) fn of_panic(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
        Self::Panic {
            file: String::new(),
            line: 0,
            message: literal.or_else(|| payload.downcast_ref().cloned()),
        }
    }
}

/// Calls a task's or kernel's code on the host, where its panic is an error just as on a device.
pub fn catch_panic<R>(code: impl FnOnce() -> R) -> Result<R> {
    panic::catch_unwind(AssertUnwindSafe(code)).map_err(Error::of_panic)
}

/// What stopped a run or launch early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// Its time ran out.
    Timeout,
    /// Its [`Cancel`](crate::Cancel) was used.
    Cancelled,
    /// The task called [`Context::stop`](crate::Context::stop).
    Task,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Timeout => "time ran out",
            Self::Cancelled => "the run was cancelled",
            Self::Task => "the task stopped the run",
        })
    }
}

impl From<StopReason> for Error {
    fn from(reason: StopReason) -> Self {
        Self::Stopped {
            reason,
            progress: None,
        }
    }
}
