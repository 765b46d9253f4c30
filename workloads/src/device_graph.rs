//! A graph in a device's memory, for any number of queries.

use crate::graph::Graph;
use warpq::{AuditReport, Buffer, Device, Error, Progress, Report, Result, View};
use warpq_kernels::graph::{CheckCsr, Csr};

/// The arcs of a [`Graph`], copied to a device.
pub struct DeviceGraph {
    forward: [Buffer<u32>; 2],
    /// The transpose, unless the graph is its own.
    backward: Option<[Buffer<u32>; 2]>,
}

/// What the traversals read of a graph: a [`DeviceGraph`], or arrays that are on the device already.
#[derive(Clone, Copy)]
pub struct GraphView<'a> {
    pub(crate) device: &'a Device,
    pub(crate) forward: Csr<'a>,
    pub(crate) backward: Option<Csr<'a>>,
    pub(crate) is_symmetric: bool,
}

/// What is known of the reverse of a graph's arcs. A breadth-first search needs it to turn around, which
/// makes it several times faster where the frontier is wide. It is taken on trust.
#[derive(Clone, Copy)]
pub enum Reverse<'a> {
    /// Nothing.
    Unknown,
    /// Every arc has its reverse.
    Same,
    /// The offsets and targets of the transpose.
    Transpose(View<'a, u32>, View<'a, u32>),
}

/// The cost of a query.
#[derive(Clone, Debug)]
pub struct Query {
    /// Its counts and time. The items of a search are the arcs that it followed, repeats included.
    pub totals: Progress,
    /// The audit, if one was asked for.
    pub audit: Option<AuditReport>,
}

impl Query {
    /// That of a search whose `seeds` only reset its vertices, and so are not counted.
    pub(crate) fn of_search(mut report: Report<()>, seeds: u32) -> Self {
        report.totals.items -= u64::from(seeds);
        report.into()
    }
}

impl From<Report<()>> for Query {
    fn from(report: Report<()>) -> Self {
        Self {
            totals: report.totals,
            audit: report.audit,
        }
    }
}

impl DeviceGraph {
    /// Copies `graph` and, if it is not symmetric, its transpose.
    pub fn new(device: &Device, graph: &Graph) -> Result<Self> {
        let transposed = (!graph.is_symmetric()).then(|| graph.transpose());
        Ok(Self {
            forward: upload(device, graph)?,
            backward: transposed.map(|graph| upload(device, &graph)).transpose()?,
        })
    }

    /// Lends it to a traversal.
    pub fn view(&self) -> GraphView<'_> {
        let backward = self.backward.as_ref().unwrap_or(&self.forward);
        GraphView {
            device: self.forward[0].device(),
            forward: csr(&self.forward),
            backward: Some(csr(backward)),
            is_symmetric: self.backward.is_none(),
        }
    }
}

fn upload(device: &Device, graph: &Graph) -> Result<[Buffer<u32>; 2]> {
    Ok([
        device.buffer(graph.offsets())?,
        device.buffer(graph.targets())?,
    ])
}

fn csr([offsets, targets]: &[Buffer<u32>; 2]) -> Csr<'_> {
    Csr {
        offsets: offsets.view(),
        targets: targets.view(),
    }
}

impl<'a> GraphView<'a> {
    /// Checks compressed sparse rows that are on `device`, and uses them with no copy. Lists need not be
    /// sorted, and may have loops and repeats.
    pub fn from_csr(
        device: &'a Device,
        offsets: View<'a, u32>,
        targets: View<'a, u32>,
        reverse: Reverse<'a>,
    ) -> Result<Self> {
        let forward = checked(device, Csr { offsets, targets })?;
        let backward = match reverse {
            Reverse::Unknown => None,
            Reverse::Same => Some(forward),
            Reverse::Transpose(offsets, targets)
                if (offsets.len(), targets.len())
                    == (forward.offsets.len(), forward.targets.len()) =>
            {
                Some(checked(device, Csr { offsets, targets })?)
            }
            Reverse::Transpose(..) => {
                return Err(Error::Invalid(
                    "the transpose is not of the graph's size".into(),
                ));
            }
        };
        Ok(Self {
            device,
            forward,
            backward,
            is_symmetric: matches!(reverse, Reverse::Same),
        })
    }

    /// The number of vertices.
    pub fn vertex_count(&self) -> usize {
        self.forward.vertices() as usize
    }

    pub(crate) fn check_source(&self, source: u32) -> Result<()> {
        match source < self.forward.vertices() {
            true => Ok(()),
            false => Err(Error::Invalid(format!(
                "a graph of {} vertices has no vertex {source}",
                self.vertex_count()
            ))),
        }
    }
}

fn checked<'a>(device: &Device, graph: Csr<'a>) -> Result<Csr<'a>> {
    if !(1..=1 << 31).contains(&graph.offsets.len()) || graph.targets.len() > u32::MAX as usize {
        return Err(Error::Invalid("a graph has one offset more than its vertices, under 2^31 vertices and under 2^32 arcs".into()));
    }
    let mut faults = device.zeros(2)?;
    device.launch(CheckCsr {
        graph,
        faults: faults.atomics(),
    })?;
    match faults.to_vec()?[..] {
        [0, 0] => Ok(graph),
        [0, targets] => Err(Error::Invalid(format!(
            "{targets} targets are not vertices"
        ))),
        _ => Err(Error::Invalid(
            "the offsets must start at 0, never fall, and end at the number of targets".into(),
        )),
    }
}
