//! Weakly connected components, by a concurrent union-find.

use crate::graph::{ArcVisitor, for_each_own};
use warpq::{Atomics, Kernel, Param, Warp};

/// Trees of vertices. Each links to a lower vertex of its tree, so a root is its tree's lowest and no
/// cycle can form. A link is stored as the distance down, so zeros are a forest of single vertices.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Forest<'a> {
    /// An element for each vertex.
    pub links: Atomics<'a, u32>,
    /// Whether every arc has its reverse, so that half of them are enough.
    pub is_symmetric: u32,
}

impl Forest<'_> {
    #[inline(always)]
    fn parent(&self, vertex: u32) -> u32 {
        vertex
            - self
                .links
                .at(vertex as usize)
                .map_or(0, |link| link.load(0))
    }

    /// Follows links to a root, and halves the path. Links only get longer, so none is undone.
    #[inline(always)]
    fn root(&self, mut vertex: u32) -> u32 {
        let mut parent = self.parent(vertex);
        while parent != vertex {
            let grandparent = self.parent(parent);
            if grandparent != parent {
                self.links
                    .at(vertex as usize)
                    .map(|link| link.fetch_max(0, vertex - grandparent));
            }
            (vertex, parent) = (parent, grandparent);
        }
        vertex
    }
}

impl ArcVisitor for Forest<'_> {
    fn wants(&self, _: u32) -> bool {
        true
    }

    fn visit_arc(&self, mut from: u32, mut to: u32) {
        while from != to && (self.is_symmetric == 0 || from > to) {
            let roots = (self.root(from), self.root(to));
            (from, to) = (roots.0.max(roots.1), roots.0.min(roots.1));
            let hook = |link: Atomics<'_, u32>| link.compare_exchange(0, 0, from - to).is_ok();
            if from != to && self.links.at(from as usize).is_none_or(hook) {
                return;
            }
        }
    }
}

/// Labels each vertex with the lowest of its component.
#[warpq::kernel]
pub struct Label<'a> {
    /// The finished forest.
    pub forest: Forest<'a>,
    /// The result.
    pub labels: Atomics<'a, u32>,
}

impl Kernel for Label<'_> {
    fn run(&self, warp: impl Warp) {
        for_each_own(warp, self.labels.len() as u32, |vertex| {
            self.labels.store(vertex as usize, self.forest.root(vertex))
        });
    }
}
