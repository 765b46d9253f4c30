//! PageRank by pushing residuals. It runs breadth first, so that a vertex gathers much before it pushes again.
#![no_std]
use warpq::{Atomics, Context, Order, Task, Total, View};

pub const DAMPING: f32 = 0.85;
/// A vertex pushes once its residual has reached this.
pub const TOLERANCE: f32 = 1e-4;

/// A share of rank on its way to a vertex or, with none, that vertex's turn to push its residual.
#[warpq::item]
pub struct Push {
    pub vertex: u32,
    pub share: f32,
}

/// The graph is in compressed sparse rows. The output is the number of pushes.
#[warpq::task]
pub struct PageRank<'a> {
    pub offsets: View<'a, u32>,
    pub targets: View<'a, u32>,
    /// Zeros at first.
    pub residuals: Atomics<'a, f32>,
    /// Zeros at first.
    pub ranks: Atomics<'a, f32>,
}

impl Task for PageRank<'_> {
    type Item = Push;
    type Output = Total<u64>;
    const ORDER: Order = Order::BreadthFirst;
    const RANGES: bool = true;

    fn run(&self, Push { vertex, share }: Push, cx: &mut impl Context<Self>) {
        let index = vertex as usize;
        if share > 0.0 {
            let before = self.residuals.fetch_add(index, share);
            if before < TOLERANCE && before + share >= TOLERANCE {
                cx.spawn(Push { vertex, share: 0.0 });
            }
        } else {
            let (residual, arcs) = (
                self.residuals.swap(index, 0.0),
                self.offsets[index]..self.offsets[index + 1],
            );
            self.ranks.fetch_add(index, residual);
            cx.output().add(1);
            cx.spawn_range(
                Push {
                    vertex,
                    share: DAMPING * residual / arcs.len() as f32,
                },
                arcs,
            );
        }
    }

    fn child(&self, parent: Push, arc: u32) -> Push {
        Push {
            vertex: self.targets[arc as usize],
            ..parent
        }
    }
}
