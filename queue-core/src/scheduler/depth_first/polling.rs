//! How often a busy warp checks for idle warps and for a stop.
//!
//! A poll loads words that all warps share, so a warp polls about every [`PERIOD_NS`], however long a step takes,
//! and acts on what it saw last.

use super::handoff::{has_waiters, request_help};
use crate::platform::{HOST_POLL_NS, Interrupted, Warp};
use crate::protocol::depth_first::Workspace;
use core::sync::atomic::Ordering::Relaxed;

const PERIOD_NS: u32 = 8_000;
/// Bounds the delay when short steps give way to long ones.
const MAX_STRIDE: u32 = 32;
/// A step of so many periods is far slower than sharing.
const SLOW_PERIODS: u32 = 16;
/// A warp with a backlog of more steps than this could use help, and with slow steps sooner.
const OVERLOADED_STEPS: u32 = 4;

pub struct Polling {
    /// The steps from one poll to the next.
    stride: u32,
    /// The steps before the next poll is taken, or applied.
    pub steps_left: u32,
    last_poll_ns: u32,
    /// The periods between the last two polls.
    periods: u32,
    /// The most items to hold before sharing some.
    pub max_backlog: u32,
}

/// The leader's view of the shared words. It is loaded before a step and applied after, so that the
/// step hides the latency.
#[derive(Default)]
pub struct Poll {
    pub is_taken: bool,
    head: u32,
    tail: u32,
    flags: u32,
}

impl Polling {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            stride: 1,
            steps_left: 0,
            last_poll_ns: 0,
            periods: 0,
            max_backlog: u32::MAX,
        }
    }

    /// Collective. Notes that the warp has found work, so that its wait does not count as a step.
    #[inline(always)]
    pub fn restart(&mut self, warp: impl Warp) {
        self.steps_left = 0;
        self.last_poll_ns = warp.shuffle(warp.now() as u32, 0);
    }

    #[inline(always)]
    pub fn is_slow(&self) -> bool {
        self.periods >= SLOW_PERIODS
    }

    /// Notes whether warps wait for work. Up to a step and a half, running items takes less time than
    /// handing them over, unless steps are slow.
    #[inline(always)]
    pub fn note_waiters(&mut self, warp: impl Warp, others_wait: bool) {
        self.max_backlog = match (others_wait, self.is_slow()) {
            (false, _) => u32::MAX,
            (true, false) => warp.lanes() * 3 / 2,
            (true, true) => warp.lanes(),
        };
    }

    /// Polls if that is due, and then allows one step.
    #[inline(always)]
    pub fn poll(&mut self, warp: impl Warp, workspace: &Workspace) -> Poll {
        let is_due = self.steps_left == 0;
        self.steps_left = self.steps_left.max(1);
        match is_due && warp.is_leader() {
            true => Poll {
                is_taken: true,
                head: warp.load(&workspace.control().head, Relaxed),
                tail: warp.load(&workspace.control().tail, Relaxed),
                flags: warp.load(&warp.launch().signals().flags, Relaxed),
            },
            false => Poll::default(),
        }
    }

    /// Collective. Notes whether other warps wait for work, and fails if the launch is stopping.
    #[inline(always)]
    pub fn apply(
        &mut self,
        warp: impl Warp,
        workspace: &Workspace,
        poll: Poll,
        backlog: u32,
    ) -> Result<(), Interrupted> {
        // The shuffle keeps the test here. Moved up to the load, it would wait for it.
        if warp.shuffle(poll.flags, 0) != 0 {
            return Err(Interrupted);
        }
        let others_wait = warp.any(has_waiters(poll.head, poll.tail));
        self.periods = self.elapsed(warp) / PERIOD_NS;
        self.note_waiters(warp, others_wait);
        let steps = if self.is_slow() { 1 } else { OVERLOADED_STEPS };
        if backlog > steps * warp.lanes() && !others_wait {
            request_help(warp, workspace, self.periods.max(1));
        }
        self.stride = match self.periods {
            0 => (self.stride * 2).min(MAX_STRIDE),
            1 => self.stride,
            2..SLOW_PERIODS => self.stride.div_ceil(2),
            _ => 1,
        };
        self.steps_left = self.stride - 1;
        Ok(())
    }

    /// Collective. The nanoseconds since the last poll. Now and then it polls the host.
    #[inline(always)]
    fn elapsed(&mut self, warp: impl Warp) -> u32 {
        let now = warp.shuffle(warp.now() as u32, 0);
        let last = core::mem::replace(&mut self.last_poll_ns, now);
        let is_host_poll_due = (now ^ last) > HOST_POLL_NS as u32;
        if is_host_poll_due && warp.is_leader() {
            warp.poll_host();
        }
        now.wrapping_sub(last)
    }
}
