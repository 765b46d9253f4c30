//! How often a busy warp looks up from its work.
//!
//! Looking costs loads of words that all warps share, so a warp does it about every [`PERIOD_NS`],
//! however long a step takes, and acts on what it saw last.

use super::{
    Workspace,
    handoff::{call_reserves, has_waiters},
};
use crate::platform::{Interrupted, LOOK_PERIOD_NS, Warp};
use core::sync::atomic::Ordering::Relaxed;

const PERIOD_NS: u32 = 8_000;
/// Bounds the delay when short steps give way to long ones.
const LONGEST_STRIDE: u32 = 32;
/// A step of so many periods is far slower than sharing.
const SLOW_PERIODS: u32 = 16;
/// A warp with a backlog of more steps than this could use help, and with slow steps sooner.
const SWAMPED_STEPS: u32 = 4;

pub struct Pace {
    /// The steps from one glance to the next.
    stride: u32,
    /// The steps before the next glance is taken, or reviewed.
    pub steps_left: u32,
    last_glance_ns: u32,
    /// The periods between the last two glances.
    periods: u32,
    /// The most items to hold before sharing some.
    pub most_backlog: u32,
}

/// The leader's view of the shared words. It is loaded before a step and reviewed after, so that the
/// step hides the latency.
#[derive(Default)]
pub struct Glance {
    pub is_taken: bool,
    head: u32,
    tail: u32,
    flags: u32,
}

impl Pace {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            stride: 1,
            steps_left: 0,
            last_glance_ns: 0,
            periods: 0,
            most_backlog: u32::MAX,
        }
    }

    /// Collective. Notes that the warp has found work, so that its wait does not count as a step.
    #[inline(always)]
    pub fn restart(&mut self, warp: impl Warp) {
        self.steps_left = 0;
        self.last_glance_ns = warp.shuffle(warp.now() as u32, 0);
    }

    #[inline(always)]
    pub fn is_slow(&self) -> bool {
        self.periods >= SLOW_PERIODS
    }

    /// Notes whether warps wait for work. Up to a step and a half, running items takes less time than
    /// handing them over, unless steps are slow.
    #[inline(always)]
    pub fn note_waiters(&mut self, warp: impl Warp, others_wait: bool) {
        self.most_backlog = match (others_wait, self.is_slow()) {
            (false, _) => u32::MAX,
            (true, false) => warp.lanes() * 3 / 2,
            (true, true) => warp.lanes(),
        };
    }

    /// Takes a glance if one is due, and then allows one step.
    #[inline(always)]
    pub fn glance(&mut self, warp: impl Warp, workspace: &Workspace) -> Glance {
        let is_due = self.steps_left == 0;
        self.steps_left = self.steps_left.max(1);
        match is_due && warp.is_leader() {
            true => Glance {
                is_taken: true,
                head: warp.load(&workspace.control().head, Relaxed),
                tail: warp.load(&workspace.control().tail, Relaxed),
                flags: warp.load(&warp.launch().signals().flags, Relaxed),
            },
            false => Glance::default(),
        }
    }

    /// Collective. Notes whether other warps wait for work, and fails if the launch is stopping.
    #[inline(always)]
    pub fn review(
        &mut self,
        warp: impl Warp,
        workspace: &Workspace,
        glance: Glance,
        backlog: u32,
    ) -> Result<(), Interrupted> {
        // The shuffle keeps the test here. Moved up to the load, it would wait for it.
        if warp.shuffle(glance.flags, 0) != 0 {
            return Err(Interrupted);
        }
        let others_wait = warp.any(has_waiters(glance.head, glance.tail));
        self.periods = self.lap(warp) / PERIOD_NS;
        self.note_waiters(warp, others_wait);
        let steps = if self.is_slow() { 1 } else { SWAMPED_STEPS };
        if backlog > steps * warp.lanes() && !others_wait {
            call_reserves(warp, workspace, self.periods.max(1));
        }
        self.stride = match self.periods {
            0 => (self.stride * 2).min(LONGEST_STRIDE),
            1 => self.stride,
            2..SLOW_PERIODS => self.stride.div_ceil(2),
            _ => 1,
        };
        self.steps_left = self.stride - 1;
        Ok(())
    }

    /// Collective. The nanoseconds since the last glance. Now and then it looks at the host.
    #[inline(always)]
    fn lap(&mut self, warp: impl Warp) -> u32 {
        let now = warp.shuffle(warp.now() as u32, 0);
        let last = core::mem::replace(&mut self.last_glance_ns, now);
        let entered_next_look_period = (now ^ last) > LOOK_PERIOD_NS as u32;
        if entered_next_look_period && warp.is_leader() {
            warp.watch_host();
        }
        now.wrapping_sub(last)
    }
}
