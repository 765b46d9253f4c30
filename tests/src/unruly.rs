//! A task for rounds that panics, or that is careless with its pull steps.

use core::ops::Range;
use warpq::{Atomics, Context, Order, Pull, PullCosts, Task, Warp};

/// The seed [`Unruly::ROOT`] has [`Unruly::FAN`] leaves, and each range that a pull step spawns has one.
#[warpq::task]
pub struct Unruly<'a> {
    /// One element, which counts the leaves.
    pub leaves: Atomics<'a, u32>,
    /// The leaves whose index is this, modulo [`Unruly::PANIC_STRIDE`], panic.
    pub panic_at: u32,
    /// The ranges that are spawned after pull steps that counted [`Unruly::COUNTED`] and no index. With 0 there
    /// are no pull steps.
    pub kept: u32,
}

impl Unruly<'_> {
    /// The seed.
    pub const ROOT: u32 = u32::MAX;
    /// Its children.
    pub const FAN: u32 = 4096;
    /// See [`Unruly::panic_at`].
    pub const PANIC_STRIDE: u32 = 128;
    /// See [`Unruly::kept`].
    pub const COUNTED: u32 = 100;
}

impl Task for Unruly<'_> {
    type Item = u32;
    type Output = ();
    const ORDER: Order = Order::BreadthFirst;
    const RANGES: bool = true;

    fn run(&self, item: u32, cx: &mut impl Context<Self>) {
        if item == Self::ROOT {
            return cx.spawn_range(item, 0..Self::FAN);
        }
        assert!(item % Self::PANIC_STRIDE != self.panic_at);
        self.leaves.fetch_add(0, 1);
    }

    fn child(&self, _: u32, index: u32) -> u32 {
        index
    }

    fn pull(&self) -> Option<impl Pull<u32>> {
        (self.kept > 0).then_some(*self)
    }
}

impl Pull<u32> for Unruly<'_> {
    /// Pulling is worth it for the root's children, and not for what a step counts.
    fn costs(&self) -> PullCosts {
        PullCosts {
            indices: 1,
            overhead: 2000,
        }
    }

    fn begin(&self, _: impl Warp, _: f32) {}

    fn step(&self, warp: impl Warp, _: f32, _: u32) -> (u32, u32) {
        (
            if warp.index() == 0 && warp.is_leader() {
                Self::COUNTED
            } else {
                0
            },
            0,
        )
    }

    fn end(&self, warp: impl Warp, _: f32, _: u32, mut spawn_range: impl FnMut(u32, Range<u32>)) {
        if warp.any(warp.index() == 0) {
            (0..self.kept).for_each(|_| spawn_range(0, 0..warp.is_leader().into()));
        }
    }
}
