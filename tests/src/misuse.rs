//! Safe code that is careless with collectives, or that panics in a merge.

use core::ops::Range;
use warpq::grid::{GridBarrier, is_last_block};
use warpq::queue::{Fifo, QueueView};
use warpq::{Atomics, Context, Kernel, Order, Output, Pull, PullCosts, Task, Warp};

/// Uses the grid barrier in one of several ways. Each warp counts the barriers that it passed.
#[warpq::kernel]
pub struct Barriers<'a> {
    /// One of the constants.
    pub way: u32,
    /// One element.
    pub passed: Atomics<'a, u32>,
}

impl Barriers<'_> {
    /// Each warp returns as soon as it sees a stop, or when the barrier fails.
    pub const UNTIL_STOPPED: u32 = 0;
    /// Makes a new handle for each of 100 barriers, and checks that all warps passed the last one.
    pub const NEW_HANDLES: u32 = 1;
    /// The last block returns after one barrier, and the others go on.
    pub const LAST_BLOCK_LEAVES: u32 = 2;
    /// The first warp does so.
    pub const FIRST_WARP_LEAVES: u32 = 3;
}

impl Kernel for Barriers<'_> {
    const COOPERATIVE: bool = true;

    fn run(&self, warp: impl Warp) {
        for round in 0_u32.. {
            let leaves = match self.way {
                Self::UNTIL_STOPPED => warp.stopping(),
                Self::NEW_HANDLES => round == 100,
                Self::LAST_BLOCK_LEAVES => {
                    round == 1 && warp.block().index + 1 == warp.block().count
                }
                _ => round == 1 && warp.index() == 0,
            };
            if leaves || GridBarrier::new(warp).sync().is_err() {
                return;
            }
            if warp.is_leader() {
                let earlier = self.passed.fetch_add(0, 1);
                assert!(self.way != Self::NEW_HANDLES || earlier / warp.count() == round);
            }
        }
    }
}

/// Calls collectives from parts of a warp or block. Each lane that gets through counts itself.
#[warpq::kernel]
pub struct Diverge<'a> {
    /// One of the constants.
    pub way: u32,
    /// One element.
    pub through: Atomics<'a, u32>,
}

impl Diverge<'_> {
    /// Warps, and the halves of each, reach the block barrier at different places. That is allowed.
    pub const BARRIER_FROM_BRANCHES: u32 = 0;
    /// Only the leader asks whether the launch stops, while the others shuffle.
    pub const LEADER_ALONE: u32 = 1;
    /// Half of the lanes go to the block barrier, and half to the warp's.
    pub const HALF_AT_THE_BARRIER: u32 = 2;
    /// The leader returns before a broadcast.
    pub const LEADER_RETURNS: u32 = 3;
}

impl Kernel for Diverge<'_> {
    fn run(&self, warp: impl Warp) {
        #[inline(never)]
        fn elsewhere(warp: impl Warp) {
            warp.sync_block();
        }
        let is_odd = warp.lane() % 2 == 1;
        match self.way {
            Self::BARRIER_FROM_BRANCHES if warp.block().warp == 1 => {
                assert!(warp.any_in_block(true))
            }
            Self::BARRIER_FROM_BRANCHES if is_odd => elsewhere(warp),
            Self::BARRIER_FROM_BRANCHES => warp.sync_block(),
            Self::LEADER_ALONE if warp.is_leader() => _ = warp.stopping(),
            Self::HALF_AT_THE_BARRIER if is_odd => warp.sync_block(),
            Self::HALF_AT_THE_BARRIER => warp.sync(),
            Self::LEADER_RETURNS if warp.is_leader() => return,
            _ => {}
        }
        self.through.fetch_add(0, warp.shuffle(1, 0));
    }
}

/// Each block asks whether it is the last, the first block as often as this says and the others once.
#[warpq::kernel]
pub struct Miscount(pub u32);

impl Kernel for Miscount {
    fn run(&self, warp: impl Warp) {
        for _ in 0..if warp.block().index == 0 { self.0 } else { 1 } {
            is_last_block(warp);
        }
    }
}

/// The lanes of a warp disagree on a queue operation: on its count if `by_count` is set, or else on its side.
#[warpq::kernel]
pub struct Disagree<'a> {
    /// Any queue.
    pub queue: QueueView<'a, u32, Fifo>,
    /// See above.
    pub by_count: u32,
}

impl Kernel for Disagree<'_> {
    fn run(&self, warp: impl Warp) {
        let mut port = self.queue.attach(warp);
        match (self.by_count, warp.lane() % 2) {
            (0, 0) => _ = port.push(Some(1)),
            (0, _) => _ = port.pop(true),
            _ => _ = port.push_bulk(warp.lane() + 1, |index| index),
        }
    }
}

/// Pulls with more ranges than a frontier holds, and then ends.
#[warpq::task]
pub struct LongPull<'a> {
    /// One element, which counts the steps.
    pub steps_done: Atomics<'a, u32>,
    /// How many there are.
    pub steps: u32,
    /// Whether only the odd lanes of a step call a collective.
    pub diverges: bool,
}

impl Task for LongPull<'_> {
    type Item = u32;
    type Output = ();
    const ORDER: Order = Order::Priority;
    const RANGES: bool = true;

    fn run(&self, item: u32, cx: &mut impl Context<Self>) {
        cx.spawn_range(item, 0..1 << 24);
    }

    fn child(&self, _: u32, index: u32) -> u32 {
        index
    }

    fn priority(&self, _: u32) -> f32 {
        5.0
    }

    fn pull(&self) -> Option<impl Pull<u32>> {
        Some(*self)
    }
}

impl Pull<u32> for LongPull<'_> {
    fn costs(&self) -> PullCosts {
        PullCosts {
            indices: 1,
            overhead: 1,
        }
    }

    fn begin(&self, _: impl Warp, _: f32) {}

    fn end(&self, _: impl Warp, _: f32, _: u32, _: impl FnMut(u32, Range<u32>)) {}

    fn step(&self, warp: impl Warp, least: f32, earlier: u32) -> (u32, u32) {
        if self.diverges && warp.lane() % 2 == 1 {
            warp.sync();
        }
        if warp.index() != 0 || !warp.is_leader() {
            return (0, 0);
        }
        assert!(self.steps_done.fetch_add(0, 1) == earlier && least == 5.0);
        let items = if earlier + 1 < self.steps { 1 << 30 } else { 0 };
        (items, items)
    }
}

/// An output that cannot be merged unless one side is empty.
#[warpq::item]
#[derive(Debug)]
pub struct Fragile(pub u32);

impl Output for Fragile {
    fn merge(self, other: Self) -> Self {
        assert!(self.0 == 0 || other.0 == 0, "merged");
        Self(self.0 + other.0)
    }
}

/// Counts its items in a [`Fragile`], and stops after each. An item is the length of a chain.
#[warpq::task]
pub struct CountFragile;

impl Task for CountFragile {
    type Item = u32;
    type Output = Fragile;

    fn run(&self, left: u32, cx: &mut impl Context<Self>) {
        if left > 0 {
            cx.spawn(left - 1);
        }
        cx.output().0 += 1;
        cx.stop();
    }
}
