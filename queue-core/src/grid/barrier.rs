//! A barrier for all blocks of a cooperative launch.
//!
//! Even and odd rounds count arrivals in separate words, so a word is not touched again until every
//! block has read it. An arrival can carry a vote to stop. All blocks therefore see the same votes, and
//! stop at the same barrier with their work in a consistent state.
//!
//! A block that returns from the kernel never arrives. The others notice that it has left, and their
//! barrier is *broken*: it fails from then on, without waiting.

use crate::platform::{Flags, HOST_POLL_NS, Interrupted, Update, Warp};
use bytemuck::{Pod, Zeroable};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A vote to stop. Arrivals are counted in the bits below.
const STOP: u64 = 1 << 48;

/// In place of the time of a poll: the block has seen a reason to stop.
const STOPPING: u32 = 1;
/// In place of the time of a poll: another block has left or panicked.
const BROKEN: u32 = 2;

/// What a block remembers between barriers. It starts as zeros.
#[doc(hidden)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct BarrierState {
    round: u32,
    /// In the first block, when it last polled for a reason to stop, as a multiple of 4. Or [`STOPPING`], or
    /// [`BROKEN`].
    last_poll_ns: u32,
    /// Whether the block has called [`is_last_block`](super::is_last_block).
    pub(super) has_finished: u32,
}

/// One lane's handle on the launch's barrier. All handles of a launch are the same barrier.
///
/// Only a [`COOPERATIVE`](crate::Kernel::COOPERATIVE) kernel can make one:
///
/// ```
/// # extern crate warpq_core as warpq; use warpq::{Kernel, Warp, grid::GridBarrier};
/// # #[derive(Clone, Copy, warpq::Param)] #[repr(C)] struct Steps;
/// impl Kernel for Steps {
///     const COOPERATIVE: bool = true;
///
///     fn run(&self, warp: impl Warp) {
///         let mut barrier = GridBarrier::new(warp);
///         for _ in 0..10 {
///             if barrier.sync().is_err() {
///                 return;
///             }
///         }
///     }
/// }
/// ```
#[derive(Debug)]
pub struct GridBarrier<W> {
    warp: W,
}

impl<W: Warp> GridBarrier<W> {
    /// The barrier of the launch that `warp` is in.
    #[inline(always)]
    pub fn new(warp: W) -> Self {
        const {
            assert!(
                W::HAS_GRID_BARRIER,
                "only a `Kernel` with `const COOPERATIVE: bool = true` has a grid barrier"
            );
        }
        Self { warp }
    }

    /// The barrier of one of warpq's schedulers, whose blocks all leave after the same round.
    #[inline(always)]
    pub(crate) fn of_scheduler(warp: W) -> Self {
        Self { warp }
    }

    /// Collective of the whole launch. What any lane did before it precedes what any does after.
    ///
    /// Soon after the launch is told to stop, it fails for all lanes in the same round, and is still a
    /// barrier. So are the later ones, which fail too.
    ///
    /// It also fails, and is no barrier, once a lane has panicked or a block has returned from the kernel.
    /// A block that returns early while the launch is not stopping makes the launch fail.
    #[inline(always)]
    pub fn sync(&mut self) -> Result<(), Interrupted> {
        let warp = self.warp;
        // Brings every lane's accesses before the first lane's release.
        warp.sync_block();
        let goes_on = warp.thread() == 0 && self.arrive_and_wait();
        // Passes the first lane's acquire on to the others. If it has panicked it does not vote, which fails.
        if warp.any_in_block(goes_on) {
            return Ok(());
        }
        if W::HAS_GRID_BARRIER && warp.is_leader() && warp.flags().is_empty() {
            warp.raise(Flags::BROKEN_BARRIER);
        }
        Err(Interrupted)
    }

    /// The part of the block's first lane. Returns whether the launch goes on.
    #[inline(always)]
    fn arrive_and_wait(&self) -> bool {
        let warp = self.warp;
        // SAFETY: this is the block's first lane.
        let mut state = unsafe { warp.barrier_state() };
        if W::HAS_GRID_BARRIER && state.last_poll_ns == BROKEN {
            return false;
        }
        let arrivals = &warp.launch().signals().arrivals[state.round as usize % 2];
        let vote = if state.last_poll_ns == STOPPING {
            STOP
        } else {
            0
        };
        // Pairs with the acquire below in every other block.
        warp.update(arrivals, Update::Add, 1 + vote, Release);
        if warp.block().index == 0 && vote == 0 {
            state.last_poll_ns = self.poll_for_stop(state);
        }
        // Half of `round` wraps at 2^31, so the arrivals are compared modulo that.
        let target = (state.round / 2 + 1).wrapping_mul(warp.block().count) << 1;
        state.round = state.round.wrapping_add(1);
        // SAFETY: as above.
        unsafe { warp.set_barrier_state(state) };
        // An acquire on each poll would keep emptying the cache of the blocks that still work.
        let is_complete = || (warp.load(arrivals, Relaxed) as u32) << 1 == target;
        // Unlike every other wait, this one outlasts an ordinary stop: all blocks are on their way.
        let mut polls = 0_u32;
        while !is_complete() {
            polls = polls.wrapping_add(1);
            let has_panicked = polls.is_multiple_of(64) && warp.flags().has(Flags::PANICKED);
            // A block may also have left because this round is complete.
            if has_panicked || self.has_block_left(polls) && !is_complete() {
                state.last_poll_ns = BROKEN;
                // SAFETY: as above.
                unsafe { warp.set_barrier_state(state) };
                return false;
            }
            warp.pause(polls, 0);
        }
        // Pairs with the release above in every other block.
        warp.load(arrivals, Acquire) < STOP
    }

    /// Polls for a reason to stop if that is due, and returns the new `last_poll_ns`.
    #[inline(always)]
    fn poll_for_stop(&self, state: BarrierState) -> u32 {
        let (warp, now) = (self.warp, self.warp.now() as u32 & !3);
        if state.round == 0 {
            // The shortest launches end without a poll.
            return now;
        }
        if now.wrapping_sub(state.last_poll_ns) <= HOST_POLL_NS as u32 {
            return state.last_poll_ns;
        }
        warp.poll_host();
        if warp.flags().is_empty() {
            now
        } else {
            STOPPING
        }
    }

    /// Whether a block has returned from the kernel. It looks only after some numbers of `polls`.
    #[inline(always)]
    fn has_block_left(&self, polls: u32) -> bool {
        let warp = self.warp;
        let has_left = W::HAS_GRID_BARRIER
            && polls.is_multiple_of(W::POLLS_PER_STOP_CHECK)
            && warp.load(&warp.launch().signals().left_blocks, Relaxed) != 0;
        if has_left {
            // Pairs with the release in `Signals::count_left_block`: the arrivals that it saw are seen.
            warp.fence(Acquire);
        }
        has_left
    }
}
