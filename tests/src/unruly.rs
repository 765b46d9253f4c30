//! A task for rounds that panics, or that is careless with its sweeps.

use core::ops::Range;
use warpq::rounds::SweepCosts;
use warpq::{Atomics, Ordered, Warp};

/// The seed [`Unruly::ROOT`] has [`Unruly::FAN`] leaves, and each item that a sweep keeps has one.
#[warpq::rounds]
pub struct Unruly<'a> {
    /// One element, which counts the leaves.
    pub leaves: Atomics<'a, u32>,
    /// The leaves whose index is this, modulo [`Unruly::PANIC_STRIDE`], panic.
    pub panic_at: u32,
    /// The items that are kept after sweeps that counted [`Unruly::COUNTED`] and no index. With 0 there
    /// are no sweeps.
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
    const SWEPT: u32 = u32::MAX - 1;
}

impl Ordered for Unruly<'_> {
    type Item = u32;

    fn priority(&self, _: u32) -> f32 {
        0.0
    }

    fn indices(&self, item: u32) -> Range<u32> {
        match item {
            Self::ROOT => 0..Self::FAN,
            _ => 0..u32::from(item == Self::SWEPT),
        }
    }

    fn child(&self, _: u32, index: u32) -> u32 {
        index
    }

    fn run(&self, item: u32) -> bool {
        if item != Self::ROOT {
            assert!(item % Self::PANIC_STRIDE != self.panic_at);
            self.leaves.fetch_add(0, 1);
        }
        true
    }

    /// Sweeps are worth it for the root's children, and not for what they count.
    fn sweep_costs(&self) -> Option<SweepCosts> {
        (self.kept > 0).then_some(SweepCosts {
            indices: 1,
            overhead: 2000,
        })
    }

    fn sweep(&self, warp: impl Warp, _: f32, _: u32) -> (u32, u32) {
        (
            if warp.index() == 0 && warp.is_leader() {
                Self::COUNTED
            } else {
                0
            },
            0,
        )
    }

    fn close_sweeps(&self, warp: impl Warp, _: f32, _: u32, mut keep: impl FnMut(Option<u32>)) {
        if warp.any(warp.index() == 0) {
            (0..self.kept).for_each(|_| keep(warp.is_leader().then_some(Self::SWEPT)));
        }
    }
}
