//! The cases that traverse graphs. Making and uploading a graph is not timed.

use super::{BenchError, Sample, Sampler, by_device, checked};
use crate::bfs::Bfs;
use crate::device_graph::{DeviceGraph, Query};
use crate::graph::generate::{self, Grid, Rmat};
use crate::graph::{Graph, reference};
use crate::sssp::{DeviceWeights, Sssp};
use std::time::{Duration, Instant};
use warpq::{Device, Options};

#[derive(Clone, Copy)]
pub enum Input {
    /// From its centre.
    Grid,
    /// From its top hub and from a vertex of median degree, among those that have arcs.
    Rmat,
}

fn generated(device: &Device, input: Input) -> Result<(Graph, Vec<u32>), BenchError> {
    Ok(match input {
        Input::Grid => {
            let grid = by_device(
                device,
                Grid::default(),
                Grid {
                    width: 512,
                    height: 512,
                    ..Grid::default()
                },
            );
            (generate::grid(&grid)?, vec![grid.centre()])
        }
        Input::Rmat => {
            let graph = generate::rmat(&by_device(
                device,
                Rmat::default(),
                Rmat {
                    scale: 16,
                    ..Rmat::default()
                },
            ))?;
            let mut by_degree: Vec<_> = graph
                .vertices()
                .filter(|vertex| !graph.neighbours(*vertex).is_empty())
                .collect();
            by_degree.sort_by_key(|vertex| graph.neighbours(*vertex).len());
            (
                graph,
                vec![
                    by_degree[by_degree.len() - 1],
                    by_degree[by_degree.len() / 2],
                ],
            )
        }
    })
}

/// The mean of a search from each source. `search` also says whether its answer was right.
fn mean<A>(
    expected: &[(u32, A)],
    mut search: impl FnMut(u32, &A) -> warpq::Result<(Query, bool)>,
) -> Result<Sample, BenchError> {
    let (mut time, mut items, mut all_right) = (Duration::ZERO, 0, true);
    for (source, answer) in expected {
        let (query, is_right) = search(*source, answer)?;
        (time, items, all_right) = (
            time + query.totals.time,
            items + query.totals.items,
            all_right && is_right,
        );
    }
    checked(
        all_right,
        time / expected.len() as u32,
        items / expected.len() as u64,
    )
}

pub fn bfs(device: &Device, input: Input) -> Result<Sampler, BenchError> {
    let (graph, sources) = generated(device, input)?;
    let expected: Vec<_> = sources
        .into_iter()
        .map(|source| (source, reference::bfs_depths(&graph, source)))
        .collect();
    let on_device = DeviceGraph::new(device, &graph)?;
    Ok(Box::new(move || {
        let mut bfs = Bfs::new(on_device.view())?;
        mean(&expected, |source, depths| {
            Ok((
                bfs.search(source, &Options::default())?,
                bfs.depths().to_vec()? == *depths,
            ))
        })
    }))
}

pub fn sssp(device: &Device, input: Input) -> Result<Sampler, BenchError> {
    let (graph, sources) = generated(device, input)?;
    let expected: Vec<_> = sources
        .into_iter()
        .map(|source| (source, reference::dijkstra(&graph, source).ok()))
        .collect();
    let (on_device, weights) = (
        DeviceGraph::new(device, &graph)?,
        DeviceWeights::new(device, &graph)?,
    );
    Ok(Box::new(move || {
        let mut sssp = Sssp::new(on_device.view(), weights.view())?;
        mean(&expected, |source, distances| {
            Ok((
                sssp.search(source, &Options::default())?,
                Some(sssp.distances()?) == *distances,
            ))
        })
    }))
}

pub fn components(device: &Device, input: Input) -> Result<Sampler, BenchError> {
    let (graph, _) = generated(device, input)?;
    let (expected, on_device) = (
        reference::weak_components(&graph),
        DeviceGraph::new(device, &graph)?,
    );
    Ok(Box::new(move || {
        let (labels, query) = crate::components::label(on_device.view(), &Options::default())?;
        checked(
            labels.to_vec()? == expected,
            query.totals.time,
            graph.arc_count() as u64,
        )
    }))
}

/// The baseline for components: the serial reference, on one core of the host.
pub fn serial_components(device: &Device, input: Input) -> Result<Sampler, BenchError> {
    let (graph, _) = generated(device, input)?;
    let (expected, _) = crate::components::label(
        DeviceGraph::new(device, &graph)?.view(),
        &Options::default(),
    )?;
    Ok(Box::new(move || {
        let started = Instant::now();
        let (labels, time) = (reference::weak_components(&graph), started.elapsed());
        checked(labels == expected.to_vec()?, time, graph.arc_count() as u64)
    }))
}
