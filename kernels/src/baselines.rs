//! What one would write without warpq, for the benchmarks to compare with.

use crate::bfs::UNREACHED;
use crate::graph::Csr;
use crate::share_of;
use crate::throughput::Tally;
use warpq::{Atomics, Kernel, Warp};

/// An array and a counter, which one launch fills and another drains, a row for each atomic.
#[warpq::kernel]
pub struct BareCounter<'a> {
    /// The array, of whole rows.
    pub items: Atomics<'a, u32>,
    /// Zeroed.
    pub counter: Atomics<'a, u32>,
    /// A [`Tally`] of the items drained; or empty, to fill.
    pub totals: Atomics<'a, u64>,
}

impl Kernel for BareCounter<'_> {
    fn run(&self, warp: impl Warp) {
        let mut tally = Tally::default();
        for row in share_of(warp, self.items.len() as u64 / u64::from(warp.lanes())) {
            let first = warp.by_leader(|| self.counter.fetch_add(0, warp.lanes()));
            let Some(slot) = self.items.at((first + warp.lane()) as usize) else {
                continue;
            };
            if self.totals.is_empty() {
                slot.store(0, row as u32 * warp.lanes() + warp.lane());
            } else {
                tally.add(slot.load(0));
            }
        }
        if !self.totals.is_empty() {
            tally.report(warp, self.totals);
        }
    }
}

/// One level of a breadth-first search that pushes, with a launch for each level.
#[warpq::kernel]
pub struct BfsLevel<'a> {
    /// The graph.
    pub graph: Csr<'a>,
    /// The depths up to this level.
    pub depths: Atomics<'a, u32>,
    /// The vertices of even levels from the start, and those of odd ones from the middle.
    pub frontiers: Atomics<'a, u32>,
    /// The vertices in each level, and zeros after this one.
    pub sizes: Atomics<'a, u32>,
    /// The level to expand.
    pub level: u32,
}

impl BfsLevel<'_> {
    #[inline(always)]
    fn place(&self, level: u32, position: u32) -> usize {
        (level % 2 * self.graph.vertices() + position) as usize
    }

    #[inline(always)]
    fn visit(&self, arc: u32) {
        let (vertex, next) = (self.graph.target(arc), self.level + 1);
        if self.depths.load(vertex as usize) == UNREACHED
            && self.depths.swap(vertex as usize, next) == UNREACHED
        {
            let position = self.sizes.fetch_add(next as usize, 1);
            self.frontiers.store(self.place(next, position), vertex);
        }
    }
}

impl Kernel for BfsLevel<'_> {
    /// A lane expands a short list, and a warp a long one.
    fn run(&self, warp: impl Warp) {
        let size = self.sizes.load(self.level as usize);
        let mut position = warp.lane() * warp.count() + warp.index();
        while warp.any(position < size) {
            let arcs = match position < size {
                true => self
                    .graph
                    .arcs(self.frontiers.load(self.place(self.level, position))),
                false => 0..0,
            };
            let is_long = arcs.len() > warp.lanes() as usize;
            let mut long_lists = warp.ballot(is_long);
            while long_lists != 0 {
                let [start, end] =
                    warp.shuffle_value([arcs.start, arcs.end], long_lists.trailing_zeros());
                (start + warp.lane()..end)
                    .step_by(warp.lanes() as usize)
                    .for_each(|arc| self.visit(arc));
                long_lists &= long_lists - 1;
            }
            if !is_long {
                arcs.for_each(|arc| self.visit(arc));
            }
            position += warp.count() * warp.lanes();
        }
    }
}
