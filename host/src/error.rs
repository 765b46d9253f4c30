//! What can go wrong.

use crate::{AuditReport, Progress};
use cudarc::driver::DriverError;
use std::fmt;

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
        "the NVIDIA driver does not start ({0}); check that `nvidia-smi` works, or use the CPU"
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
        "the run reached its memory limit of {limit} bytes ({progress}); raise the limit, or check that the task ends"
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
    #[error("device code panicked at {file}:{line}{}", .message.as_ref().map(|text| format!(": {text}")).unwrap_or_default())]
    Panic {
        /// The source file.
        file: String,
        /// The line in it.
        line: u32,
        /// What the panic said. Only the CPU records this.
        message: Option<String>,
    },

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
        "`{0}` has no GPU code; give its crate a build.rs that calls `warpq_build::build()`, or use the CPU"
    )]
    NoPtx(&'static str),

    /// The PTX was compiled from a different definition.
    #[error(
        "the PTX of `{0}` has other parameters than the host's code; regenerate it, and check for fields that depend on `cfg`"
    )]
    StalePtx(&'static str),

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
    #[error("the CUDA driver failed: {0}")]
    Driver(#[from] DriverError),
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
