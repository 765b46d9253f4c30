//! Pull steps: a task's own way to do its widest rounds without items.

use crate::Warp;
use core::convert::Infallible;
use core::ops::Range;

/// Lets a task with ranges do rounds without items, as a direction-optimizing breadth-first search does when it
/// searches from the unvisited vertices. [`Task::pull`](crate::Task::pull) returns it.
///
/// When the waiting ranges have a good part of the indices that are left, and their priority is below
/// 2<sup>24</sup>, the scheduler drops them, and calls `begin`, `step` one or more times, and `end`. Every lane
/// of the launch makes each call, with a grid barrier between any two. They can use the warp's collectives, but
/// no block or grid barrier.
pub trait Pull<Item> {
    /// What a step costs. The host asks once.
    fn costs(&self) -> PullCosts;

    /// Builds what stands for the dropped ranges, the lowest of whose priorities was `least`.
    fn begin(&self, warp: impl Warp, least: f32);

    /// Does the step that follows `earlier` ones. Returns how many ranges this lane would now have spawned,
    /// and about how many indices they have. If no lane has any, the run ends.
    fn step(&self, warp: impl Warp, least: f32, earlier: u32) -> (u32, u32);

    /// Spawns the ranges of the last of so many `steps`. `spawn_range` is a collective of the warp, so a lane with
    /// none passes an empty one. Spawning more than that step counted may fail the run.
    fn end(
        &self,
        warp: impl Warp,
        least: f32,
        steps: u32,
        spawn_range: impl FnMut(Item, Range<u32>),
    );
}

/// What the scheduler weighs a pull step by, in indices of ranges.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct PullCosts {
    /// All that a run has. A step looks at up to those that are left.
    pub indices: u64,
    /// What a step costs even when none are left.
    pub overhead: u64,
}

/// The pull steps of a task that has none.
impl<Item> Pull<Item> for Infallible {
    fn costs(&self) -> PullCosts {
        match *self {}
    }

    fn begin(&self, _: impl Warp, _: f32) {}

    fn step(&self, _: impl Warp, _: f32, _: u32) -> (u32, u32) {
        match *self {}
    }

    fn end(&self, _: impl Warp, _: f32, _: u32, _: impl FnMut(Item, Range<u32>)) {}
}
