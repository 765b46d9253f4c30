//! Experiments on the memory model.
//!
//! The weakened forms race on purpose. That is undefined in Rust, so the host runs them only on a GPU,
//! where the PTX has been read: each is a plain load or store, in bounds, whose value is only compared.

mod barriers;
mod lock;
mod message;
mod stores;

pub use barriers::{LastBlock, Neighbours, SharedWrite};
pub use lock::{Event, Lock, Logging};
pub use message::Message;
pub use stores::{RacingStores, Target};

use warpq::{Atomics, Param, Warp};

/// Two counters that every experiment adds to: trials, then violations.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Score<'a>(pub Atomics<'a, u64>);

/// One lane's part of a [`Score`].
#[derive(Default)]
struct Marks {
    trials: u32,
    violations: u32,
}

impl Marks {
    #[inline(always)]
    fn trial(&mut self, holds: bool) {
        self.trials += 1;
        self.violations += u32::from(!holds);
    }
}

impl Score<'_> {
    #[inline(always)]
    fn add(&self, marks: Marks) {
        self.0.fetch_add(0, marks.trials.into());
        self.0.fetch_add(1, marks.violations.into());
    }
}

/// Which barrier an experiment uses.
pub mod barrier {
    /// None.
    pub const NONE: u32 = 0;
    /// The warp's.
    pub const WARP: u32 = 1;
    /// The block's.
    pub const BLOCK: u32 = 2;
    /// The grid's.
    pub const GRID: u32 = 3;
}

/// Passes the barrier of a warp or a block, or none.
#[inline(always)]
fn pass(warp: impl Warp, which: u32) {
    match which {
        barrier::WARP => warp.sync(),
        barrier::BLOCK => warp.sync_block(),
        _ => {}
    }
}

/// Holds this lane back for a moment, so that others get ahead.
#[inline(always)]
fn dawdle(warp: impl Warp) {
    warp.pause(7, 2000);
}
