//! What fences and barriers each do.

use super::{Marks, Score, barrier, dawdle, pass};
use warpq::grid::{self, GridBarrier};
use warpq::platform::Shape;
use warpq::{Atomics, Cells, Kernel, Warp};

/// One launch adds up a number from every lane, in the block that finishes last.
#[warpq::kernel]
pub struct LastBlock<'a> {
    /// A zeroed word for each warp.
    pub scratch: Atomics<'a, u64>,
    /// One zeroed word, for the ticket of the weakened form.
    pub ticket: Atomics<'a, u32>,
    /// The result.
    pub score: Score<'a>,
    /// Whether to use [`grid::reduce`], or else a ticket with no barrier before it and no ordering.
    pub is_ordered: u32,
}

impl LastBlock<'_> {
    #[inline(always)]
    fn reduce_unordered(&self, warp: impl Warp, value: u64) -> Option<u64> {
        let of_warp = warp.reduce(value, |a, b| a + b);
        if warp.is_leader() {
            self.scratch.store(warp.index() as usize, of_warp);
        }
        let is_last = warp.thread() == 0 && self.ticket.fetch_add(0, 1) + 1 == warp.block().count;
        is_last.then(|| {
            (0..warp.count())
                .rev()
                .map(|index| self.scratch.load(index as usize))
                .sum()
        })
    }
}

impl Kernel for LastBlock<'_> {
    fn run(&self, warp: impl Warp) {
        if warp.block().warp > 0 {
            dawdle(warp);
        }
        let value = u64::from(warp.index() * warp.lanes() + warp.lane()) + 1;
        let total = match self.is_ordered {
            0 => self.reduce_unordered(warp, value),
            _ => grid::reduce(warp, value, 0, self.scratch, |a, b| a + b),
        };
        if let Some(total) = total {
            let lanes = u64::from(warp.count() * warp.lanes());
            let mut marks = Marks::default();
            marks.trial(total == lanes * (lanes + 1) / 2);
            self.score.add(marks);
        }
    }
}

/// A block's first lane writes to shared memory and runs a block fence. Other lanes then read.
#[warpq::kernel]
pub struct SharedWrite<'a> {
    /// The result.
    pub score: Score<'a>,
    /// The writes.
    pub rounds: u32,
    /// The [`barrier`] between the fence and the reads.
    pub barrier: u32,
    /// Whether the whole block reads, and not only the writer's warp.
    pub block_reads: u32,
}

impl Kernel for SharedWrite<'_> {
    fn block_shared_bytes(_: Shape) -> u32 {
        4
    }

    fn run(&self, warp: impl Warp) {
        let mut marks = Marks::default();
        let reads = self.block_reads != 0 || warp.block().warp == 0;
        for round in 1..=self.rounds {
            // SAFETY: in bounds; see the module for the weakened forms.
            let mut check = || marks.trial(unsafe { warp.read_shared::<u32>(0) } == round);
            if warp.thread() == 0 {
                dawdle(warp);
                // SAFETY: in bounds, and the last round's reads are behind a barrier.
                unsafe { warp.write_shared(0, round) };
                warp.fence_block();
            } else if reads && self.barrier == barrier::NONE {
                check();
            }
            pass(warp, self.barrier);
            if reads && self.barrier != barrier::NONE {
                check();
            }
            warp.sync_block();
        }
        self.score.add(marks);
    }
}

/// Each lane writes a word, passes a barrier, and reads the word of a lane in the next block.
#[warpq::kernel]
pub struct Neighbours<'a> {
    /// A zeroed word for each lane.
    pub words: Cells<'a, u32>,
    /// The result.
    pub score: Score<'a>,
    /// The writes of each lane.
    pub rounds: u32,
    /// The [`barrier`]: the block's or the grid's.
    pub barrier: u32,
}

impl Kernel for Neighbours<'_> {
    const COOPERATIVE: bool = true;

    fn run(&self, warp: impl Warp) {
        let (mut marks, mut grid) = (Marks::default(), GridBarrier::new(warp));
        let mut sync = || {
            pass(warp, self.barrier);
            self.barrier != barrier::GRID || grid.sync().is_ok()
        };
        let own = (warp.block().index * warp.threads() + warp.thread()) as usize;
        let next = (own + warp.threads() as usize) % self.words.len();
        for round in 1..=self.rounds {
            // SAFETY: the barriers separate writes from reads; see the module for the weakened form.
            unsafe { self.words.write(own, round) };
            if !sync() {
                return;
            }
            // SAFETY: as above.
            marks.trial(unsafe { self.words.read(next) } == round);
            if !sync() {
                return;
            }
        }
        self.score.add(marks);
    }
}
