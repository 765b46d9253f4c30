//! What a user writes to have items scheduled.

use crate::{Param, Pull};
use bytemuck::{Pod, Zeroable};
use core::convert::Infallible;
use core::ops::{Add, Range};

/// The largest [`Task::MAX_SPAWNS`].
pub const SPAWN_LIMIT: u32 = 8;

/// The order in which a task's items run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Each warp takes its newest items first, and gives its oldest to idle warps. For trees and branch and bound.
    #[default]
    DepthFirst,
    /// One generation after another: first all seeds, then all that they spawned, and so on. Each generation sees
    /// all that the earlier ones wrote.
    BreadthFirst,
    /// First all seeds, and then roughly by [`Task::priority`]. For shortest paths and best-first search.
    Priority,
}

/// What to do with one item. Declare one with [`task`](macro@crate::task).
///
/// The scheduler calls [`Task::run`] exactly once for each seed and each spawned item, on any lane. What a call
/// wrote before it spawned an item is visible to that item.
pub trait Task: Param {
    /// A unit of work. Any bit pattern is a valid item.
    type Item: Pod + Send + Sync;
    /// What the run adds up. Each lane keeps one in registers.
    type Output: Output;

    /// The order in which items run.
    const ORDER: Order = Order::DepthFirst;
    /// The most times that one call of [`Task::run`] spawns, up to 8. A range counts once, however long it is.
    const MAX_SPAWNS: u32 = 2;
    /// Whether the task calls [`Context::spawn_range`]. If so it also defines [`Task::child`].
    const RANGES: bool = false;
    /// Whether the task calls [`Context::spawn`]. One that spawns only ranges is a little faster in rounds if it
    /// says so.
    const SINGLES: bool = true;

    /// Consumes `item`.
    fn run(&self, item: Self::Item, cx: &mut impl Context<Self>);

    /// The item at `index` of a range that was spawned with `parent`. Except depth first, it may be called more
    /// than once for an index, so it should change nothing.
    #[inline(always)]
    fn child(&self, parent: Self::Item, _index: u32) -> Self::Item {
        const { assert!(!Self::RANGES, "a task with ranges must define `child`") };
        parent
    }

    /// In [`Order::Priority`], how soon a spawned item, or the range that was spawned with it, is to run. Lower
    /// goes first, and negative numbers count as 0. Priorities only steer: any order must give the right result.
    #[inline(always)]
    fn priority(&self, _item: Self::Item) -> f32 {
        const {
            assert!(
                !matches!(Self::ORDER, Order::Priority),
                "a task that runs by priority must define `priority`"
            )
        };
        0.0
    }

    /// A hint: `false` if [`Task::run`] would surely do nothing with this item. The scheduler may then skip the
    /// call. It asks for several items at once, so that their loads overlap.
    #[inline(always)]
    fn is_worth_running(&self, _item: Self::Item) -> bool {
        true
    }

    /// A hint: whether a waiting item, or the range that was spawned with it, has been overtaken by better ones.
    /// The scheduler may then drop it.
    #[inline(always)]
    fn is_stale(&self, _item: Self::Item) -> bool {
        false
    }

    /// A hint: about how many items a run has in all. A small run then takes a small grid and little memory, and
    /// leaves the rest of a GPU to other streams. The host calls it, so it cannot read a GPU's buffers.
    fn size_hint(&self) -> Option<u64> {
        None
    }

    /// The task's [pull steps](Pull), if it has any. Depth first they are not used. The host calls it too.
    #[inline(always)]
    fn pull(&self) -> Option<impl Pull<Self::Item>> {
        None::<Infallible>
    }
}

/// What a running task can ask of the scheduler. No method is a collective: call them from any
/// branch.
pub trait Context<T: Task> {
    /// Adds an item.
    ///
    /// # Panics
    /// Past [`Task::MAX_SPAWNS`], or unless [`Task::SINGLES`] is set.
    #[track_caller]
    fn spawn(&mut self, item: T::Item);

    /// Adds the item [`Task::child`]`(parent, index)` for each index. The scheduler spreads them
    /// over lanes and warps. An empty range adds nothing.
    ///
    /// # Panics
    /// Past [`Task::MAX_SPAWNS`], or unless [`Task::RANGES`] is set.
    #[track_caller]
    fn spawn_range(&mut self, parent: T::Item, indices: Range<u32>);

    /// This lane's share of the output.
    fn output(&mut self) -> &mut T::Output;

    /// Asks the whole run to stop soon: breadth first, before the next generation. The items that are left are
    /// kept, and the run can go on.
    fn stop(&mut self);
}

/// A result that lanes build apart and that is merged when they finish.
pub trait Output: Pod + Send + Sync {
    /// The output of no work, which changes nothing when merged.
    #[inline(always)]
    fn empty() -> Self {
        Self::zeroed()
    }

    /// Combines two outputs. Their order and grouping vary from run to run.
    fn merge(self, other: Self) -> Self;
}

impl Output for () {
    #[inline(always)]
    fn merge(self, (): Self) -> Self {}
}

/// An output that is a sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Total<T>(pub T);

impl<T: Copy + Add<Output = T>> Total<T> {
    /// Adds `amount` to the sum.
    #[inline(always)]
    pub fn add(&mut self, amount: T) {
        self.0 = self.0 + amount;
    }
}

impl<T: Pod + Send + Sync + Add<Output = T>> Output for Total<T> {
    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}
