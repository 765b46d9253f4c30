//! The user's side of rounds.

use crate::kernel::Ptx;
use crate::{Param, Warp};
use bytemuck::Pod;
use core::ops::Range;

/// Work that is best done roughly in order of priority, such as a search for shortest paths. Declare
/// one with [`rounds`](macro@crate::rounds).
///
/// An item stands for a range of *indices*, as a vertex does for its arcs. For each index of each item,
/// the scheduler makes the [child](Ordered::child) and [runs](Ordered::run) it exactly once, unless the
/// item is dropped as [stale](Ordered::is_stale) or by a [sweep](Ordered::sweep_costs). Priorities
/// only steer: any order must give the right result.
///
/// What `run` wrote before it kept an item is visible to that item's children.
pub trait Ordered: Param {
    /// A unit of work.
    type Item: Pod + Send + Sync;

    /// Whether [`Ordered::start`] does the seeds' work, so that they are kept without being run. That
    /// saves a grid barrier. A seed's priority and indices are then asked while `start` runs, so they must
    /// not depend on what it writes.
    const STARTS_SEEDS: bool = false;

    /// Lower goes first. It is not negative, and a child's is not below its parent's.
    fn priority(&self, item: Self::Item) -> f32;
    /// The item's indices. An item with none is dropped.
    fn indices(&self, item: Self::Item) -> Range<u32>;
    /// The child at one of `parent`'s indices. It must change nothing, and may be asked twice.
    fn child(&self, parent: Self::Item, index: u32) -> Self::Item;
    /// Does a child's or a seed's work, and says whether to keep it as an item.
    fn run(&self, item: Self::Item) -> bool;

    /// `false` if `run` would surely do nothing and return `false`. It is asked where a load is cheaper
    /// than the call.
    #[inline(always)]
    fn is_worth_running(&self, _item: Self::Item) -> bool {
        true
    }

    /// Whether a kept item has been overtaken, so that its children need not run.
    #[inline(always)]
    fn is_stale(&self, _item: Self::Item) -> bool {
        false
    }

    /// About how many indices a run has in all, if that is known. A small run then takes a small grid and
    /// little memory. It may be wrong.
    fn size_hint(&self) -> Option<u64> {
        None
    }

    /// Collective of the whole launch. Runs before the seeds, to reset the task's arrays.
    #[inline(always)]
    fn start(&self, _warp: impl Warp) {}

    /// What sweeps cost, if the task has them. The host asks once.
    ///
    /// A sweep is the task's own way to do a round without items, as a breadth-first search does when it
    /// turns around and searches from the unvisited vertices. While the waiting items have a good part of
    /// the indices that are left, and their priority is below 2<sup>24</sup>, the scheduler drops them and
    /// sweeps. The three methods below are collectives of the whole launch, with a grid barrier between
    /// any two calls.
    fn sweep_costs(&self) -> Option<SweepCosts> {
        None
    }

    /// Builds what stands for the dropped items, the lowest of whose priorities was `least`.
    #[inline(always)]
    fn open_sweeps(&self, _warp: impl Warp, _least: f32) {}

    /// Does the sweep that follows `earlier` ones. Returns how many items this lane would now have kept,
    /// and about how many indices they have. If no lane has any item, the run ends.
    #[inline(always)]
    fn sweep(&self, _warp: impl Warp, _least: f32, _earlier: u32) -> (u32, u32) {
        (0, 0)
    }

    /// Passes the items of the last of `sweeps` to `keep`, which is a collective of the warp. Keeping more
    /// than that sweep counted may fail the run.
    #[inline(always)]
    fn close_sweeps(
        &self,
        _warp: impl Warp,
        _least: f32,
        _sweeps: u32,
        _keep: impl FnMut(Option<Self::Item>),
    ) {
    }
}

/// What the scheduler weighs a sweep by, in indices.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct SweepCosts {
    /// All that a run has. A sweep looks at up to those that are left.
    pub indices: u64,
    /// What a sweep costs even when none are left.
    pub overhead: u64,
}

/// An [`Ordered`] task with entry points. [`rounds`](macro@crate::rounds) implements it.
///
/// # Safety
/// The PTX was compiled from this type.
pub unsafe trait CompiledOrdered: Ordered {
    /// The rounds of this task.
    fn plain() -> &'static Ptx;
    /// The same under the audit.
    fn audited() -> &'static Ptx;
}
