//! `warpq bfs`.

use crate::Failure;
use crate::arguments::{Common, Limits};
use crate::output::{Record, note};
use crate::session::Session;
use anyhow::{Result, ensure};
use clap::Args;
use std::path::PathBuf;
use std::time::Instant;
use warpq_workloads::bfs::Bfs;
use warpq_workloads::graph::{self, Cell, Column, Format, ReadOptions, reference};

#[derive(Args)]
pub struct Arguments {
    /// The graph, plain or gzipped; - is standard input
    file: PathBuf,
    /// The vertex to start from, as the file names it [default: the one with the most arcs]
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    source: Option<String>,
    /// matrix-market, edge-list, labels, dimacs, metis or graphalytics [default: from the file]
    #[arg(long)]
    format: Option<Format>,
    /// Follow every arc both ways
    #[arg(long)]
    undirected: bool,
    /// Compare every vertex with a serial search
    #[arg(long)]
    verify: bool,
    /// Write a row for each vertex, as CSV
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let session = Session::start(&arguments.common, &arguments.limits)?;
    let started = Instant::now();
    let file = graph::read(
        &arguments.file,
        &ReadOptions {
            format: arguments.format,
            undirected: arguments.undirected,
        },
    )?;
    file.notes
        .iter()
        .for_each(|text| note(format_args!("note: {text}")));
    let source = match &arguments.source {
        Some(id) => file.ids.vertex(id)?,
        None => file.default_source(),
    };
    let mut bfs = Bfs::new(&session.device, &file.graph)?;
    let load_time = started.elapsed();
    let (depths, time) = session.median_run(
        || {
            let time = bfs.search(source, &session.options)?;
            Ok((bfs.depths()?, time))
        },
        Clone::clone,
    )?;
    if arguments.verify {
        ensure!(
            depths == reference::bfs_depths(&file.graph, source),
            Failure("the depths differ from a serial search's".into())
        );
    }
    let depth_of = |vertex: u32| {
        Some(u64::from(depths[vertex as usize])).filter(|depth| *depth != u64::from(u32::MAX))
    };
    if let Some(path) = &arguments.output {
        graph::write_results(
            path,
            &file.ids,
            &[Column::new("depth", |vertex| {
                depth_of(vertex).map_or(Cell::Empty, Cell::Whole)
            })],
        )?;
    }
    let reached = || file.graph.vertices().filter_map(depth_of);
    session.print(
        Record::new()
            .with("format", file.format.to_string())
            .with("directed", file.directed)
            .with("vertices", file.graph.vertex_count())
            .with("arcs", file.graph.arc_count())
            .with("source", file.ids.id(source).to_string())
            .with("reached", reached().count())
            .with("max_depth", reached().max())
            .with("depth_sum", reached().sum::<u64>())
            .with_ms("load_ms", load_time)
            .with_ms("run_ms", time),
    )
}
