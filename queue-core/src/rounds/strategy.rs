//! Choosing each round's kind from the totals of the last.
//!
//! None of it affects the result. The constants were chosen on an H100, on grids and RMAT graphs.

use super::SweepCosts;
use super::captain::pass;
use super::memory::FAN;
use super::pile::Totals;
use bytemuck::{Pod, Zeroable};

/// A round with at most this many indices cannot fill the device.
const NARROW: u64 = 1 << 15;
/// After this many narrow rounds in a row, the run goes deep.
const NARROW_ROUNDS: u32 = 8;
/// After this many rounds that had to select, it goes deep too: the budget has grown past all use.
const SELECTING_ROUNDS: u32 = 24;
/// A deep run goes wide when its entries have more than this many indices each, and are not narrow.
const HUB_INDICES: u64 = 16;
/// The steps of a deep round while most lanes are idle, and once they have been busy.
const IDLE_STEPS: u32 = 48;
const BUSY_STEPS: u32 = 32;
/// A sweep stops at each list's first hit, so it takes about this part of the indices that are left (Beamer,
/// Asanović and Patterson, SC 2012).
const SWEPT_PART: u64 = 14;
/// A wide round of up to so many indices for each lane takes little longer than its barrier.
const LIGHT_ROUND: u32 = 4;
/// Up to this many sweeps go on through a nearly finished run, which is quicker than going back to items.
const CLOSING_SWEEPS: u32 = 6;
/// Whole priorities are exact below this, so that a sweep can count on from them.
const EXACT_PRIORITIES: f32 = (1 << 24) as f32;

/// The state of a run between two rounds.
pub struct Outlook {
    /// The indices of the items that wait.
    pub waiting: u64,
    /// The indices that have been run or swept.
    pub done: u64,
    /// The lowest priority that waits, or that waited when the sweeps were opened.
    pub least: f32,
    /// The sweeps since they were opened, or 0.
    pub sweeps: u32,
}

impl Outlook {
    /// Whether a launch with so many `lanes` is to begin sweeping.
    #[inline(always)]
    pub fn favours_opening(&self, costs: SweepCosts, lanes: u32) -> bool {
        self.waiting > u64::from(LIGHT_ROUND * lanes) && self.favours_sweep(costs)
    }

    /// Whether one more sweep is quicker than items.
    #[inline(always)]
    pub fn favours_sweep(&self, SweepCosts { indices, overhead }: SweepCosts) -> bool {
        let left = indices.saturating_sub(self.done + self.waiting);
        let is_closing = (1..CLOSING_SWEEPS).contains(&self.sweeps) && left < overhead;
        indices > 0
            && self.least < EXACT_PRIORITIES
            && (SWEPT_PART * self.waiting > left.saturating_add(overhead) || is_closing)
    }
}

/// What the next round is. An enum would leave fields undefined, which then hold registers throughout.
pub struct Round {
    /// [`pass::WIDE`] runs everything.
    pub pass: u32,
    /// [`pass::SELECT`] runs the most urgent entries, with about this many indices; and [`pass::DEEP`]
    /// those up to this priority.
    pub bound: f32,
    /// The most steps that a deep round takes.
    pub steps: u32,
}

impl Round {
    /// Runs all of `input`. A wide pass counts indices in 32 bits.
    #[inline(always)]
    pub fn all_of(input: Totals) -> Self {
        let pass = if input.indices <= u32::MAX.into() {
            pass::WIDE
        } else {
            pass::DEEP
        };
        Self {
            pass,
            ..Self::CLOSING
        }
    }

    /// A deep round that is expected to end a wide run.
    const CLOSING: Self = Self {
        pass: pass::DEEP,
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
    most_then: f32,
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
                pass: pass::DEEP,
                bound: totals.least() + self.width,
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
        let least_budget = u64::from(lanes * LIGHT_ROUND).max(NARROW / 8);
        self.ran += totals.ran as f32;
        if totals.indices <= least_budget
            || totals.spread() == 0.0 && totals.indices <= u32::MAX.into()
        {
            return Round::all_of(totals);
        }
        self.selecting_rounds += 1;
        Round {
            pass: pass::SELECT,
            steps: 0,
            bound: (least_budget as f32).max(self.ran * 0.65),
        }
    }

    #[inline(always)]
    fn consider_going_deep(&mut self, totals: Totals) {
        let most = f32::from_bits(totals.most);
        if self.narrow_rounds + self.selecting_rounds == 0 {
            self.most_then = most;
        }
        self.narrow_rounds = if totals.indices <= NARROW {
            self.narrow_rounds + 1
        } else {
            0
        };
        if self.narrow_rounds > NARROW_ROUNDS || self.selecting_rounds > SELECTING_ROUNDS {
            let advance = (most - self.most_then).max(0.0)
                / (self.narrow_rounds + self.selecting_rounds - 1) as f32;
            (self.steps, self.width) = (IDLE_STEPS, advance * IDLE_STEPS as f32);
        }
    }

    /// Narrows the window when a quarter of the lanes are busy, so that repeated work costs time; and else
    /// widens it if it holds much back.
    #[inline(always)]
    fn adapt(&mut self, totals: Totals, lanes: u32) {
        if 4 * totals.ran > u64::from(self.steps * lanes.max(64 * FAN)) {
            (self.steps, self.width) = (BUSY_STEPS, self.width * 0.85);
        } else if totals.late > totals.entries / 8 {
            self.width = (self.width * 1.18)
                .max(totals.spread() / 64.0)
                .min(f32::MAX);
        }
    }
}
