//! Deciding each pass.
//!
//! Thread 0 of every block does it, from the same totals and with no call of the task, so all blocks agree. Between
//! passes its state lies in shared memory, where it takes no registers.

use super::frontier::Totals;
use super::strategy::{PullEstimate, Round, Strategy};
use crate::Order;
use crate::platform::{Flags, Warp};
use crate::protocol::TaskLayout;
use crate::protocol::rounds::{Extent, Geometry, Status, Workspace};
use bytemuck::{Pod, Zeroable};

/// The most seeds that a pass runs, so that a stop is not put off for long.
const MAX_SEEDS_PER_PASS: u32 = 1 << 26;

/// The kinds of pass. A grid barrier follows each.
pub mod kind {
    /// Copies the waiting entries to the output, which counts them afresh, and runs seeds.
    pub const LOAD: u32 = 0;
    pub const BEGIN_PULL: u32 = 1;
    pub const PULL: u32 = 2;
    pub const END_PULL: u32 = 3;
    /// Moves the most urgent entries to the side frontier, for the wide pass that follows.
    pub const SELECT: u32 = 4;
    pub const WIDE: u32 = 5;
    pub const DEEP: u32 = 6;
    pub const EXIT: u32 = 7;
}

/// The kinds of pass, as a timeline names them.
pub const PASS_NAMES: [&str; kind::EXIT as usize] = [
    "load",
    "begin pull",
    "pull",
    "end pull",
    "select",
    "wide",
    "deep",
];

/// What all lanes are to do next.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Plan {
    /// One of [`kind`].
    pub kind: u32,
    /// The frontier to read, and how much it holds.
    pub input: u32,
    pub extent: Extent,
    /// The frontiers to write.
    pub output: u32,
    pub side: u32,
    /// The set of counters to add to.
    pub counters: u32,
    /// The entries past which the output is nearly full.
    pub limit: u32,
    /// The seeds to run, the steps of a deep pass, or the pull steps so far.
    pub count: u32,
    /// The first of those seeds.
    pub first_seed: u32,
    /// The input's least priority, its greatest, and the base of its histogram.
    pub min: f32,
    pub max: f32,
    pub base: f32,
    /// The window of a deep pass, or the budget of a selection.
    pub bound: f32,
    padding: u32,
}

/// What does not change during a launch.
#[derive(Clone, Copy)]
pub struct Setting<'a, W> {
    pub warp: W,
    pub workspace: &'a Workspace,
    pub task: TaskLayout,
    /// The run's seeds in all.
    pub seeds: u32,
}

impl<W: Warp> Setting<'_, W> {
    /// The entries that a frontier holds besides the slack.
    #[inline(always)]
    fn room(&self) -> u32 {
        let slack_per_block = Geometry::new(self.task, self.warp.shape()).slack_per_block;
        self.workspace.capacity - self.warp.block().count * slack_per_block
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Planner {
    pub plan: Plan,
    pub status: Status,
    strategy: Strategy,
}

impl Planner {
    /// Plans a launch's first pass.
    #[inline(always)]
    pub fn new(setting: Setting<'_, impl Warp>) -> Self {
        let status = setting.workspace.earlier;
        let mut planner = Self {
            status,
            ..Self::zeroed()
        };
        (planner.plan.count, planner.plan.min) = (status.pull_steps, status.least);
        match status.pull_steps {
            0 => planner.begin_load(setting),
            _ => planner.begin_round(kind::PULL),
        }
        planner
    }

    /// Plans the pass after the one that has just ended.
    #[inline(always)]
    pub fn advance(&mut self, setting: Setting<'_, impl Warp>, is_stopping: bool) {
        let (warp, counters) = (setting.warp, setting.workspace.counters());
        let (ended, set) = (self.plan.kind, self.plan.counters as usize % 3);
        let is_breadth_first = matches!(setting.task.order, Order::BreadthFirst);
        // In the first three cases the round goes on. Other blocks may already be adding to its output's counters,
        // so those must not be read.
        if ended == kind::BEGIN_PULL {
            self.plan.kind = kind::PULL;
            return;
        }
        if !is_breadth_first && ended == kind::SELECT {
            return self.run_side(counters.sides[set].read(warp).1);
        }
        if is_breadth_first && ended == kind::LOAD && self.status.deferred.entries > 0 {
            return self.run_side(self.status.deferred);
        }
        let totals;
        (totals, self.plan.extent) = counters.outputs[set].read(warp);
        if is_breadth_first {
            self.status.deferred = counters.sides[set].read(warp).1;
        }
        if warp.block().index == 0 {
            // Every block has read these, and none adds to them before the next barrier.
            counters.outputs[(set + 2) % 3].clear(warp);
            counters.sides[(set + 2) % 3].clear(warp);
        }
        self.plan.counters = (set as u32 + 1) % 3;
        // A launch that has only copied entries has made no progress yet, so it does not obey a stop.
        let has_run = ended != kind::LOAD || self.plan.count > 0;
        self.note_round(totals, setting.seeds, has_run);
        match ended {
            kind::PULL => self.after_pull_step(setting.workspace, totals, is_stopping),
            _ => self.after_round(setting, totals, is_stopping && has_run),
        }
    }

    /// Brings the status up to date.
    #[inline(always)]
    fn note_round(&mut self, totals: Totals, seeds: u32, has_run: bool) {
        let (plan, status) = (&self.plan, &mut self.status);
        status.done += if plan.kind == kind::PULL {
            status.waiting
        } else {
            totals.ran
        };
        status.next_seed += if plan.kind == kind::LOAD {
            plan.count
        } else {
            0
        };
        (status.frontier, status.side) = (plan.output, plan.side);
        (status.entries, status.waiting) = (totals.entries, totals.indices);
        let is_whole = status.next_seed == seeds && status.deferred.entries == 0;
        status.rounds = status.rounds.wrapping_add(u32::from(has_run && is_whole));
    }

    #[inline(always)]
    fn begin_round(&mut self, kind: u32) {
        let Status { frontier, side, .. } = self.status;
        self.plan = Plan {
            kind,
            input: frontier,
            side,
            output: 3 - frontier - side,
            limit: u32::MAX,
            ..self.plan
        };
    }

    /// Plans to run as many seeds as surely fit the output.
    #[inline(always)]
    fn begin_load(&mut self, setting: Setting<'_, impl Warp>) {
        let Status {
            entries, next_seed, ..
        } = self.status;
        self.begin_round(kind::LOAD);
        let fitting = (setting.workspace.capacity - entries) / setting.task.max_spawns.max(1);
        self.plan.count = (setting.seeds - next_seed)
            .min(fitting)
            .min(MAX_SEEDS_PER_PASS);
        (self.plan.first_seed, self.plan.extent.entries) = (next_seed, entries);
        self.plan.limit = setting.room();
    }

    /// Plans a wide pass on the side frontier, with the same output. The round's input is free by now.
    #[inline(always)]
    fn run_side(&mut self, extent: Extent) {
        let Plan { input, side, .. } = self.plan;
        self.plan = Plan {
            kind: kind::WIDE,
            input: side,
            side: input,
            extent,
            ..self.plan
        };
    }

    #[inline(always)]
    fn after_round(&mut self, setting: Setting<'_, impl Warp>, totals: Totals, is_stopping: bool) {
        let Setting {
            warp,
            workspace,
            seeds,
            ..
        } = setting;
        self.status.peak = self.status.peak.max(totals.entries);
        self.begin_round(kind::EXIT);
        if !self.status.has_work(seeds) || is_stopping || totals.must_stop() {
            return;
        }
        if setting.room() <= self.status.room_needed() || totals.indices > workspace.max_waiting {
            return warp.raise(Flags::GROW);
        }
        if self.status.next_seed < seeds || self.status.deferred.entries > 0 {
            return self.begin_load(setting);
        }
        self.plan = Plan {
            base: self.plan.min,
            min: totals.min_priority(),
            max: totals.max_priority(),
            ..self.plan
        };
        let lanes = warp.count() * warp.lanes();
        if self
            .pull_estimate(0)
            .favours_beginning(workspace.pull_costs, lanes)
        {
            (self.plan.kind, self.plan.count) = (kind::BEGIN_PULL, 0);
            self.strategy = Strategy::zeroed();
            return;
        }
        let Round { kind, bound, steps } = match setting.task.order {
            Order::Priority => self.strategy.next(totals, lanes),
            Order::BreadthFirst | Order::DepthFirst => Round::WIDE,
        };
        self.plan = Plan {
            kind,
            bound,
            count: steps,
            limit: setting.room() - totals.entries,
            ..self.plan
        };
    }

    #[inline(always)]
    fn after_pull_step(&mut self, workspace: &Workspace, totals: Totals, is_stopping: bool) {
        self.status.entries = 0;
        self.plan.count += 1;
        let fits = totals.entries <= workspace.capacity;
        // Ranges that do not fit a frontier stay with the task, and the next launch goes on pulling.
        let pauses = is_stopping && !fits && totals.indices > 0;
        (self.status.pull_steps, self.status.least) = match pauses {
            true => (self.plan.count, self.plan.min),
            false => (0, 0.0),
        };
        let favours_step = self
            .pull_estimate(self.plan.count)
            .favours_step(workspace.pull_costs);
        self.begin_round(if totals.indices == 0 || pauses {
            kind::EXIT
        } else if fits && (is_stopping || !favours_step) {
            kind::END_PULL
        } else {
            kind::PULL
        });
    }

    #[inline(always)]
    fn pull_estimate(&self, steps: u32) -> PullEstimate {
        PullEstimate {
            waiting: self.status.waiting,
            done: self.status.done,
            least: self.plan.min,
            steps,
        }
    }
}
