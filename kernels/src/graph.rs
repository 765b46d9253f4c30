//! What the graph kernels share.

use core::ops::Range;
use warpq::{Atomics, Context, Kernel, Param, Task, View, Warp};

/// A graph in compressed sparse rows. Its accessors cannot panic, which makes kernels faster; past the
/// arrays they give nothing.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Csr<'a> {
    /// Where each vertex's arcs start in `targets`, and then their end.
    pub offsets: View<'a, u32>,
    /// The vertex that each arc leads to.
    pub targets: View<'a, u32>,
}

impl Csr<'_> {
    /// The number of vertices.
    #[inline(always)]
    pub fn vertices(&self) -> u32 {
        self.offsets.len().saturating_sub(1) as u32
    }

    /// The number of vertices and arcs together.
    pub fn size(&self) -> u64 {
        u64::from(self.vertices()) + self.targets.len() as u64
    }

    /// The arcs of `vertex`.
    #[inline(always)]
    pub fn arcs(&self, vertex: u32) -> Range<u32> {
        match self.offsets.get(vertex as usize..vertex as usize + 2) {
            Some(&[start, end]) => start..end,
            _ => 0..0,
        }
    }

    /// The target of `arc`, or else `u32::MAX`.
    #[inline(always)]
    pub fn target(&self, arc: u32) -> u32 {
        self.targets.get(arc as usize).copied().unwrap_or(u32::MAX)
    }
}

/// An array that is not empty, where an index past the end stands for the last. That takes a GPU half the
/// instructions of a bounds check.
#[derive(Clone, Copy)]
pub(crate) struct Clamped<'a> {
    values: &'a [u32],
    last: u32,
}

impl<'a> Clamped<'a> {
    #[inline(always)]
    pub fn new(values: &'a [u32]) -> Option<Self> {
        Some(Self {
            values,
            last: values.len().checked_sub(1)? as u32,
        })
    }

    /// The part that ends at the index `last`.
    #[inline(always)]
    pub fn up_to(self, last: u32) -> Self {
        Self {
            last: self.last.min(last),
            ..self
        }
    }

    #[inline(always)]
    pub fn get(self, index: u32) -> u32 {
        // SAFETY: `last` is below the length.
        unsafe { *self.values.get_unchecked(index.min(self.last) as usize) }
    }
}

/// This lane's share of the numbers below `count`, such that a warp's are adjacent.
#[inline(always)]
pub fn for_each_own(warp: impl Warp, count: u32, mut act: impl FnMut(u32)) {
    // A CPU thread takes a run of them, to keep to its own cache lines.
    let (mut number, end, stride) = match warp.lanes() {
        1 => {
            let share = crate::share_of(warp, count.into());
            (share.start, share.end, 1)
        }
        lanes => (
            u64::from(warp.index() * lanes + warp.lane()),
            count.into(),
            u64::from(warp.count() * lanes),
        ),
    };
    while number < end {
        act(number as u32);
        number += stride;
    }
}

/// Counts what is wrong with arrays that are meant to be a graph.
#[warpq::kernel]
pub struct CheckCsr<'a> {
    /// The arrays.
    pub graph: Csr<'a>,
    /// Zeroed: the offsets that are out of order or range, then the targets that are out of range.
    pub faults: Atomics<'a, u32>,
}

impl Kernel for CheckCsr<'_> {
    fn run(&self, warp: impl Warp) {
        let (Csr { offsets, targets }, vertices) = (self.graph, self.graph.vertices());
        for_each_own(warp, vertices + 1, |vertex| {
            let next = offsets
                .get(vertex as usize + 1)
                .map_or(targets.len(), |next| *next as usize);
            let offset = offsets[vertex as usize] as usize;
            if offset > next || vertex == 0 && offset != 0 || vertex == vertices && offset != next {
                self.faults.fetch_add(0, 1);
            }
        });
        for_each_own(warp, targets.len() as u32, |arc| {
            if self.graph.target(arc) >= vertices {
                self.faults.fetch_add(1, 1);
            }
        });
    }
}

/// Something to do for each arc, through [`EachArc`].
pub trait ArcVisitor: Param {
    /// Whether the arcs of `vertex` are to be visited.
    fn wants(&self, vertex: u32) -> bool;
    /// Visits one.
    fn visit_arc(&self, from: u32, to: u32);
}

/// Visits every arc, balanced by the scheduler's ranges.
#[warpq::task(parents = EachArc<'_, crate::bfs::Parents<'_>>, unite = EachArc<'_, crate::components::Forest<'_>>)]
pub struct EachArc<'a, V: ArcVisitor> {
    /// The graph.
    pub graph: Csr<'a>,
    /// What to do.
    pub visitor: V,
}

/// In an item of [`EachArc`], which is a vertex and a target: all of them. The seed is `[ALL, ALL]`.
pub const ALL: u32 = u32::MAX;

impl<V: ArcVisitor> Task for EachArc<'_, V> {
    type Item = [u32; 2];
    type Output = ();
    const MAX_SPAWNS: u32 = 1;
    const RANGES: bool = true;

    fn run(&self, item: [u32; 2], cx: &mut impl Context<Self>) {
        match item {
            [ALL, _] => cx.spawn_range(item, 0..self.graph.vertices()),
            [vertex, ALL] if self.visitor.wants(vertex) => {
                cx.spawn_range(item, self.graph.arcs(vertex))
            }
            [_, ALL] => {}
            [from, to] => self.visitor.visit_arc(from, to),
        }
    }

    fn child(&self, [vertex, _]: [u32; 2], index: u32) -> [u32; 2] {
        if vertex == ALL {
            [index, ALL]
        } else {
            [vertex, self.graph.target(index)]
        }
    }
}
