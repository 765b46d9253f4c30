//! One module for each command.

mod bench;
mod bfs;
mod components;
mod generate;
mod info;
mod litmus;
mod nbody;
mod queens;
mod sssp;
mod stress;
mod uts;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Move items through the queues and the scheduler, and prove that each arrived exactly once
    Stress(stress::Arguments),
    /// Search a tree of the Unbalanced Tree Search benchmark
    Uts(uts::Arguments),
    /// Count the solutions of the N-Queens problem
    Queens(queens::Arguments),
    /// Search a graph breadth first
    Bfs(bfs::Arguments),
    /// Find the shortest paths from one vertex
    Sssp(sssp::Arguments),
    /// Find a graph's weakly connected components
    Components(crate::graph_input::GraphArguments),
    /// Find gravitational accelerations by the Barnes-Hut method
    Nbody(nbody::Arguments),
    /// Write a benchmark graph
    Generate(generate::Arguments),
    /// Try the memory model: what fences, barriers and volatile accesses do on this device
    Litmus(litmus::Arguments),
    /// Time the benchmark cases
    Bench(bench::Arguments),
    /// List the devices
    Info(info::Arguments),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Stress(arguments) => stress::run(arguments),
            Self::Uts(arguments) => uts::run(arguments),
            Self::Queens(arguments) => queens::run(arguments),
            Self::Bfs(arguments) => bfs::run(arguments),
            Self::Sssp(arguments) => sssp::run(arguments),
            Self::Components(arguments) => components::run(arguments),
            Self::Nbody(arguments) => nbody::run(arguments),
            Self::Generate(arguments) => generate::run(arguments),
            Self::Litmus(arguments) => litmus::run(arguments),
            Self::Bench(arguments) => bench::run(arguments),
            Self::Info(arguments) => info::run(arguments),
        }
    }
}
