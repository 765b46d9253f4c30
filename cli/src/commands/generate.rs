//! `warpq generate`.

use crate::output::Record;
use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use std::path::PathBuf;
use warpq_workloads::graph::generate::{self, Grid, Rmat};
use warpq_workloads::graph::write_matrix_market;
use warpq_workloads::output_file::{destination, is_standard_output};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    kind: Kind,
    /// The Matrix Market file to write, gzipped if it ends in .gz; - is standard output
    #[arg(long, short, global = true, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The seed
    #[arg(long, global = true, default_value_t = Grid::default().seed)]
    seed: u64,
    /// Describe the file as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Kind {
    /// A grid with four neighbours and some edges missing
    Grid {
        /// The columns
        #[arg(long, default_value_t = Grid::default().width)]
        width: u32,
        /// The rows [default: the width]
        #[arg(long)]
        height: Option<u32>,
        /// The probability that an edge is kept
        #[arg(long, default_value_t = Grid::default().keep)]
        keep: f64,
        /// Weights are uniform from 1 to this
        #[arg(long, default_value_t = Grid::default().max_weight)]
        max_weight: u32,
    },
    /// A power-law graph, with shuffled ids
    Rmat {
        /// It has 2 to this power vertices
        #[arg(long, default_value_t = Rmat::default().scale)]
        scale: u32,
        /// The edges drawn for each vertex
        #[arg(long, default_value_t = Rmat::default().edge_factor)]
        edge_factor: u32,
        /// Weights are uniform from 1 to this
        #[arg(long, default_value_t = Rmat::default().max_weight)]
        max_weight: u32,
    },
}

pub fn run(
    Arguments {
        kind,
        output,
        seed,
        json,
    }: Arguments,
) -> Result<()> {
    let is_piped = is_standard_output(&output);
    ensure!(
        !(json && is_piped),
        "--json and the graph would both go to standard output; give --output a file"
    );
    destination(&output)?;
    crate::interrupt::catch()?;
    let (graph, centre) = match kind {
        Kind::Grid {
            width,
            height,
            keep,
            max_weight,
        } => {
            let grid = Grid {
                width,
                height: height.unwrap_or(width),
                keep,
                max_weight,
                seed,
            };
            (generate::grid(&grid)?, Some(grid.centre() + 1))
        }
        Kind::Rmat {
            scale,
            edge_factor,
            max_weight,
        } => (
            generate::rmat(&Rmat {
                scale,
                edge_factor,
                max_weight,
                seed,
            })?,
            None,
        ),
    };
    write_matrix_market(&output, &graph)?;
    let record = Record::new()
        .with("vertices", graph.vertex_count())
        .with("arcs", graph.arc_count())
        .with("centre", centre);
    if is_piped { Ok(()) } else { record.print(json) }
}
