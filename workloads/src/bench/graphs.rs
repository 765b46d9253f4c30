//! The cases that traverse graphs. Making and uploading a graph is not timed.

use super::{BenchError, Sample, Sampler, by_device, checked, search_by_launches};
use crate::bfs::Bfs;
use crate::device_graph::DeviceGraph;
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

/// Each source, and the right answer of a search from it.
type Answers<A> = Vec<(u32, A)>;

/// The mean of a search from each source.
fn mean<A>(
    expected: &Answers<A>,
    mut search: impl FnMut(u32, &A) -> Result<Sample, BenchError>,
) -> Result<Sample, BenchError> {
    let (mut time, mut items) = (Duration::ZERO, 0);
    for (source, answer) in expected {
        let sample = search(*source, answer)?;
        (time, items) = (time + sample.time, items + sample.items);
    }
    Ok(Sample {
        time: time / expected.len() as u32,
        items: items / expected.len() as u64,
    })
}

/// The graph on the device, and each source with its depths.
fn with_depths(
    device: &Device,
    input: Input,
) -> Result<(DeviceGraph, Answers<Vec<u32>>), BenchError> {
    let (graph, sources) = generated(device, input)?;
    let expected = sources
        .into_iter()
        .map(|source| (source, reference::bfs_depths(&graph, source)));
    Ok((DeviceGraph::new(device, &graph)?, expected.collect()))
}

pub fn bfs(device: &Device, input: Input) -> Result<Sampler, BenchError> {
    let (graph, expected) = with_depths(device, input)?;
    Ok(Box::new(move || {
        let mut bfs = Bfs::new(graph.view())?;
        mean(&expected, |source, depths| {
            let totals = bfs.search(source, &Options::default())?.totals;
            checked(bfs.depths().to_vec()? == *depths, totals.time, totals.items)
        })
    }))
}

pub fn bfs_by_launches(device: &Device, input: Input) -> Result<Sampler, BenchError> {
    let (graph, expected) = with_depths(device, input)?;
    Ok(Box::new(move || {
        mean(&expected, |source, depths| {
            let (found, time) = search_by_launches(graph.view(), source)?;
            checked(
                found == *depths,
                time,
                graph.view().forward.targets.len() as u64,
            )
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
            let totals = sssp.search(source, &Options::default())?.totals;
            checked(
                Some(sssp.distances()?) == *distances,
                totals.time,
                totals.items,
            )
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
        let view = on_device.view();
        let ((labels, _), time) = view
            .device
            .timed(|| crate::components::label(view, &Options::default()))?;
        checked(labels.to_vec()? == expected, time, graph.arc_count() as u64)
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
