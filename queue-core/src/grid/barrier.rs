//! A barrier for all blocks of a cooperative launch.
//!
//! Even and odd rounds count arrivals in separate words, so a word is not touched again until every
//! block has read it. An arrival can carry a vote to stop. All blocks therefore see the same votes, and
//! stop at the same barrier with their work in a consistent state.

use crate::platform::{Flags, Interrupted, LOOK_PERIOD_NS, Update, Warp};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A vote to stop. Arrivals are counted in the bits below.
const STOP: u64 = 1 << 48;

/// In place of the time of a look, which is even: it saw a reason to stop.
const SEEN: u32 = 1;

/// One lane's handle on the launch's barrier. Make one, and keep it for the whole kernel.
///
/// The kernel must be [`COOPERATIVE`](crate::Kernel::COOPERATIVE).
pub struct GridBarrier<W> {
    warp: W,
    round: u32,
    /// On the launch's first lane: when it last looked for a reason to stop, or [`SEEN`].
    last_look_ns: u32,
}

impl<W: Warp> GridBarrier<W> {
    /// The barrier of the launch that `warp` is in.
    #[inline(always)]
    pub fn new(warp: W) -> Self {
        Self {
            warp,
            round: 0,
            // The shortest launches end without a look.
            last_look_ns: warp.now() as u32 & !SEEN,
        }
    }

    /// Collective of the whole launch. What any lane did before it precedes what any does after.
    ///
    /// Soon after the launch is told to stop, it fails for all lanes in the same round, and is still a
    /// barrier. So are the later ones, which fail too. Only a panic ends it early.
    #[inline(always)]
    pub fn sync(&mut self) -> Result<(), Interrupted> {
        let warp = self.warp;
        // Brings every lane's accesses before the first lane's release.
        warp.sync_block();
        let goes_on = warp.thread() == 0 && !self.arrive_and_wait();
        self.round = self.round.wrapping_add(1);
        // Passes the first lane's acquire on to the others. If it has panicked, it has no vote.
        warp.any_in_block(goes_on).then_some(()).ok_or(Interrupted)
    }

    /// Returns whether the launch stops here.
    #[inline(always)]
    fn arrive_and_wait(&mut self) -> bool {
        let warp = self.warp;
        let signals = warp.launch().signals();
        let arrivals = &signals.arrivals[self.round as usize % 2];
        let arrival = 1 + if self.last_look_ns == SEEN { STOP } else { 0 };
        // Pairs with the acquire below in every other block.
        warp.update(arrivals, Update::Add, arrival, Release);
        if warp.block().index == 0 && self.last_look_ns != SEEN {
            let now = warp.now() as u32 & !SEEN;
            if now.wrapping_sub(self.last_look_ns) > LOOK_PERIOD_NS as u32 {
                warp.watch_host();
                self.last_look_ns = if warp.flags().is_empty() { now } else { SEEN };
            }
        }
        // Half of `round` wraps at 2^31, so the arrivals are compared modulo that.
        let target = (self.round / 2 + 1).wrapping_mul(warp.block().count) << 1;
        // Unlike every other wait, this one outlasts an ordinary stop: all blocks are on their way.
        let mut polls = 0_u32;
        loop {
            // An acquire on each poll would keep emptying the cache of the blocks that still work.
            if (warp.load(arrivals, Relaxed) as u32) << 1 == target {
                // Pairs with the release above in every other block.
                return warp.load(arrivals, Acquire) >= STOP;
            }
            polls = polls.wrapping_add(1);
            if polls.is_multiple_of(64) && warp.flags().has(Flags::PANICKED) {
                return true;
            }
            warp.pause(polls, 0);
        }
    }
}
