//! Breadth-first search, direction-optimising (Beamer, Asanović and Patterson, SC 2012).
//!
//! Rounds push from the frontier, and correct a depth when a shorter path turns up. While the frontier
//! has a good part of the remaining arcs, sweeps pull instead: each unvisited vertex looks for a visited
//! neighbour in a bitmap, and stops at the first.

mod pull;
mod visited;

pub use visited::Visited;

use crate::graph::{ArcVisitor, Csr, for_each_own};
use core::ops::Range;
use pull::Pull;
use warpq::rounds::SweepCosts;
use warpq::rows::{ROWS, each_row, has, rows_where};
use warpq::{Atomics, Ordered, Param, View, Warp};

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

/// Finds every vertex's depth.
#[warpq::rounds]
pub struct Bfs<'a> {
    /// The graph.
    pub forward: Csr<'a>,
    /// Its transpose; or empty, and then there are no sweeps.
    pub backward: Csr<'a>,
    /// The result.
    pub depths: Atomics<'a, u32>,
    /// The sweeps' memory.
    pub visited: Visited<'a>,
    /// Where the search starts.
    pub source: u32,
}

impl Bfs<'_> {
    /// The only seed that a run may have.
    pub fn seed(&self) -> Visit {
        Visit {
            vertex: self.source,
            depth: 0,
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

impl Ordered for Bfs<'_> {
    type Item = Visit;
    const STARTS_SEEDS: bool = true;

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
        self.depth(visit.vertex) > visit.depth
    }

    fn is_stale(&self, visit: Visit) -> bool {
        self.depth(visit.vertex) < visit.depth
    }

    fn size_hint(&self) -> Option<u64> {
        Some(self.forward.size())
    }

    fn start(&self, warp: impl Warp) {
        for_each_own(warp, self.depths.len() as u32, |vertex| {
            self.set_depth(vertex, if vertex == self.source { 0 } else { UNREACHED })
        });
    }

    fn sweep_costs(&self) -> Option<SweepCosts> {
        let vertices = self.forward.vertices();
        let can_pull = !self.backward.offsets.is_empty() && self.visited.fits(vertices);
        can_pull.then_some(SweepCosts {
            indices: self.backward.targets.len() as u64,
            overhead: (vertices / 4).into(),
        })
    }

    /// Depths up to `least` are final. Greater ones are forgotten, since their items are dropped.
    fn open_sweeps(&self, warp: impl Warp, least: f32) {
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
    /// none is marked as visited, which spares the later sweeps a look at it.
    fn sweep(&self, warp: impl Warp, least: f32, earlier: u32) -> (u32, u32) {
        let (Some(old), Some(new)) = (self.visited.after(earlier), self.visited.after(earlier + 1))
        else {
            return (0, 0);
        };
        let Some(pull) = Pull::new(warp, &self.backward, old) else {
            return (0, 0);
        };
        let is_symmetric = self.forward.offsets.as_ptr() == self.backward.offsets.as_ptr();
        let (mut vertices, mut arcs) = (0, 0);
        self.visited.for_each_column(
            warp,
            #[inline(always)]
            |column| {
                let visited = old.read(warp, column);
                let finds = pull.search(column, !visited % (1 << ROWS));
                new.write(
                    warp,
                    column,
                    visited | finds.reached | if is_symmetric { finds.unreachable } else { 0 },
                );
                if warp.any(finds.reached != 0) {
                    each_row(|row| {
                        if has(finds.reached, row) {
                            self.set_depth(column.vertex(row), least as u32 + earlier + 1);
                        }
                    });
                }
                vertices += finds.reached.count_ones();
                arcs += finds.arcs;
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
        let depth = least as u32 + sweeps;
        let (Some(old), Some(new)) = (self.visited.after(sweeps - 1), self.visited.after(sweeps))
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
                    keep((newest != 0).then_some(Visit { vertex, depth }));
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
