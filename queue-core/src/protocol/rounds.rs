//! The memory of the scheduler that runs in rounds.

use super::{Span, TaskLayout};
use crate::platform::Shape;
use crate::rows::ROWS;
use crate::scheduler::rounds::Counters;
use crate::{Order, PullCosts};
use bytemuck::{Pod, Zeroable};

/// A round reads one frontier and writes another. The third, its *side* frontier, takes a selection, or the part
/// of a generation that has to wait.
pub const FRONTIERS: usize = 3;
/// The most warps in a block.
pub(crate) const MAX_WARPS: u32 = 8;

/// The sizes that follow from a task and a platform.
///
/// Large items get smaller blocks and buffers, so that a block needs less shared memory than one warp does depth
/// first, or else little enough for any card.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The warps in a block on a GPU.
    pub warps_per_block: u32,
    /// The entries that a warp buffers in shared memory before it appends them to the output.
    pub(crate) buffer_len: u32,
    /// The same for the side frontier.
    pub(crate) side_buffer_len: u32,
    /// The entries in each of a block's two queues of a deep pass.
    pub(crate) queue_len: u32,
    /// Whether a lane of a wide pass loads [`ROWS`] indices at once.
    pub(crate) has_rows: bool,
    /// The indices of an entry that a deep step runs, and the pieces that it cuts the rest into.
    pub(crate) fan: u32,
    /// The entries that a block may still append, beyond its input, once the output is nearly full: each warp
    /// ends its batch and empties its buffer, and a deep pass ends its step and empties its queue.
    pub slack_per_block: u32,
}

impl Geometry {
    /// The sizes for this task on this platform.
    #[inline(always)]
    pub const fn new(task: TaskLayout, Shape { lanes, page }: Shape) -> Self {
        let entry_bytes = task.shared_stride + task.span_bytes();
        let warps_per_block = match entry_bytes {
            0..=32 => MAX_WARPS,
            33..=64 => 4,
            65..=224 => 2,
            _ => 1,
        };
        let (buffer_len, side_buffer_len) = match entry_bytes {
            0..=64 => (2 * page + lanes, page + lanes),
            _ => (lanes, lanes),
        };
        // The model's small pages keep its cases small.
        let queue_len = if page < 32 {
            2 * page
        } else {
            warps_per_block * page
        };
        let rows = if task.has_ranges && task.shared_stride <= 24 {
            ROWS as u32
        } else {
            1
        };
        let (fan, pieces) = if task.has_ranges { (4, 4) } else { (1, 0) };
        let deep = match task.order {
            Order::Priority => (fan * task.max_spawns + pieces + 1) * queue_len,
            _ => 0,
        };
        Self {
            warps_per_block,
            buffer_len,
            side_buffer_len,
            queue_len,
            has_rows: rows > 1,
            fan,
            slack_per_block: deep
                + warps_per_block * (2 * buffer_len + rows * lanes * task.max_spawns + 1),
        }
    }
}

/// How much of a frontier is in use.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    /// Its entries.
    pub entries: u32,
    /// The first so many entries have fewer than 2<sup>32</sup> indices, which is what a wide pass can run.
    pub first_entries: u32,
    /// Their indices.
    pub first_indices: u32,
}

/// Where a run stands between two rounds, and so between two launches.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Status {
    /// The indices that have been run, or that pull steps stood for.
    pub done: u64,
    /// The indices that wait, or that the next pull step stands for.
    pub waiting: u64,
    /// The first seed that has not run.
    pub next_seed: u32,
    /// The frontier that holds the waiting entries.
    pub frontier: u32,
    /// How many they are.
    pub entries: u32,
    /// The side frontier. It is not `frontier`.
    pub side: u32,
    /// Breadth first, the part of the last generation that has not run. It is in the side frontier.
    pub deferred: Extent,
    /// The most entries that any round left.
    pub peak: u32,
    /// The rounds.
    pub rounds: u32,
    /// If the launch stopped between two pull steps, those so far; else 0.
    pub pull_steps: u32,
    /// The least priority of the ranges that those steps stand for.
    pub least: f32,
    padding: u32,
}

impl Status {
    /// That of a run that has not started.
    pub fn at_start() -> Self {
        Self {
            side: 2,
            ..Self::default()
        }
    }

    /// Whether a run of so many `seeds` has work left.
    #[inline(always)]
    pub fn has_work(&self, seeds: u32) -> bool {
        self.next_seed < seeds || self.entries | self.deferred.entries | self.pull_steps != 0
    }

    /// The room beyond the slack that a frontier needs for the next round: more than this.
    #[inline(always)]
    pub fn room_needed(&self) -> u32 {
        self.entries.max(self.deferred.entries).saturating_mul(2)
    }
}

/// The scheduler's state.
#[repr(C)]
pub struct Control {
    /// Written when the launch ends.
    pub status: Status,
    pub(crate) counters: Counters,
}

/// The memory of one launch. Every array is aligned to 16, and has one frontier after another.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Workspace {
    /// In the launch's state.
    pub control: *mut Control,
    /// The stored items.
    pub items: *mut u8,
    /// Their spans, if the task has ranges.
    pub spans: *mut Span,
    /// The exclusive prefix sum of the spans' lengths, modulo 2<sup>32</sup>, if the task has ranges.
    pub offsets: *mut u32,
    /// What the last launch left.
    pub earlier: Status,
    /// Zeros if the task has no pull steps.
    pub pull_costs: PullCosts,
    /// The launch stops for a larger grid when more indices than this wait.
    pub max_waiting: u64,
    /// The entries that a frontier holds: a multiple of 16, and more than the grid's slack and the room needed.
    pub capacity: u32,
}

impl Workspace {
    #[inline(always)]
    pub(crate) fn counters(&self) -> &Counters {
        // SAFETY: the host keeps the state alive during the launch.
        unsafe { &(*self.control).counters }
    }
}
