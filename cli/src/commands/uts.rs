//! `warpq uts`.

use crate::Failure;
use crate::arguments::{Common, Limits};
use crate::output::Record;
use crate::session::Session;
use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use warpq_workloads::uts::{self, Kind, NamedTree, Searcher, Shape, Tree};

#[derive(Args)]
pub struct Arguments {
    /// A sample tree, whose known size is checked
    #[arg(ignore_case = true, conflicts_with = "Parameters", value_parser = sample_trees())]
    name: Option<NamedTree>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    parameters: Parameters,
}

fn sample_trees() -> impl TypedValueParser<Value = NamedTree> {
    PossibleValuesParser::new(uts::NAMED.iter().map(|sample| sample.name))
        .try_map(|name| uts::named(&name).copied().ok_or("no such tree"))
}

#[derive(Args)]
#[command(next_help_heading = "A tree of your own")]
struct Parameters {
    /// 0 binomial, 1 geometric, 2 hybrid, 3 balanced
    #[arg(short = 't', default_value_t = 1, value_parser = value_parser!(u8).range(0..4))]
    kind: u8,
    /// The geometric shape: 0 linear, 1 exponential, 2 cyclic, 3 fixed
    #[arg(short = 'a', default_value_t = 0, value_parser = value_parser!(u8).range(0..4))]
    shape: u8,
    /// The depth that the shape refers to
    #[arg(short = 'd', default_value_t = Tree::default().depth)]
    depth: u32,
    /// The root's branching factor
    #[arg(short = 'b', default_value_t = Tree::default().branching)]
    branching: f64,
    /// The root's seed
    #[arg(short = 'r', default_value_t = Tree::default().seed)]
    seed: u32,
    /// The probability that a binomial node has children
    #[arg(short = 'q', default_value_t = Tree::default().fertility)]
    fertility: f64,
    /// How many it then has
    #[arg(short = 'm', default_value_t = Tree::default().litter)]
    litter: u32,
    /// The fraction of the depth at which a hybrid tree turns binomial
    #[arg(short = 'f', default_value_t = Tree::default().hybrid_fraction)]
    fraction: f64,
}

impl Parameters {
    fn tree(&self) -> Tree {
        Tree {
            kind: [
                Kind::Binomial,
                Kind::Geometric,
                Kind::Hybrid,
                Kind::Balanced,
            ][usize::from(self.kind)],
            shape: [
                Shape::Linear,
                Shape::Exponential,
                Shape::Cyclic,
                Shape::Fixed,
            ][usize::from(self.shape)],
            depth: self.depth,
            branching: self.branching,
            seed: self.seed,
            fertility: self.fertility,
            litter: self.litter,
            hybrid_fraction: self.fraction,
        }
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let session = Session::start(&arguments.common, &arguments.limits)?;
    let tree = arguments
        .name
        .map_or(arguments.parameters.tree(), |sample| sample.tree);
    let searcher = Searcher::new(&session.device, &tree)?;
    let (counts, search) = session.median_run(|| {
        let search = searcher.search(&session.options)?;
        Ok((search.counts, search.totals.time, search))
    })?;
    session.print(
        Record::new()
            .with("nodes", counts.nodes)
            .with("depth", counts.depth)
            .with("leaves", counts.leaves)
            .with("checksum", counts.checksum)
            .with_run(search.totals, search.audit.as_ref()),
    )?;
    if let Some(sample) = arguments.name {
        ensure!(
            sample.has(counts),
            Failure(format!("these are not the known counts of {}", sample.name))
        );
    }
    Ok(())
}
