//! Kernels that time the queues and the scheduler. Each also adds up what it moved, so that its answer can be checked.

use crate::stress::Forms;
use warpq::platform::Interrupted;
use warpq::queue::{Fifo, Kind, Locked, PerChunk, QueueView, Sharded, TryFifo};
use warpq::{Atomics, Context, Handler, Kernel, Task, Warp};

/// The count and a checksum of some items.
#[warpq::item]
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many there were.
    pub count: u64,
    /// The wrapping sum of their [`Tally::weight`]s.
    pub checksum: u64,
}

impl Tally {
    /// What an item adds to a checksum. It is not linear, so a lost item is not hidden by a repeated
    /// one and a changed one; and no item weighs nothing.
    #[inline(always)]
    pub fn weight(item: u32) -> u64 {
        u64::from(item) * u64::from(item) + 1
    }

    /// The tally of the numbers below `count`.
    pub fn of_numbers_below(count: u32) -> Self {
        let n = u128::from(count);
        Self {
            count: count.into(),
            checksum: (n.saturating_sub(1) * n * (2 * n).saturating_sub(1) / 6 + n) as u64,
        }
    }

    /// Counts one more item.
    #[inline(always)]
    pub fn add(&mut self, item: u32) {
        *self = self.merge(Self {
            count: 1,
            checksum: Self::weight(item),
        });
    }

    /// The tally of the items of both.
    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            checksum: self.checksum.wrapping_add(other.checksum),
        }
    }

    /// Collective. Adds the tallies of all lanes to the two elements of `totals`.
    #[inline(always)]
    pub fn report(self, warp: impl Warp, totals: Atomics<'_, u64>) {
        let sum = warp.reduce(self, Self::merge);
        if warp.is_leader() {
            totals.fetch_add(0, sum.count);
            totals.fetch_add(1, sum.checksum);
        }
    }
}

/// Every lane pushes one `u32` and pops one, again and again.
#[warpq::kernel(
    alternate_locked = Alternate<'_, Locked>,
    alternate_fifo = Alternate<'_, Fifo>,
    alternate_try_fifo = Alternate<'_, TryFifo>,
    alternate_sharded = Alternate<'_, Sharded>,
)]
pub struct Alternate<'a, K: Forms> {
    /// The queue.
    pub queue: QueueView<'a, u32, K>,
    /// A [`Tally`]: the number of items popped, and the checksum of those pushed less those popped.
    pub totals: Atomics<'a, u64>,
    /// How often each lane does it.
    pub rounds: u32,
}

impl<K: Forms> Alternate<'_, K> {
    #[inline(always)]
    fn alternate(&self, warp: impl Warp) -> Result<Tally, Interrupted> {
        let mut port = self.queue.attach(warp);
        let (mut popped, mut checksum) = (0_u32, 0_u64);
        let first = (warp.index() * warp.lanes() + warp.lane()).wrapping_mul(self.rounds);
        for round in 0..self.rounds {
            let item = first.wrapping_add(round);
            if K::offer(&mut port, Some(item))?.is_none() {
                checksum = checksum.wrapping_add(Tally::weight(item));
            }
            if let Some(item) = K::request(&mut port, true)? {
                checksum = checksum.wrapping_sub(Tally::weight(item));
                popped += 1;
            }
        }
        Ok(Tally {
            count: popped.into(),
            checksum,
        })
    }
}

impl<K: Forms> Kernel for Alternate<'_, K> {
    /// More would lower the occupancy, on which the rate depends.
    const MAX_REGISTERS: u32 = 40;

    #[inline(always)]
    fn run(&self, warp: impl Warp) {
        if let Ok(tally) = self.alternate(warp) {
            tally.report(warp, self.totals);
        }
    }
}

/// The items of one bulk operation.
pub const BATCH: u32 = 1024;

/// Pushes the numbers below `BATCH * batches` in bulk or, with `DRAIN`, pops as many.
#[warpq::kernel(
    bulk_fill = Bulk<'_, Sharded<PerChunk>, false>,
    bulk_drain = Bulk<'_, Sharded<PerChunk>, true>,
)]
pub struct Bulk<'a, K: Kind, const DRAIN: bool> {
    /// The queue.
    pub queue: QueueView<'a, u32, K>,
    /// A [`Tally`] of the items popped.
    pub totals: Atomics<'a, u64>,
    /// The bulk operations in all.
    pub batches: u32,
}

impl<K: Kind, const DRAIN: bool> Kernel for Bulk<'_, K, DRAIN> {
    #[inline(always)]
    fn run(&self, warp: impl Warp) {
        let mut port = self.queue.attach(warp);
        let (mut popped, mut checksum) = (0_u32, 0_u64);
        for batch in (warp.index()..self.batches).step_by(warp.count().max(1) as usize) {
            let outcome = match DRAIN {
                false => port.push_bulk(BATCH, |index| batch * BATCH + index),
                true => port.pop_bulk(BATCH, |_, item| {
                    checksum = checksum.wrapping_add(Tally::weight(item));
                    popped += 1;
                }),
            };
            if outcome.is_err() {
                return;
            }
        }
        if DRAIN {
            Tally {
                count: popped.into(),
                checksum,
            }
            .report(warp, self.totals);
        }
    }
}

/// A balanced binary tree of tasks that do nothing. An item is the size of its subtree.
#[warpq::task]
pub struct BinaryTree;

impl Task for BinaryTree {
    type Item = u32;
    type Output = ();

    #[inline(always)]
    fn run(&self, size: u32, cx: &mut impl Context<Self>) {
        if size > 1 {
            cx.spawn(size / 2);
        }
        if size > 2 {
            cx.spawn((size - 1) / 2);
        }
    }
}

/// Answers a request with the next number, to time a round trip.
#[warpq::service]
pub struct Echo;

impl Handler for Echo {
    type Request = u32;
    type Response = u32;

    #[inline(always)]
    fn handle(&self, request: u32) -> u32 {
        request.wrapping_add(1)
    }
}

/// Does nothing with items of 8 bytes, so that a run costs only what its seeds do.
#[warpq::task]
pub struct Nothing;

impl Task for Nothing {
    type Item = u64;
    type Output = ();

    fn run(&self, _: u64, _: &mut impl Context<Self>) {}
}
