//! Graphs of other shapes and sizes than the benchmarks', each from the vertex with the most arcs.

use crate::{header, median, milliseconds, row, scaled};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::time::Instant;
use warpq::{Device, Options};
use warpq_workloads::bench::search_by_launches;
use warpq_workloads::bfs::Bfs;
use warpq_workloads::components;
use warpq_workloads::device_graph::DeviceGraph;
use warpq_workloads::graph::generate::{self, Rmat};
use warpq_workloads::graph::{self, Direction, Graph, ReadOptions, Weights, reference};
use warpq_workloads::sssp::{DeviceWeights, Sssp};

pub fn sweep(device: &Device, files: &[PathBuf]) -> Result<()> {
    header(&[
        "Graph (arcs), ms",
        "BFS",
        "Audited",
        "A launch a level",
        "One core",
        "SSSP",
        "Components",
    ]);
    let (vertices, arcs) = (
        scaled(device, 1 << 20) as u32,
        scaled(device, 1 << 23) as u32,
    );
    let mut random = fastrand::Rng::with_seed(1);
    let mut graph_of = |vertices: u32, direction, arc: &dyn Fn(u32, u32) -> (u32, u32)| {
        let pairs: Vec<_> = (0..arcs)
            .map(|_| arc(random.u32(..vertices), random.u32(..vertices)))
            .collect();
        let weights = Weights::Integer((0..arcs).map(|_| random.u32(1..=1000)).collect());
        Graph::from_arcs(vertices as usize, &pairs, weights, direction)
    };
    compare(
        device,
        "Random, directed",
        &graph_of(vertices, Direction::Directed, &|from, to| (from, to))?,
    )?;
    compare(
        device,
        "Random, in 64 parts",
        &graph_of(vertices, Direction::Undirected, &|from, to| {
            (from, to / 64 * 64 + from % 64)
        })?,
    )?;
    compare(
        device,
        "Dense",
        &graph_of(4 * vertices.isqrt(), Direction::Undirected, &|from, to| {
            (from, to)
        })?,
    )?;
    for scale in [vertices.ilog2() - 6, vertices.ilog2() + 1] {
        compare(
            device,
            &format!("RMAT {scale}, another seed"),
            &generate::rmat(&Rmat {
                scale,
                seed: 7,
                ..Rmat::default()
            })?,
        )?;
    }
    for file in files {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        compare(
            device,
            &format!("`{name}`"),
            &graph::read(file, &ReadOptions::default())?.graph,
        )?;
    }
    Ok(())
}

fn compare(device: &Device, name: &str, graph: &Graph) -> Result<()> {
    let source = graph
        .vertices()
        .max_by_key(|vertex| graph.neighbours(*vertex).len())
        .context("the graph is empty")?;
    let (on_device, weights) = (
        DeviceGraph::new(device, graph)?,
        DeviceWeights::new(device, graph)?,
    );
    let (mut bfs, mut sssp) = (
        Bfs::new(on_device.view())?,
        Sssp::new(on_device.view(), weights.view())?,
    );
    let mut depths = Vec::new();
    let serial = median(|| {
        let started = Instant::now();
        depths = reference::bfs_depths(graph, source);
        Ok(started.elapsed())
    })?;
    let (distances, labels) = (
        reference::dijkstra(graph, source)?,
        reference::weak_components(graph),
    );
    let mut by_rounds = |audit| {
        median(|| {
            let query = bfs.search(
                source,
                &Options {
                    audit,
                    ..Options::default()
                },
            )?;
            ensure!(bfs.depths().to_vec()? == depths, "BFS was wrong on {name}");
            Ok(query.totals.time)
        })
    };
    let times = [
        by_rounds(false)?,
        by_rounds(true)?,
        median(|| {
            let (found, time) = search_by_launches(on_device.view(), source)?;
            ensure!(found == depths, "the baseline was wrong on {name}");
            Ok(time)
        })?,
        serial,
        median(|| {
            let query = sssp.search(source, &Options::default())?;
            ensure!(sssp.distances()? == distances, "SSSP was wrong on {name}");
            Ok(query.totals.time)
        })?,
        median(|| {
            let (found, query) = components::label(on_device.view(), &Options::default())?;
            ensure!(
                found.to_vec()? == labels,
                "the components of {name} were wrong"
            );
            Ok(query.totals.time)
        })?,
    ];
    row(
        &format!("{name} ({})", graph.arc_count()),
        &times.map(milliseconds),
    );
    Ok(())
}
