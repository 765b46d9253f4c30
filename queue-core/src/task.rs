//! The user's side of the scheduler.

use crate::Param;
use bytemuck::{Pod, Zeroable};
use core::ops::{Add, Range};

/// The largest [`Task::MAX_SPAWNS`].
pub const SPAWN_LIMIT: u32 = 8;

/// What to do with one item. Declare one with [`task`](macro@crate::task).
///
/// The scheduler calls [`Task::run`] exactly once for each seed and each spawned item, on any lane
/// and in no fixed order. What a call wrote before it spawned an item is visible to that item.
pub trait Task: Param {
    /// A unit of work. Any bit pattern is a valid item.
    type Item: Pod + Send + Sync;
    /// What the run adds up. Each lane keeps one in registers.
    type Output: Output;

    /// The most times that one call of [`Task::run`] spawns, up to [`SPAWN_LIMIT`]. A range counts
    /// once, however long it is.
    const MAX_SPAWNS: u32 = 2;
    /// Whether the task calls [`Context::spawn_range`]. If so it also defines [`Task::child`].
    const RANGES: bool = false;

    /// Consumes `item`.
    fn run(&self, item: Self::Item, cx: &mut impl Context<Self>);

    /// The item at `index` of a range that was spawned with `parent`.
    #[inline(always)]
    fn child(&self, parent: Self::Item, _index: u32) -> Self::Item {
        const { assert!(!Self::RANGES, "a task with ranges must define `child`") };
        parent
    }

    /// Where the scheduler logs its timeline.
    #[doc(hidden)]
    #[inline(always)]
    fn tracer(&self) -> Option<crate::trace::Tracer<'_>> {
        None
    }
}

/// What a running task can ask of the scheduler. No method is a collective: call them from any
/// branch.
pub trait Context<T: Task> {
    /// Adds an item.
    ///
    /// # Panics
    /// Past [`Task::MAX_SPAWNS`].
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

    /// Asks the whole run to stop soon. The items that are left are kept, and the run can go on.
    fn stop(&mut self) {
        self.raise(crate::platform::Flags::REQUESTED);
    }

    /// Stops the launch for a reason of the caller's choice.
    #[doc(hidden)]
    fn raise(&mut self, reason: crate::platform::Flags);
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
