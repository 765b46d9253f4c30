//! What only warpq's own algorithms need of a platform: stop flags, barrier state and compiler hints.

use super::{Flags, Launch, MemoryAccess, Update, Warp};
use crate::grid::BarrierState;
use core::sync::atomic::Ordering::Relaxed;

/// The part of a [`Warp`] that is not public API.
#[doc(hidden)]
pub trait WarpInternals: MemoryAccess {
    /// A waiting warp checks for a stop signal once in this many polls.
    const POLLS_PER_STOP_CHECK: u32;

    /// Whether the kernel may use a [`GridBarrier`](crate::grid::GridBarrier).
    const HAS_GRID_BARRIER: bool;

    /// The launch's signals and limits.
    fn launch(&self) -> &Launch;

    /// The block's state in the grid barrier.
    ///
    /// # Safety
    /// Only the block's first lane uses it.
    unsafe fn barrier_state(self) -> BarrierState;

    /// Replaces that state.
    ///
    /// # Safety
    /// Only the block's first lane uses it.
    unsafe fn set_barrier_state(self, state: BarrierState);

    /// Collective of a warp in which no lane has panicked. Returns this same handle, but opaque to the compiler,
    /// so that values computed from it are not hoisted out of a long loop, where they would hold registers.
    #[inline(always)]
    fn rematerialize(self) -> Self {
        self
    }

    /// This handle, as a scheduler passes it to a task's own collectives. It has no block barrier.
    fn for_task(self) -> impl Warp;

    /// Collective. The check that each collective makes: it fails the launch unless the whole warp is here
    /// with the same `token`. The collectives have the tokens below 16.
    #[inline(always)]
    fn require_converged(self, _token: u32) {}

    /// Collective. Keeps the GPU's compiler from moving code across this point. After loads, that makes it issue
    /// them all now, where it would delay each until its use and their latencies would add up.
    #[inline(always)]
    fn keep_order(self) {}

    /// Turns the host's signals and the time limit into stop flags. One lane calls it.
    fn poll_host(self);

    /// Stops the launch, and tells the host `reason`.
    #[inline(always)]
    fn raise(self, reason: Flags) {
        let flags = &self.launch().signals().flags;
        self.update(flags, Update::Or, reason.bits(), Relaxed);
    }

    /// The reasons for which the launch has been told to stop.
    #[inline(always)]
    fn flags(self) -> Flags {
        bytemuck::cast(self.load(&self.launch().signals().flags, Relaxed))
    }
}
