//! Breadth-first search, direction-optimising (Beamer, Asanović and Patterson, SC 2012).
//!
//! Rounds push from the frontier, and correct a depth when a shorter path turns up. While the frontier
//! has a good part of the remaining arcs, sweeps pull instead: each unvisited vertex looks for a visited
//! neighbour in a bitmap, and stops at the first.

use crate::graph::{ArcVisitor, Csr, for_each_own};
use core::ops::Range;
use warpq::rounds::Outlook;
use warpq::{Atomics, Cells, Ordered, Param, View, Warp};

/// The depth, or the parent, of a vertex that has not been reached.
pub const UNREACHED: u32 = u32::MAX;
/// The arcs that a lane tests at once in a sweep.
const PROBES: u32 = 4;
/// What is left of a longer list than this, its whole warp searches.
const LONG_LIST: u32 = 32;

/// A vertex, and the length of a path to it.
#[warpq::item]
pub struct Visit {
    /// The vertex.
    pub vertex: u32,
    /// The length.
    pub depth: u32,
}

/// Finds every vertex's depth.
#[warpq::rounds]
pub struct Bfs<'a> {
    /// The graph.
    pub forward: Csr<'a>,
    /// Its transpose; or empty, and then there are no sweeps.
    pub backward: Csr<'a>,
    /// The result.
    pub depths: Atomics<'a, u32>,
    /// Two bitmaps, each of [`Bfs::words`]. Sweeps take turns to read one and write the other.
    pub visited: Cells<'a, u32>,
}

impl Bfs<'_> {
    /// The words in a bitmap of so many vertices.
    #[inline(always)]
    pub fn words(vertices: u32) -> u32 {
        vertices.div_ceil(32)
    }

    /// The word at `index` of the bitmap as it is after so many `sweeps`.
    #[inline(always)]
    fn word(&self, sweeps: u32, index: u32) -> Option<Cells<'_, u32>> {
        self.visited
            .at((sweeps % 2 * Self::words(self.forward.vertices()) + index) as usize)
    }

    #[inline(always)]
    fn read_word(&self, sweeps: u32, index: u32) -> u32 {
        // SAFETY: a grid barrier separates this bitmap's writes from its reads.
        self.word(sweeps, index)
            .map_or(0, |word| unsafe { word.read(0) })
    }

    /// Collective. Calls `test` for each vertex, a lane each, with whether it is set in the word that
    /// `old` gives. With `sweeps`, writes that word and the results to the bitmap.
    #[inline(always)]
    fn for_each_word(
        &self,
        warp: impl Warp,
        sweeps: Option<u32>,
        old: impl Fn(u32) -> u32,
        mut test: impl FnMut(u32, bool) -> bool,
    ) {
        let (words, mut index) = (
            Self::words(self.forward.vertices()),
            warp.block().warp * warp.block().count + warp.block().index,
        );
        while warp.any(index < words) {
            let mut bits = old(index);
            for row in 0..32 / warp.lanes() {
                let (first, bit) = (row * warp.lanes(), row * warp.lanes() + warp.lane());
                bits |= warp.ballot(test(32 * index + bit, bits >> bit & 1 != 0)) << first;
            }
            if let Some(word) = sweeps
                .and_then(|sweeps| self.word(sweeps, index))
                .filter(|_| warp.is_leader())
            {
                // SAFETY: each word is one warp's, and a grid barrier separates this from its reads.
                unsafe { word.write(0, bits) };
            }
            index += warp.count();
        }
    }

    /// Whether one of the [`PROBES`] arcs from `first` on, `stride` apart, comes from a visited vertex.
    #[inline(always)]
    fn probe(&self, sweeps: u32, first: u32, stride: u32, end: u32) -> bool {
        let sources: [u32; PROBES as usize] = core::array::from_fn(|probe| {
            self.backward
                .target(first.saturating_add(probe as u32 * stride).min(end - 1))
        });
        sources
            .map(|source| self.read_word(sweeps, source / 32) >> (source % 32))
            .into_iter()
            .fold(0, |any, bits| any | bits)
            & 1
            != 0
    }

    /// Collective. Whether any of each lane's `arcs` comes from a visited vertex.
    #[inline(always)]
    fn has_visited_source(&self, warp: impl Warp, sweeps: u32, mut arcs: Range<u32>) -> bool {
        let alone_until = if warp.lanes() == 1 || arcs.len() <= LONG_LIST as usize {
            arcs.end
        } else {
            arcs.start + 2 * PROBES
        };
        let mut found = false;
        while !found && arcs.start < alone_until {
            found = self.probe(sweeps, arcs.start, 1, arcs.end);
            arcs.start = arcs.start.saturating_add(PROBES);
        }
        let mut unfinished = warp.ballot(!found && arcs.start < arcs.end);
        while unfinished != 0 {
            let lane = unfinished.trailing_zeros();
            let [mut next, end] = warp.shuffle_value([arcs.start, arcs.end], lane);
            let mut is_hit = false;
            while warp.any(next < end && !is_hit) {
                is_hit = warp.any(self.probe(
                    sweeps,
                    next.saturating_add(warp.lane()),
                    warp.lanes(),
                    end,
                ));
                next = next.saturating_add(PROBES * warp.lanes());
            }
            found |= is_hit && warp.lane() == lane;
            unfinished &= unfinished - 1;
        }
        found
    }
}

impl Ordered for Bfs<'_> {
    type Item = Visit;

    fn priority(&self, visit: Visit) -> f32 {
        visit.depth as f32
    }

    fn indices(&self, visit: Visit) -> Range<u32> {
        self.forward.arcs(visit.vertex)
    }

    fn child(&self, parent: Visit, arc: u32) -> Visit {
        Visit {
            vertex: self.forward.target(arc),
            depth: parent.depth.wrapping_add(1),
        }
    }

    fn run(&self, visit: Visit) -> bool {
        self.depths
            .at(visit.vertex as usize)
            .is_some_and(|depth| depth.fetch_min(0, visit.depth) > visit.depth)
    }

    fn is_worth_running(&self, visit: Visit) -> bool {
        self.depths
            .at(visit.vertex as usize)
            .is_some_and(|depth| depth.load(0) > visit.depth)
    }

    fn is_stale(&self, visit: Visit) -> bool {
        self.depths
            .at(visit.vertex as usize)
            .is_some_and(|depth| depth.load(0) < visit.depth)
    }

    fn start(&self, warp: impl Warp) {
        for_each_own(warp, self.depths.len() as u32, |vertex| {
            _ = self
                .depths
                .at(vertex as usize)
                .map(|depth| depth.store(0, UNREACHED))
        });
    }

    fn prefers_sweep(
        &self,
        Outlook {
            waiting,
            done,
            least,
        }: Outlook,
    ) -> bool {
        let left = (self.forward.targets.len() as u64).saturating_sub(done + waiting);
        // Sweeps take the depth from `least`, which is exact only so far.
        let is_possible = !self.backward.offsets.is_empty() && least < (1 << 24) as f32;
        is_possible && 14 * waiting > left + u64::from(self.forward.vertices() / 4)
    }

    /// Depths up to `least` are final. Greater ones are forgotten, since their items are dropped.
    fn open_sweeps(&self, warp: impl Warp, least: f32) {
        self.for_each_word(
            warp,
            Some(0),
            |_| 0,
            |vertex, _| {
                self.depths.at(vertex as usize).is_some_and(|cell| {
                    let depth = cell.load(0);
                    if depth > least as u32 && depth != UNREACHED {
                        cell.store(0, UNREACHED);
                    }
                    depth <= least as u32
                })
            },
        );
    }

    fn sweep(&self, warp: impl Warp, least: f32, earlier: u32) -> (u32, u32) {
        let (mut vertices, mut arcs) = (0, 0_u32);
        self.for_each_word(
            warp,
            Some(earlier + 1),
            |index| self.read_word(earlier, index),
            |vertex, is_visited| {
                let is_new = self.has_visited_source(
                    warp,
                    earlier,
                    if is_visited {
                        0..0
                    } else {
                        self.backward.arcs(vertex)
                    },
                );
                if let Some(depth) = self.depths.at(vertex as usize).filter(|_| is_new) {
                    depth.store(0, least as u32 + earlier + 1);
                    vertices += 1;
                    arcs += self.forward.arcs(vertex).len() as u32;
                }
                is_new
            },
        );
        (vertices, arcs)
    }

    fn close_sweeps(
        &self,
        warp: impl Warp,
        least: f32,
        sweeps: u32,
        mut keep: impl FnMut(Option<Visit>),
    ) {
        let newest = |index| self.read_word(sweeps, index) & !self.read_word(sweeps - 1, index);
        self.for_each_word(warp, None, newest, |vertex, is_new| {
            if warp.any(is_new) {
                keep(is_new.then_some(Visit {
                    vertex,
                    depth: least as u32 + sweeps,
                }));
            }
            false
        });
    }
}

/// Gives each reached vertex the lowest of its neighbours that are one step nearer the source.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Parents<'a> {
    /// The result of a [`Bfs`].
    pub depths: View<'a, u32>,
    /// All [`UNREACHED`] at first.
    pub parents: Atomics<'a, u32>,
}

impl ArcVisitor for Parents<'_> {
    fn wants(&self, vertex: u32) -> bool {
        self.depths[vertex as usize] != UNREACHED
    }

    fn visit_arc(&self, from: u32, to: u32) {
        if self.depths[to as usize] == self.depths[from as usize] + 1 {
            self.parents.fetch_min(to as usize, from);
        }
    }
}
