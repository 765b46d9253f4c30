//! Weakly connected components.

use crate::device_graph::{GraphView, Query};
use warpq::{Buffer, LaunchOptions, Options, Result};
use warpq_kernels::components::{Forest, Label};
use warpq_kernels::graph::{ALL, EachArc};

/// Labels each vertex with the lowest vertex of its component, whatever the direction of the arcs.
pub fn label(graph: GraphView<'_>, options: &Options) -> Result<(Buffer<u32>, Query)> {
    let device = graph.device;
    let labelling = LaunchOptions::default();
    // Loading the kernels is not part of the time.
    device.task_grid::<EachArc<'_, Forest<'_>>>(options)?;
    device.grid::<Label<'_>>(&labelling)?;
    let (mut links, mut labels) = (
        device.zeros(graph.vertex_count())?,
        device.zeros(graph.vertex_count())?,
    );
    let forest = Forest {
        links: links.atomics(),
        is_symmetric: graph.is_symmetric.into(),
    };
    let mut query = Query::from(device.run_with(
        EachArc {
            graph: graph.forward,
            visitor: forest,
        },
        &[[ALL; 2]],
        options,
    )?);
    query.totals.time += device
        .timed(|| {
            device.launch_with(
                Label {
                    forest,
                    labels: labels.atomics(),
                },
                &labelling,
            )
        })?
        .1;
    Ok((labels, query))
}
