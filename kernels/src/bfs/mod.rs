//! Breadth-first search, direction-optimising (Beamer, Asanović and Patterson, SC 2012).
//!
//! Rounds push from the frontier, and correct a depth when a shorter path turns up. While the frontier
//! has a good part of the remaining arcs, steps pull instead: each unvisited vertex looks for a visited
//! neighbour in a bitmap, and stops at the first.

mod pull;
mod visited;

pub use visited::Visited;

use crate::graph::{ArcVisitor, Csr};
use core::ops::Range;
use pull::Search;
use warpq::rows::{ROWS, each_row, has, rows_where};
use warpq::{Atomics, Context, Order, Param, Pull, PullCosts, Task, View, Warp};

/// The depth, or the parent, of a vertex that has not been reached.
pub const UNREACHED: u32 = u32::MAX;

/// A vertex, and the length of a path to it.
#[warpq::item]
pub struct Visit {
    /// The vertex.
    pub vertex: u32,
    /// The length.
    pub depth: u32,
}

/// Finds every vertex's depth. Its seeds are numbered from [`Bfs::FIRST_SEED`], one for each vertex.
#[warpq::task]
pub struct Bfs<'a> {
    /// The graph.
    pub forward: Csr<'a>,
    /// Its transpose; or empty, and then it never pulls.
    pub backward: Csr<'a>,
    /// The result.
    pub depths: Atomics<'a, u32>,
    /// The pull steps' memory.
    pub visited: Visited<'a>,
    /// Where the search starts.
    pub source: u32,
}

impl Bfs<'_> {
    /// Each seed resets its vertex, and the source's starts the search. All have run before
    /// anything that they spawn.
    pub const FIRST_SEED: Visit = Visit {
        vertex: 0,
        depth: UNREACHED,
    };

    #[inline(always)]
    fn reset(&self, vertex: u32, cx: &mut impl Context<Self>) {
        self.set_depth(vertex, if vertex == self.source { 0 } else { UNREACHED });
        if vertex == self.source {
            cx.spawn_range(Visit { vertex, depth: 0 }, self.forward.arcs(vertex));
        }
    }

    #[inline(always)]
    fn depth(&self, vertex: u32) -> u32 {
        self.depths
            .at(vertex as usize)
            .map_or(0, |depth| depth.load(0))
    }

    #[inline(always)]
    fn set_depth(&self, vertex: u32, depth: u32) {
        if let Some(cell) = self.depths.at(vertex as usize) {
            cell.store(0, depth);
        }
    }
}

impl Task for Bfs<'_> {
    type Item = Visit;
    type Output = ();
    const ORDER: Order = Order::Priority;
    const MAX_SPAWNS: u32 = 1;
    const RANGES: bool = true;
    const SINGLES: bool = false;

    #[inline(always)]
    fn run(&self, Visit { vertex, depth }: Visit, cx: &mut impl Context<Self>) {
        if depth == UNREACHED {
            core::hint::cold_path();
            return self.reset(vertex, cx);
        }
        // Loaded first, so that it overlaps with the atomic.
        let arcs = self.forward.arcs(vertex);
        let is_nearer = self
            .depths
            .at(vertex as usize)
            .is_some_and(|known| known.fetch_min(0, depth) > depth);
        cx.spawn_range(Visit { vertex, depth }, if is_nearer { arcs } else { 0..0 });
    }

    fn child(&self, parent: Visit, arc: u32) -> Visit {
        Visit {
            vertex: self.forward.target(arc),
            // The bound shows the compiler that a child is no seed.
            depth: parent.depth.min(UNREACHED - 2) + 1,
        }
    }

    fn priority(&self, visit: Visit) -> f32 {
        visit.depth as f32
    }

    fn is_worth_running(&self, visit: Visit) -> bool {
        (self.depth(visit.vertex) > visit.depth) | (visit.depth == UNREACHED)
    }

    fn is_stale(&self, visit: Visit) -> bool {
        self.depth(visit.vertex) < visit.depth
    }

    fn size_hint(&self) -> Option<u64> {
        Some(self.forward.size())
    }

    fn pull(&self) -> Option<impl Pull<Visit>> {
        (!self.backward.offsets.is_empty() && self.visited.fits(self.forward.vertices()))
            .then_some(*self)
    }
}

impl Pull<Visit> for Bfs<'_> {
    fn costs(&self) -> PullCosts {
        PullCosts {
            indices: self.backward.targets.len() as u64,
            overhead: (self.forward.vertices() / 4).into(),
        }
    }

    /// Depths up to `least` are final. Greater ones are forgotten, since their items are dropped.
    fn begin(&self, warp: impl Warp, least: f32) {
        let Some(bitmap) = self.visited.after(0) else {
            return;
        };
        self.visited.for_each_column(warp, |column| {
            let depths = each_row(|row| self.depth(column.vertex(row)));
            let visited = rows_where(|row| depths[row] <= least as u32);
            each_row(|row| {
                if !has(visited, row) && depths[row] != UNREACHED {
                    self.set_depth(column.vertex(row), UNREACHED);
                }
            });
            bitmap.write(warp, column, visited);
        });
    }

    /// The arcs that lead to a vertex stand in for those that leave it. In a symmetric graph a vertex with
    /// none is marked as visited, which spares the later steps a look at it.
    fn step(&self, warp: impl Warp, least: f32, earlier: u32) -> (u32, u32) {
        let (Some(old), Some(new)) = (self.visited.after(earlier), self.visited.after(earlier + 1))
        else {
            return (0, 0);
        };
        let Some(search) = Search::new(warp, &self.backward, old) else {
            return (0, 0);
        };
        let is_symmetric = self.forward.offsets.as_ptr() == self.backward.offsets.as_ptr();
        let (mut vertices, mut arcs) = (0, 0);
        self.visited.for_each_column(
            warp,
            #[inline(always)]
            |column| {
                let visited = old.read(warp, column);
                let found = search.run(column, !visited % (1 << ROWS));
                new.write(
                    warp,
                    column,
                    visited | found.reached | if is_symmetric { found.unreachable } else { 0 },
                );
                if warp.any(found.reached != 0) {
                    each_row(|row| {
                        if has(found.reached, row) {
                            self.set_depth(column.vertex(row), least as u32 + earlier + 1);
                        }
                    });
                }
                vertices += found.reached.count_ones();
                arcs += found.arcs;
            },
        );
        (vertices, arcs)
    }

    fn end(
        &self,
        warp: impl Warp,
        least: f32,
        steps: u32,
        mut spawn_range: impl FnMut(Visit, Range<u32>),
    ) {
        let depth = least as u32 + steps;
        let (Some(old), Some(new)) = (self.visited.after(steps - 1), self.visited.after(steps))
        else {
            return;
        };
        self.visited.for_each_column(
            warp,
            #[inline(always)]
            |column| {
                let mut newest = new.read(warp, column) & !old.read(warp, column);
                while warp.any(newest != 0) {
                    let vertex = column.vertex(newest.trailing_zeros() as usize % ROWS);
                    let arcs = if newest != 0 {
                        self.forward.arcs(vertex)
                    } else {
                        0..0
                    };
                    spawn_range(Visit { vertex, depth }, arcs);
                    newest &= newest.wrapping_sub(1);
                }
            },
        );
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
