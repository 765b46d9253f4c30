//! Work queues that live on a GPU.
//!
//! Write a [`Task`](trait@Task), open a [`Device`] and [run](Device::run) it. Resident warps pop
//! items, run the task and push more until none is left. The same call works on CPU threads.
//!
//! ```
//! use warpq::{Context, Device, Task, Total};
//!
//! /// Counts the leaves of a binary tree. An item is the height of a subtree.
//! #[warpq::task]
//! struct Leaves;
//!
//! impl Task for Leaves {
//!     type Item = u32;
//!     type Output = Total<u64>;
//!
//!     fn run(&self, height: u32, cx: &mut impl Context<Self>) {
//!         if height == 0 {
//!             cx.output().add(1);
//!         } else {
//!             cx.spawn(height - 1);
//!             cx.spawn(height - 1);
//!         }
//!     }
//! }
//!
//! let report = Device::cpu().run(Leaves, &[10])?;
//! assert_eq!(report.output, Total(1024));
//! # Ok::<(), warpq::Error>(())
//! ```
//!
//! To run on a GPU, the task's crate is `no_std` and has a `build.rs` that calls `warpq-build`.
//! For kernels of your own, see [`Kernel`](trait@Kernel), [`Queue`] and [`queue`].
#![cfg_attr(target_os = "cuda", no_std)]
#![warn(missing_debug_implementations)]

pub use warpq_core::{
    Appender, Atomics, Cells, Compiled, Context, Handler, Kernel, MemoryAccess, Order, OutcomeView,
    Output, Param, Pull, PullCosts, Task, Total, View, Warp, bytemuck, item, kernel, service, task,
};

/// What the macros' expansions and warpq's other packages need. It may change in any release.
#[doc(hidden)]
pub use warpq_core as __private;

/// Auditing a kernel of your own. A run needs only `Options::audit`.
pub mod audit {
    pub use warpq_core::audit::{Ledger, Tagged, Verdict};
}

/// Working together across the blocks of a launch.
pub mod grid {
    pub use warpq_core::grid::{GridBarrier, is_last_block, reduce};
}

/// Arithmetic that `core` lacks in `no_std` code, or does not map to the GPU's instructions.
pub mod math {
    pub use warpq_core::math::{Float, multiply_add};
}

/// The types in the methods of [`Warp`] and [`MemoryAccess`].
pub mod platform {
    #[cfg(feature = "model")]
    pub use warpq_core::platform::model;
    pub use warpq_core::platform::{Atom, Block, Interrupted, Shape, Update, Word, shared_stride};
}

/// Bounded queues for any kernel, without the scheduler.
///
/// The host owns a `Queue` and hands kernels a [`QueueView`](queue::QueueView). Each warp attaches to it, and gets a
/// [`Port`](queue::Port) whose operations are collectives.
pub mod queue {
    pub use warpq_core::queue::{
        Fifo, Grain, Kind, Locked, Next, PerChunk, PerItem, Port, QueueView, Refused, Sharded,
        Stopped, TryFifo, TryKind, Worklist,
    };
}

/// Doing a step for several values of a lane at once, so that their loads are in flight together.
pub mod rows {
    pub use warpq_core::rows::{ROWS, each_row, has, rows_where};
}

/// What [`Atomics`] can hold.
pub mod view {
    pub use warpq_core::view::Number;
}

/// The host's half, which a GPU build leaves out.
macro_rules! on_the_host {
    ($($item:item)*) => { $(#[cfg(not(target_os = "cuda"))] $item)* };
}

#[cfg(not(target_os = "cuda"))]
mod audit_log;
#[cfg(not(target_os = "cuda"))]
mod backend;
#[cfg(not(target_os = "cuda"))]
mod borrows;
#[cfg(not(target_os = "cuda"))]
mod buffer;
#[cfg(not(target_os = "cuda"))]
mod cancel;
#[cfg(not(target_os = "cuda"))]
mod device;
#[cfg(not(target_os = "cuda"))]
mod engine;
#[cfg(not(target_os = "cuda"))]
mod error;
#[cfg(not(target_os = "cuda"))]
mod host_page;
#[cfg(not(target_os = "cuda"))]
mod interop;
#[cfg(not(target_os = "cuda"))]
mod launch;
#[cfg(not(target_os = "cuda"))]
mod memory;
#[cfg(not(target_os = "cuda"))]
mod owned_list;
#[cfg(not(target_os = "cuda"))]
mod owned_queue;
#[cfg(not(target_os = "cuda"))]
mod resident;
#[cfg(not(target_os = "cuda"))]
mod run;
#[cfg(not(target_os = "cuda"))]
mod timeline;
#[cfg(not(target_os = "cuda"))]
mod turns;

on_the_host! {
    pub use audit_log::{AuditLog, AuditReport, Faults};
    pub use buffer::Buffer;
    pub use cancel::Cancel;
    pub use device::{Device, DeviceInfo, GpuInfo};
    pub use error::{Error, Result, StopReason};
    pub use interop::CudarcSlice;
    pub use engine::Grid;
    pub use launch::{LaunchOptions, PreparedKernel};
    pub use owned_list::{EventLog, List};
    pub use owned_queue::Queue;
    pub use resident::{Pending, Service, ServiceOptions, ServiceReport};
    pub use timeline::{Trace, TraceSample};
    pub use cudarc;
    pub use run::{Background, Children, IntoSeeds, Numbered, Options, Outcome, Progress, Report, ResumeOptions, Run};

    /// Locks `mutex`. No panic leaves the state behind one of this crate's locks half changed.
    fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
        mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
