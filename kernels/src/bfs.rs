//! One level of a breadth-first search.

use warpq::{Atomics, Context, Task, View};

/// The depth of a vertex that has not been reached.
pub const UNREACHED: u32 = u32::MAX;

/// Visits the neighbours of a frontier, and lists those that are new.
#[warpq::task]
pub struct BfsLevel<'a> {
    /// Where each vertex's arcs start in `targets`, and then their end.
    pub offsets: View<'a, u32>,
    /// The vertex that each arc leads to.
    pub targets: View<'a, u32>,
    /// The depth of each vertex.
    pub depths: Atomics<'a, u32>,
    /// The reached vertices, level after level.
    pub order: Atomics<'a, u32>,
    /// One element: the length of `order`.
    pub reached: Atomics<'a, u32>,
    /// The frontier's start and end in `order`.
    pub frontier: [u32; 2],
    /// The depth of the new vertices.
    pub depth: u32,
}

/// A stage of the level's work, and a vertex.
#[warpq::item]
pub struct Visit {
    stage: u32,
    vertex: u32,
}

impl Visit {
    /// The seed, which spawns the frontier.
    pub const LEVEL: Self = Self {
        stage: Self::START,
        vertex: 0,
    };
    const START: u32 = 0;
    const EXPAND: u32 = 1;
    const REACH: u32 = 2;
}

impl Task for BfsLevel<'_> {
    type Item = Visit;
    type Output = ();
    const MAX_SPAWNS: u32 = 1;
    const RANGES: bool = true;

    fn run(&self, visit: Visit, cx: &mut impl Context<Self>) {
        let vertex = visit.vertex as usize;
        match visit.stage {
            Visit::START => cx.spawn_range(visit, self.frontier[0]..self.frontier[1]),
            Visit::EXPAND => cx.spawn_range(visit, self.offsets[vertex]..self.offsets[vertex + 1]),
            _ => {
                if self.depths.fetch_min(vertex, self.depth) == UNREACHED {
                    self.order
                        .store(self.reached.fetch_add(0, 1) as usize, visit.vertex);
                }
            }
        }
    }

    fn child(&self, parent: Visit, index: u32) -> Visit {
        match parent.stage {
            Visit::START => Visit {
                stage: Visit::EXPAND,
                vertex: self.order.load(index as usize),
            },
            _ => Visit {
                stage: Visit::REACH,
                vertex: self.targets[index as usize],
            },
        }
    }
}
