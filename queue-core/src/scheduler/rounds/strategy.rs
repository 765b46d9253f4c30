//! Choosing each round's kind from the totals of the last.
//!
//! None of it affects the result. The constants were chosen on an H100, on grids and RMAT graphs.

use super::frontier::Totals;
use super::planner::kind;
use crate::PullCosts;
use bytemuck::{Pod, Zeroable};

/// A round with at most this many indices cannot fill the device.
const NARROW: u64 = 1 << 15;
/// After this many narrow rounds in a row, the run goes deep.
const NARROW_ROUNDS: u32 = 8;
/// After this many rounds that had to select, it goes deep too, since the budget no longer holds anything back.
const SELECTING_ROUNDS: u32 = 24;
/// A deep run goes wide when its entries have more than this many indices each, and are not narrow.
const HUB_INDICES: u64 = 16;
/// The steps of a deep round while most lanes are idle, and once they have been busy.
const IDLE_STEPS: u32 = 48;
const BUSY_STEPS: u32 = 32;
/// A pull step stops at each list's first hit, so it takes about this part of the indices that are left (Beamer,
/// Asanović and Patterson, SC 2012).
const PULLED_PART: u64 = 14;
/// A wide round of up to so many indices for each lane takes little longer than its barrier.
const LIGHT_ROUND: u32 = 4;
/// Up to this many pull steps go on through a nearly finished run, which is quicker than going back to items.
const CLOSING_PULL_STEPS: u32 = 6;
/// Whole priorities are exact below this, so that a pull step can count on from them.
const EXACT_PRIORITIES: f32 = (1 << 24) as f32;

/// What decides whether to pull.
pub struct PullEstimate {
    /// The indices of the items that wait.
    pub waiting: u64,
    /// The indices that have been run, or that pull steps stood for.
    pub done: u64,
    /// The lowest priority that waits, or that waited when pulling began.
    pub least: f32,
    /// The pull steps since then, or 0.
    pub steps: u32,
}

impl PullEstimate {
    /// Whether a launch with so many `lanes` is to begin pulling.
    #[inline(always)]
    pub fn favours_beginning(&self, costs: PullCosts, lanes: u32) -> bool {
        self.waiting > u64::from(LIGHT_ROUND * lanes) && self.favours_step(costs)
    }

    /// Whether one more pull step is quicker than items.
    #[inline(always)]
    pub fn favours_step(&self, PullCosts { indices, overhead }: PullCosts) -> bool {
        let left = indices.saturating_sub(self.done + self.waiting);
        let is_closing = (1..CLOSING_PULL_STEPS).contains(&self.steps) && left < overhead;
        indices > 0
            && self.least < EXACT_PRIORITIES
            && (PULLED_PART * self.waiting > left.saturating_add(overhead) || is_closing)
    }
}

/// What the next round is. An enum would leave fields undefined, which then hold registers throughout.
pub struct Round {
    /// [`kind::WIDE`] runs everything.
    pub kind: u32,
    /// [`kind::SELECT`] runs the most urgent entries, with about this many indices; and [`kind::DEEP`]
    /// those up to this priority.
    pub bound: f32,
    /// The most steps that a deep round takes.
    pub steps: u32,
}

impl Round {
    /// Runs all of the input.
    pub const WIDE: Self = Self {
        kind: kind::WIDE,
        ..Self::CLOSING
    };

    /// A deep round that is expected to end a wide run.
    const CLOSING: Self = Self {
        kind: kind::DEEP,
        bound: f32::MAX,
        steps: 8,
    };
}

/// Zeros are the start of a run.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Strategy {
    /// The indices run since the run last went wide.
    ran: f32,
    /// The steps of a deep round, or 0 if the run is wide; and the width of its window.
    steps: u32,
    width: f32,
    narrow_rounds: u32,
    selecting_rounds: u32,
    /// The greatest priority when the narrow or the selecting rounds began.
    earlier_max: f32,
}

impl Strategy {
    /// The next round of a launch with so many `lanes`, after one that left `totals`.
    #[inline(always)]
    pub fn next(&mut self, totals: Totals, lanes: u32) -> Round {
        let has_hubs = totals.indices > NARROW.max(HUB_INDICES * u64::from(totals.entries));
        match self.steps {
            0 => self.consider_going_deep(totals),
            _ if has_hubs => *self = Self::zeroed(),
            _ => self.adapt(totals, lanes),
        }
        if self.steps != 0 {
            return Round {
                kind: kind::DEEP,
                bound: totals.min_priority() + self.width,
                steps: self.steps,
            };
        }
        // The last few rounds of a wide run are mostly barriers.
        if totals.indices
            <= NARROW
                .min(totals.ran / 8)
                .min(HUB_INDICES * u64::from(totals.entries))
        {
            return Round::CLOSING;
        }
        // The budget grows with the work done, so the rounds are few and little is run too early.
        let min_budget = u64::from(lanes * LIGHT_ROUND).max(NARROW / 8);
        self.ran += totals.ran as f32;
        if totals.indices <= min_budget || totals.spread() == 0.0 {
            return Round::WIDE;
        }
        self.selecting_rounds += 1;
        Round {
            kind: kind::SELECT,
            steps: 0,
            bound: (min_budget as f32).max(self.ran * 0.65),
        }
    }

    #[inline(always)]
    fn consider_going_deep(&mut self, totals: Totals) {
        let max = totals.max_priority();
        if self.narrow_rounds + self.selecting_rounds == 0 {
            self.earlier_max = max;
        }
        self.narrow_rounds = if totals.indices <= NARROW {
            self.narrow_rounds + 1
        } else {
            0
        };
        if self.narrow_rounds > NARROW_ROUNDS || self.selecting_rounds > SELECTING_ROUNDS {
            let advance = (max - self.earlier_max).max(0.0)
                / (self.narrow_rounds + self.selecting_rounds - 1) as f32;
            (self.steps, self.width) = (IDLE_STEPS, advance * IDLE_STEPS as f32);
        }
    }

    /// Narrows the window when a quarter of the lanes are busy, so that repeated work costs time; and else
    /// widens it if it holds much back.
    #[inline(always)]
    fn adapt(&mut self, totals: Totals, lanes: u32) {
        if 4 * totals.ran > u64::from(self.steps * lanes.max(256)) {
            (self.steps, self.width) = (BUSY_STEPS, self.width * 0.85);
        } else if totals.late > totals.entries / 8 {
            self.width = (self.width * 1.18)
                .max(totals.spread() / 64.0)
                .min(f32::MAX);
        }
    }
}
