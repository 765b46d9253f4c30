//! The kernels of the sweep, which times settings that nothing was tuned for.
#![no_std]

use warpq::platform::Interrupted;
use warpq::queue::{Fifo, Kind, QueueView, Sharded, TryFifo};
use warpq::{Atomics, Context, Handler, Kernel, Task, Total, Warp};
use warpq_kernels::graph::for_each_own;
use warpq_kernels::mix;
use warpq_kernels::throughput::Tally;

/// Of every so many warps, [`Traffic::producers`] produce.
pub const TEAM: u32 = 8;

/// Pushes and pops items of `WORDS` words.
#[warpq::kernel(
    fifo_4 = Traffic<'_, Fifo, 1>,
    fifo_16 = Traffic<'_, Fifo, 4>,
    fifo_64 = Traffic<'_, Fifo, 16>,
    fifo_256 = Traffic<'_, Fifo, 64>,
    try_fifo_4 = Traffic<'_, TryFifo, 1>,
    try_fifo_16 = Traffic<'_, TryFifo, 4>,
    try_fifo_64 = Traffic<'_, TryFifo, 16>,
    try_fifo_256 = Traffic<'_, TryFifo, 64>,
    sharded_4 = Traffic<'_, Sharded, 1>,
    sharded_16 = Traffic<'_, Sharded, 4>,
    sharded_64 = Traffic<'_, Sharded, 16>,
    sharded_256 = Traffic<'_, Sharded, 64>,
)]
pub struct Traffic<'a, K: Kind, const WORDS: usize> {
    /// The queue.
    pub queue: QueueView<'a, [u32; WORDS], K>,
    /// A [`Tally`]: the number of items popped, and the checksum of those pushed less those popped.
    pub totals: Atomics<'a, u64>,
    /// The pushes of all warps together, and their pops.
    pub operations: u32,
    /// The lanes of a warp that take part.
    pub lanes: u32,
    /// The warps of a [`TEAM`] that only push, while the others only pop; or 0, and all alternate.
    pub producers: u32,
}

/// What an item adds to a checksum.
#[inline(always)]
pub fn weight<const WORDS: usize>(item: [u32; WORDS]) -> u64 {
    Tally::weight(
        item.into_iter()
            .fold(0, |sum: u32, word| sum.wrapping_mul(31).wrapping_add(word)),
    )
}

impl<K: Kind, const WORDS: usize> Traffic<'_, K, WORDS> {
    #[inline(always)]
    fn exchange(&self, warp: impl Warp) -> Result<Tally, Interrupted> {
        let (team, place) = (warp.index() / TEAM, warp.index() % TEAM);
        let (pushes, pops) = (
            self.producers == 0 || place < self.producers,
            place >= self.producers,
        );
        let (rank, alike) = match pops {
            true => (place - self.producers, TEAM - self.producers),
            false => (place, self.producers),
        };
        let (mut port, mut tally) = (self.queue.attach(warp), Tally::default());
        let (mut operation, takes_part) = (team * alike + rank, warp.lane() < self.lanes);
        while warp.any(operation < self.operations) {
            let first = operation * warp.lanes() + warp.lane();
            let item = core::array::from_fn(|word| first.wrapping_mul(2 * word as u32 + 1));
            if warp.any(pushes) {
                port.push(takes_part.then_some(item))?;
                tally.checksum =
                    tally
                        .checksum
                        .wrapping_add(if takes_part { weight(item) } else { 0 });
            }
            if warp.any(pops)
                && let Some(item) = port.pop(takes_part)?
            {
                tally = tally.merge(Tally {
                    count: 1,
                    checksum: weight(item).wrapping_neg(),
                });
            }
            operation += warp.count() / TEAM * alike;
        }
        Ok(tally)
    }
}

impl<K: Kind, const WORDS: usize> Kernel for Traffic<'_, K, WORDS> {
    #[inline(always)]
    fn run(&self, warp: impl Warp) {
        if let Ok(tally) = self.exchange(warp) {
            tally.report(warp, self.totals);
        }
    }
}

/// The work of one item: a chain of dependent arithmetic.
#[warpq::item]
pub struct Cost {
    /// Its length.
    pub steps: u32,
    /// Its length for one item in 1024.
    pub rare_steps: u32,
}

impl Cost {
    /// Does the work of the item `number`. Returns 1, in a way that the compiler cannot foresee.
    #[inline(always)]
    fn pay(self, number: u32) -> u64 {
        let steps = if mix(number).is_multiple_of(1024) {
            self.rare_steps
        } else {
            self.steps
        };
        // `mix` is one to one, and keeps 0.
        u64::from((0..steps).fold(number | 1, |value, _| mix(value)) != 0)
    }
}

/// What the items of a [`Tree`] carry.
pub const CARGO: u32 = 0x1234_5678;

/// A balanced binary tree. An item's first word is the size of its subtree, its second is its number, and
/// the others are [`CARGO`]. The output counts the items whose last word is right.
#[warpq::task(tree_4 = Tree<1>, tree_16 = Tree<4>, tree_64 = Tree<16>, tree_256 = Tree<64>)]
pub struct Tree<const WORDS: usize> {
    /// The work of each item.
    pub cost: Cost,
}

impl<const WORDS: usize> Task for Tree<WORDS> {
    type Item = [u32; WORDS];
    type Output = Total<u64>;

    #[inline(always)]
    fn run(&self, item: [u32; WORDS], cx: &mut impl Context<Self>) {
        let (size, number) = (item[0], item[1 % WORDS]);
        let is_whole = WORDS <= 2 || item[WORDS - 1] == CARGO;
        cx.output().add(self.cost.pay(number) & u64::from(is_whole));
        let mut spawn = |size: u32, number: u32| {
            let mut child = item;
            child[1 % WORDS] = number;
            child[0] = size;
            if size > 0 {
                cx.spawn(child);
            }
        };
        spawn(size / 2, number.wrapping_add(1));
        spawn(
            size.saturating_sub(1) / 2,
            number.wrapping_add(1 + size / 2),
        );
    }
}

/// The work of a [`Tree`]'s items in a plain launch, as if they were all known beforehand.
#[warpq::kernel]
pub struct Flat<'a> {
    /// The work of each item.
    pub cost: Cost,
    /// A [`Tally`] that counts the items.
    pub totals: Atomics<'a, u64>,
    /// The items.
    pub items: u32,
}

impl Kernel for Flat<'_> {
    fn run(&self, warp: impl Warp) {
        let mut count = 0;
        for_each_own(warp, self.items, |number| count += self.cost.pay(number));
        if warp.any(count > 0) {
            Tally { count, checksum: 0 }.report(warp, self.totals);
        }
    }
}

/// Answers a request of `WORDS` words with their complements.
#[warpq::service(invert_4 = Invert<1>, invert_16 = Invert<4>, invert_64 = Invert<16>, invert_256 = Invert<64>)]
pub struct Invert<const WORDS: usize>;

impl<const WORDS: usize> Handler for Invert<WORDS> {
    type Request = [u32; WORDS];
    type Response = [u32; WORDS];

    #[inline(always)]
    fn handle(&self, request: [u32; WORDS]) -> [u32; WORDS] {
        request.map(|word| !word)
    }
}
