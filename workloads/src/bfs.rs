//! Breadth-first search.
//!
//! ```
//! use warpq::{Device, Options};
//! use warpq_workloads::graph::{Direction, Graph, Weights};
//! use warpq_workloads::{bfs::Bfs, device_graph::DeviceGraph};
//!
//! let graph = Graph::from_arcs(3, &[(0, 1), (1, 2)], Weights::Unit, Direction::Directed)?;
//! let on_device = DeviceGraph::new(&Device::auto(), &graph)?;
//! let mut bfs = Bfs::new(on_device.view())?;
//! bfs.search(1, &Options::default())?;
//! assert_eq!(bfs.depths().to_vec()?, [u32::MAX, 0, 1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::device_graph::{GraphView, Query};
use warpq::{Buffer, Numbered, Options, Result};
use warpq_kernels::bfs::{self as kernel, Parents, Visited};
use warpq_kernels::graph::{ALL, Csr, EachArc};

pub use warpq_kernels::bfs::UNREACHED;

/// The memory for searches of one graph.
pub struct Bfs<'a> {
    graph: GraphView<'a>,
    depths: Buffer<u32>,
    visited: Buffer<u8>,
    /// Stands for a transpose that is not known.
    nothing: Buffer<u32>,
    /// Where the last search that ended began.
    source: Option<u32>,
}

impl<'a> Bfs<'a> {
    /// Allocates a little over four bytes a vertex.
    pub fn new(graph: GraphView<'a>) -> Result<Self> {
        let device = graph.device;
        Ok(Self {
            graph,
            depths: device.zeros(graph.vertex_count())?,
            visited: device.zeros(Visited::bytes(graph.forward.vertices()))?,
            nothing: device.zeros(0)?,
            source: None,
        })
    }

    /// Finds the depth of every vertex from `source`, following arcs in their direction.
    pub fn search(&mut self, source: u32, options: &Options) -> Result<Query> {
        self.graph.check_source(source)?;
        self.source = None;
        let backward = self.graph.backward.unwrap_or(Csr {
            offsets: self.nothing.view(),
            targets: self.nothing.view(),
        });
        let task = kernel::Bfs {
            forward: self.graph.forward,
            backward,
            source,
            depths: self.depths.atomics(),
            // SAFETY: only the scheduler calls the pull steps.
            visited: unsafe { Visited::new(self.visited.cells()) },
        };
        let seeds = Numbered {
            first: kernel::Bfs::FIRST_SEED,
            count: self.graph.forward.vertices(),
        };
        let report = self.graph.device.run_with(task, seeds, options)?;
        self.source = Some(source);
        Ok(Query::of_search(report, seeds.count))
    }

    /// The depths of the last search, or [`UNREACHED`]. They are partial if that search failed.
    pub fn depths(&self) -> &Buffer<u32> {
        &self.depths
    }

    /// Each vertex's parent in the last search: the lowest of its neighbours that are one step nearer.
    /// The source is its own, and a vertex that was not reached has [`UNREACHED`].
    pub fn parents(&self, options: &Options) -> Result<Buffer<u32>> {
        let source = self.source.ok_or_else(|| {
            warpq::Error::Invalid("there are no parents before a search has ended".into())
        })?;
        let mut parents = self.graph.device.zeros(self.depths.len())?;
        parents.fill_bytes(u8::MAX)?;
        let visitor = Parents {
            depths: self.depths.view(),
            parents: parents.atomics(),
        };
        self.graph.device.run_with(
            EachArc {
                graph: self.graph.forward,
                visitor,
            },
            &[[ALL; 2]],
            options,
        )?;
        parents.write(source as usize, &[source])?;
        Ok(parents)
    }
}
