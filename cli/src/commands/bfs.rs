//! `warpq bfs`.

use crate::graph_input::{GraphArguments, Source, first_difference};
use anyhow::Result;
use clap::Args;
use warpq_workloads::bfs::{Bfs, UNREACHED};
use warpq_workloads::graph::{Cell, Column, Graph, GraphFile, reference};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Find each vertex's parent too, as a column of --output
    #[arg(long, requires = "output")]
    parents: bool,
    #[command(flatten)]
    graph: GraphArguments,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let loaded = arguments.graph.load()?;
    let (graph, options, source) = (
        &loaded.file.graph,
        &loaded.session.options,
        loaded.source(&arguments.source, GraphFile::default_source)?,
    );
    let mut bfs = Bfs::new(loaded.on_device.view())?;
    let search = || {
        let query = bfs.search(source, options)?;
        Ok((bfs.depths().to_vec()?, query.totals.time, query))
    };
    let (depths, query) = loaded.session.median_run(search)?;
    let parents = arguments
        .parents
        .then(|| bfs.parents(options)?.to_vec())
        .transpose()?;
    loaded.verify(|| {
        let wrong_parent = || {
            parents
                .as_ref()
                .and_then(|parents| first_wrong_parent(graph, &depths, parents))
        };
        Ok(
            first_difference(&depths, &reference::bfs_depths(graph, source), u32::eq)
                .or_else(wrong_parent),
        )
    })?;

    let found = |values: &[u32], vertex: u32| {
        Some(values[vertex as usize]).filter(|value| *value != UNREACHED)
    };
    let depth = |vertex| found(&depths, vertex).map(u64::from);
    let mut columns = vec![Column::new("depth", |vertex| {
        depth(vertex).map_or(Cell::Empty, Cell::Whole)
    })];
    columns.extend(parents.as_ref().map(|parents| {
        Column::new("parent", |vertex| {
            found(parents, vertex).map_or(Cell::Empty, Cell::Vertex)
        })
    }));
    let result = loaded
        .search(
            source,
            graph.vertices().filter(|vertex| depth(*vertex).is_some()),
            &query,
        )
        .with("max_depth", graph.vertices().filter_map(depth).max())
        .with("depth_sum", graph.vertices().filter_map(depth).sum::<u64>());
    loaded.finish(&columns, result, &query)
}

fn first_wrong_parent(graph: &Graph, depths: &[u32], parents: &[u32]) -> Option<usize> {
    graph
        .vertices()
        .zip(depths.iter().zip(parents))
        .position(|(vertex, (&depth, &parent))| match depth {
            0 => parent != vertex,
            UNREACHED => parent != UNREACHED,
            _ => {
                depths.get(parent as usize) != Some(&(depth - 1))
                    || graph.neighbours(parent).binary_search(&vertex).is_err()
            }
        })
}
