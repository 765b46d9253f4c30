//! Shortest paths from one source. There is no bucket width to choose.

use crate::device_graph::{GraphView, Query};
use crate::graph::reference::Distances;
use crate::graph::{Graph, Weights};
use warpq::bytemuck::Pod;
use warpq::{Buffer, Compiled, Device, Error, Numbered, Options, Result, View};
use warpq_kernels::sssp::{self as kernel, Distance};

/// A weight for each arc, on a device.
pub enum DeviceWeights {
    /// Whole weights of 32 bits. A graph without weights has ones.
    Integer(Buffer<u32>),
    /// Whole weights of 64 bits.
    Wide(Buffer<u64>),
    /// Real weights.
    Real(Buffer<f64>),
}

/// What a search reads of the weights: [`DeviceWeights`], or an array that is on the device already.
#[derive(Clone, Copy)]
pub enum WeightsView<'a> {
    /// Distances are exact.
    Integer(View<'a, u32>),
    /// Distances are exact, and must be below 2<sup>64</sup> - 2.
    Wide(View<'a, u64>),
    /// Distances are sums of 64-bit floats, and must be finite.
    Real(View<'a, f64>),
}

impl DeviceWeights {
    /// Copies a graph's weights. One that is negative or NaN is refused, with its place in its file.
    pub fn new(device: &Device, graph: &Graph) -> Result<Self> {
        Ok(match graph.weights() {
            Weights::Unit => Self::Integer(device.buffer(&vec![1; graph.arc_count()])?),
            Weights::Integer(weights) => Self::Integer(device.buffer(weights)?),
            Weights::Wide(weights) => Self::Wide(device.buffer(weights)?),
            Weights::Real(weights) => Self::Real(device.buffer(weights)?),
            Weights::Unusable(weight) => return Err(Error::Invalid(weight.to_string())),
        })
    }

    /// Lends them to a search.
    pub fn view(&self) -> WeightsView<'_> {
        match self {
            Self::Integer(weights) => WeightsView::Integer(weights.view()),
            Self::Wide(weights) => WeightsView::Wide(weights.view()),
            Self::Real(weights) => WeightsView::Real(weights.view()),
        }
    }
}

/// The memory for searches of one graph.
pub struct Sssp<'a> {
    graph: GraphView<'a>,
    search: Search<'a>,
    /// Whether the last search ended.
    has_ended: bool,
    /// What brings real distances into the range of priorities.
    scale: f64,
}

/// The weights, and the distances with one more element. Whole distances take 32 bits until a search
/// finds that too few.
enum Search<'a> {
    Narrow(View<'a, u32>, Buffer<u32>),
    Long(View<'a, u32>, Buffer<u64>),
    Wide(View<'a, u64>, Buffer<u64>),
    Real(View<'a, f64>, Buffer<f64>),
}

impl<'a> Sssp<'a> {
    /// Checks the weights, and allocates four or eight bytes a vertex.
    pub fn new(graph: GraphView<'a>, weights: WeightsView<'a>) -> Result<Self> {
        let (device, len) = (graph.device, graph.vertex_count() + 1);
        let (arcs, scale, search) = match weights {
            WeightsView::Integer(weights) => (
                weights.len(),
                1.0,
                Search::Narrow(weights, device.zeros(len)?),
            ),
            WeightsView::Wide(weights) => (
                weights.len(),
                1.0,
                Search::Wide(weights, device.zeros(len)?),
            ),
            WeightsView::Real(weights) => (
                weights.len(),
                scale_of(device, weights)?,
                Search::Real(weights, device.zeros(len)?),
            ),
        };
        match arcs == graph.forward.targets.len() {
            true => Ok(Self {
                graph,
                search,
                has_ended: false,
                scale,
            }),
            false => Err(Error::Invalid(format!(
                "there are {arcs} weights for {} arcs",
                graph.forward.targets.len()
            ))),
        }
    }

    /// Finds the distance of every vertex from `source`, following arcs in their direction.
    pub fn search(&mut self, source: u32, options: &Options) -> Result<Query> {
        self.graph.check_source(source)?;
        self.has_ended = false;
        let launch = Launch {
            graph: self.graph,
            source,
            scale: self.scale,
            options,
        };
        let (query, fits) = match &mut self.search {
            Search::Narrow(weights, distances) => launch.run(*weights, distances)?,
            Search::Long(weights, distances) => launch.run(*weights, distances)?,
            Search::Wide(weights, distances) => launch.run(*weights, distances)?,
            Search::Real(weights, distances) => launch.run(*weights, distances)?,
        };
        self.has_ended = fits;
        match self.search {
            _ if fits => Ok(query),
            Search::Narrow(weights, _) => {
                self.search = Search::Long(
                    weights,
                    self.graph.device.zeros(self.graph.vertex_count() + 1)?,
                );
                let mut again = self.search(source, options)?;
                again.totals.time += query.totals.time;
                Ok(again)
            }
            _ => Err(Error::Invalid(
                "a distance does not fit 64 bits; scale the weights down".into(),
            )),
        }
    }

    /// The distances of the last search: `u64::MAX` or infinity for a vertex that it did not reach.
    pub fn distances(&self) -> Result<Distances> {
        if !self.has_ended {
            return Err(Error::Invalid(
                "there are no distances before a search has ended".into(),
            ));
        }
        let vertices = self.graph.vertex_count();
        let widen = |distance: u32| {
            if distance == u32::MAX {
                u64::MAX
            } else {
                distance.into()
            }
        };
        Ok(match &self.search {
            Search::Narrow(_, distances) => Distances::Whole(
                distances
                    .read(0, vertices)?
                    .into_iter()
                    .map(widen)
                    .collect(),
            ),
            Search::Long(_, distances) | Search::Wide(_, distances) => {
                Distances::Whole(distances.read(0, vertices)?)
            }
            Search::Real(_, distances) => Distances::Real(distances.read(0, vertices)?),
        })
    }
}

/// One over the greatest weight. It fails if any is negative or not finite.
fn scale_of(device: &Device, weights: View<'_, f64>) -> Result<f64> {
    let mut extremes = device.zeros(2)?;
    device.launch(kernel::SurveyWeights {
        weights,
        extremes: extremes.atomics(),
    })?;
    match extremes.to_vec()?[..] {
        [greatest, 0.0] => Ok(greatest.max(f64::MIN_POSITIVE).recip()),
        _ => Err(Error::Invalid(
            "a weight is negative, infinite or NaN".into(),
        )),
    }
}

struct Launch<'a> {
    graph: GraphView<'a>,
    source: u32,
    scale: f64,
    options: &'a Options,
}

impl Launch<'_> {
    /// Also says whether every distance fitted `D`.
    fn run<D: Distance<W>, W: Pod + Send + Sync>(
        &self,
        weights: View<'_, W>,
        distances: &mut Buffer<D>,
    ) -> Result<(Query, bool)>
    where
        for<'a> kernel::Sssp<'a, D, W>: Compiled,
    {
        let seeds = Numbered {
            first: kernel::Sssp::<D, W>::FIRST_SEED,
            count: distances.len() as u32,
        };
        let task = kernel::Sssp {
            graph: self.graph.forward,
            weights,
            distances: distances.atomics(),
            scale: self.scale,
            source: self.source,
        };
        let report = self.graph.device.run_with(task, seeds, self.options)?;
        let was_never_far = distances.read(self.graph.vertex_count(), 1)?[0] == D::UNREACHED;
        Ok((
            Query::of_search(report, seeds.count),
            was_never_far || !distances.to_vec()?.contains(&D::TOO_FAR),
        ))
    }
}
