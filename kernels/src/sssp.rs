//! Shortest paths from one source, by correcting distances roughly in their order.

use crate::graph::{Csr, for_each_own};
use warpq::bytemuck::{Pod, Zeroable};
use warpq::view::Number;
use warpq::{Atomics, Context, Kernel, Order, Task, View, Warp};

/// A length of a path, made of weights `W`.
pub trait Distance<W>: Number + PartialOrd {
    /// The distance of a vertex that has not been reached.
    const UNREACHED: Self;
    /// The next below, which stands for any distance from there on.
    const TOO_FAR: Self;
    /// This plus `weight`, up to [`Distance::TOO_FAR`].
    fn extended(self, weight: W) -> Self;
    /// Roughly this; or, if it is real, this times `scale`.
    fn roughly(self, scale: f64) -> f32;
}

macro_rules! distance {
    ($($distance:ty, $weight:ty: $unreached:expr, $too_far:expr, $add:path, real: $is_real:literal;)+) => {$(
        impl Distance<$weight> for $distance {
            const UNREACHED: Self = $unreached;
            const TOO_FAR: Self = $too_far;

            #[inline(always)]
            fn extended(self, weight: $weight) -> Self {
                $add(self, Self::from(weight)).min($too_far)
            }

            #[inline(always)]
            fn roughly(self, scale: f64) -> f32 {
                if $is_real { (self as f64 * scale) as f32 } else { self as f32 }
            }
        }
    )+};
}

distance! {
    u32, u32: u32::MAX, u32::MAX - 1, u32::saturating_add, real: false;
    u64, u32: u64::MAX, u64::MAX - 1, u64::saturating_add, real: false;
    u64, u64: u64::MAX, u64::MAX - 1, u64::saturating_add, real: false;
    f64, f64: f64::INFINITY, f64::MAX, core::ops::Add::add, real: true;
}

/// A vertex, and the length of a path to it.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Reach<D> {
    /// The vertex.
    pub vertex: u32,
    /// The length.
    pub distance: D,
}

// SAFETY: a number has 4 or 8 bytes, so there is no padding, and any bits are valid for both fields.
unsafe impl<D: Number> Pod for Reach<D> {}
// SAFETY: as for `Pod`.
unsafe impl<D: Number> Zeroable for Reach<D> {}

/// Finds every vertex's distance. No weight is negative or NaN. Its seeds are numbered from
/// [`Sssp::FIRST_SEED`], one for each element of `distances`.
#[warpq::task(
    sssp_narrow = Sssp<'_, u32, u32>,
    sssp_long = Sssp<'_, u64, u32>,
    sssp_wide = Sssp<'_, u64, u64>,
    sssp_real = Sssp<'_, f64, f64>,
)]
pub struct Sssp<'a, D: Distance<W>, W: Pod + Send + Sync> {
    /// The graph.
    pub graph: Csr<'a>,
    /// The weight of each arc.
    pub weights: View<'a, W>,
    /// The result, and one more element: zero if any distance has been [`Distance::TOO_FAR`].
    pub distances: Atomics<'a, D>,
    /// Brings real distances into the range of a priority.
    pub scale: f64,
    /// Where the search starts.
    pub source: u32,
}

impl<D: Distance<W>, W: Pod + Send + Sync> Sssp<'_, D, W> {
    /// Each seed resets its vertex, and the source's starts the search. All have run before
    /// anything that they spawn.
    pub const FIRST_SEED: Reach<D> = Reach {
        distance: D::UNREACHED,
        vertex: 0,
    };

    #[inline(always)]
    fn known(&self, vertex: u32) -> Option<Atomics<'_, D>> {
        self.distances.at(vertex as usize)
    }

    #[inline(always)]
    fn reset(&self, vertex: u32, cx: &mut impl Context<Self>) {
        let distance = if vertex == self.source {
            D::zeroed()
        } else {
            D::UNREACHED
        };
        self.set(vertex, distance);
        if vertex == self.source {
            cx.spawn_range(Reach { vertex, distance }, self.graph.arcs(vertex));
        }
    }

    #[inline(always)]
    fn set(&self, vertex: u32, distance: D) {
        if let Some(known) = self.known(vertex) {
            known.store(0, distance);
        }
    }

    /// Lowers the distance of `vertex`, and says whether it was greater.
    #[inline(always)]
    fn relax(&self, vertex: u32, distance: D) -> bool {
        let is_nearer = self
            .known(vertex)
            .is_some_and(|known| known.fetch_min(0, distance) > distance);
        if is_nearer && distance == D::TOO_FAR {
            self.set(self.graph.vertices(), D::zeroed());
        }
        is_nearer
    }
}

impl<D: Distance<W>, W: Pod + Send + Sync> Task for Sssp<'_, D, W> {
    type Item = Reach<D>;
    type Output = ();
    const ORDER: Order = Order::Priority;
    const MAX_SPAWNS: u32 = 1;
    const RANGES: bool = true;
    const SINGLES: bool = false;

    #[inline(always)]
    fn run(&self, Reach { distance, vertex }: Reach<D>, cx: &mut impl Context<Self>) {
        if distance == D::UNREACHED {
            core::hint::cold_path();
            return self.reset(vertex, cx);
        }
        // Loaded first, so that it overlaps with the atomic.
        let arcs = self.graph.arcs(vertex);
        cx.spawn_range(
            Reach { vertex, distance },
            if self.relax(vertex, distance) {
                arcs
            } else {
                0..0
            },
        );
    }

    fn child(&self, Reach { distance, .. }: Reach<D>, arc: u32) -> Reach<D> {
        // The target is loaded first. Otherwise the GPU's compiler delays the weight until after what depends on it.
        let vertex = self.graph.target(arc);
        let weight = self
            .weights
            .get(arc as usize)
            .copied()
            .unwrap_or(W::zeroed());
        Reach {
            vertex,
            distance: distance.extended(weight),
        }
    }

    fn priority(&self, Reach { distance, .. }: Reach<D>) -> f32 {
        distance.roughly(self.scale)
    }

    fn is_worth_running(&self, Reach { distance, vertex }: Reach<D>) -> bool {
        self.known(vertex)
            .is_some_and(|known| known.load(0) > distance)
            | (distance == D::UNREACHED)
    }

    fn is_stale(&self, Reach { distance, vertex }: Reach<D>) -> bool {
        self.known(vertex)
            .is_some_and(|known| known.load(0) < distance)
    }

    fn size_hint(&self) -> Option<u64> {
        Some(self.graph.size())
    }
}

/// Looks over real weights.
#[warpq::kernel]
pub struct SurveyWeights<'a> {
    /// The weights.
    pub weights: View<'a, f64>,
    /// Zeroed: the greatest weight, then 1 if any is negative or not finite.
    pub extremes: Atomics<'a, f64>,
}

impl Kernel for SurveyWeights<'_> {
    fn run(&self, warp: impl Warp) {
        let mut greatest = 0.0_f64;
        for_each_own(warp, self.weights.len() as u32, |arc| {
            match self.weights[arc as usize] {
                weight @ 0.0..=f64::MAX => greatest = greatest.max(weight),
                _ => self.extremes.store(1, 1.0),
            }
        });
        self.extremes.fetch_max(0, greatest);
    }
}
