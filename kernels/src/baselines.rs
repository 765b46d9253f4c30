//! What one would write without warpq, for the benchmarks to compare with.

use crate::bfs::UNREACHED;
use crate::graph::Csr;
use crate::share_of;
use crate::throughput::Tally;
use core::ops::Range;
use warpq::bytemuck::cast;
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

/// The most arcs in an entry of [`BfsLevel::frontiers`], so that a hub is spread over many warps.
pub const PIECE: u32 = 256;

/// One level of a breadth-first search that pushes, with a launch for each level.
#[warpq::kernel]
pub struct BfsLevel<'a> {
    /// The graph.
    pub graph: Csr<'a>,
    /// The depths below this level.
    pub depths: Atomics<'a, u32>,
    /// Ranges of arcs: those of even levels in its first half, and those of odd ones in its second.
    pub frontiers: Atomics<'a, u64>,
    /// The ranges in each level before this one, and then zeros.
    pub sizes: Atomics<'a, u32>,
    /// The level to find.
    pub level: u32,
    /// Level 0.
    pub source: u32,
}

impl BfsLevel<'_> {
    #[inline(always)]
    fn entry(&self, level: u32, position: u32) -> Option<Atomics<'_, u64>> {
        self.frontiers
            .at(level as usize % 2 * (self.frontiers.len() / 2) + position as usize)
    }

    #[inline(always)]
    fn visit(&self, vertex: u32) -> Option<()> {
        let (depth, size) = (
            self.depths.at(vertex as usize)?,
            self.sizes.at(self.level as usize)?,
        );
        let Range { start, end } = self.graph.arcs(vertex);
        if depth.load(0) == UNREACHED && depth.swap(0, self.level) == UNREACHED {
            let first = size.fetch_add(0, (end - start).div_ceil(PIECE));
            for (position, start) in (first..).zip((start..end).step_by(PIECE as usize)) {
                self.entry(self.level, position)?
                    .store(0, cast([start, start + PIECE.min(end - start)]));
            }
        }
        Some(())
    }
}

impl Kernel for BfsLevel<'_> {
    /// Four lanes share a range, or a whole warp if it is long.
    fn run(&self, warp: impl Warp) {
        let Some(earlier) = self.level.checked_sub(1) else {
            self.visit(self.source);
            return;
        };
        let size = self
            .sizes
            .at(earlier as usize)
            .map_or(0, |size| size.load(0));
        let team = warp.lanes().min(4);
        let expand = |[start, end]: [u32; 2], lanes: u32| {
            let own = (start + warp.lane() % lanes..end).step_by(lanes as usize);
            own.for_each(|arc| _ = self.visit(self.graph.target(arc)));
        };
        let mut position = warp.lane() / team * warp.count() + warp.interleaved_index();
        while warp.any(position < size) {
            let entry = self.entry(earlier, position).filter(|_| position < size);
            let arcs: [u32; 2] = cast(entry.map_or(0, |entry| entry.load(0)));
            let is_long = arcs[1] - arcs[0] > warp.lanes();
            let mut long_ones = warp.ballot(is_long && warp.lane().is_multiple_of(team));
            while long_ones != 0 {
                expand(
                    warp.shuffle_value(arcs, long_ones.trailing_zeros()),
                    warp.lanes(),
                );
                long_ones &= long_ones - 1;
            }
            if !is_long {
                expand(arcs, team);
            }
            position += warp.count() * (warp.lanes() / team);
        }
    }
}
