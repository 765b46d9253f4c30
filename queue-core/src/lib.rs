//! Everything in warpq that runs concurrently. Programs use it through the `warpq` crate, which chooses what is
//! public API.
//!
//! | Modules | Hold |
//! | --- | --- |
//! | [`task`](mod@task), [`kernel`](mod@kernel), [`view`], [`queue`] and the other files here | What users write against |
//! | [`scheduler`] | The kernel that runs a task, in each order |
//! | [`protocol`] | The memory and arguments that the host and that kernel agree on |
//! | [`platform`] | [`Warp`] on a GPU, on CPU threads and under the model checkers |
#![no_std]
#![cfg_attr(
    target_os = "cuda",
    feature(allow_internal_unstable, asm_experimental_arch, link_llvm_intrinsics),
    allow(internal_features)
)]

#[cfg(feature = "std")]
extern crate std;
// Lets this crate use its own macros, whose expansions name `::warpq`.
extern crate self as warpq;

pub mod audit;
pub mod grid;
pub mod kernel;
pub mod list;
pub mod math;
pub mod outcome;
pub mod param;
pub mod platform;
pub mod protocol;
pub mod pull;
pub mod queue;
pub mod rows;
pub mod scheduler;
pub mod service;
pub mod task;
pub mod trace;
pub mod view;

pub use bytemuck;
pub use kernel::{Compiled, Kernel};
pub use list::Appender;
pub use outcome::OutcomeView;
pub use param::Param;
pub use platform::{MemoryAccess, Warp};
pub use pull::{Pull, PullCosts};
pub use service::Handler;
pub use task::{Context, Order, Output, Task, Total};
pub use view::{Atomics, Cells, View};
pub use warpq_macros::{Param, item, kernel, service, task};

/// The path by which the macros' expansions reach this crate.
#[doc(hidden)]
pub mod __private {
    pub use crate::param;
}
