//! The Unbalanced Tree Search benchmark (Olivier et al., LCPC 2006), with its SHA-1 generator.

mod named;
mod table;
mod tree;

pub use named::{NAMED, NamedTree, named};
pub use tree::{Kind, Shape, Tree};

use table::Table;
use warpq::{AuditReport, Buffer, Device, Error, Options, Progress, Result};
use warpq_kernels::uts::{Census, Node, Stair, Uts};

/// What a tree consists of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    /// The nodes, with the root.
    pub nodes: u64,
    /// The greatest depth. The root's is 0.
    pub depth: u32,
    /// The nodes with no children.
    pub leaves: u64,
    /// The wrapping sum of the first word of every node's state.
    pub checksum: u64,
}

impl Counts {
    pub(crate) fn new(nodes: u64, census: Census) -> Self {
        Self {
            nodes,
            depth: census.depth,
            leaves: census.leaves,
            checksum: census.checksum,
        }
    }
}

/// The result of a search.
#[derive(Clone, Debug)]
pub struct Search {
    /// What was found.
    pub counts: Counts,
    /// The run's counts and time.
    pub totals: Progress,
    /// The audit, if one was asked for.
    pub audit: Option<AuditReport>,
}

/// A tree's rules on a device, ready for any number of searches.
pub struct Searcher {
    tree: Tree,
    stairs: Buffer<Stair>,
    table_depths: u32,
}

impl Searcher {
    /// Turns the tree's formulas into tables on `device`.
    pub fn new(device: &Device, tree: &Tree) -> Result<Self> {
        tree.check()?;
        let Table { stairs, depths } = Table::of(tree);
        Ok(Self {
            tree: *tree,
            stairs: device.buffer(&stairs)?,
            table_depths: depths,
        })
    }

    /// The task, and its one seed.
    pub fn task(&self) -> (Uts<'_>, Node) {
        let (fertile_below, litter) = self.tree.binomial_rule();
        let task = Uts {
            stairs: self.stairs.view(),
            table_depths: self.table_depths,
            fertile_below,
            litter,
            one: 1,
        };
        (task, Node::root(self.tree.seed))
    }

    /// Visits every node.
    pub fn search(&self, options: &Options) -> Result<Search> {
        let (task, root) = self.task();
        let report = self.stairs.device().run_with(task, &[root], options)?;
        let census = report.output;
        if self.table_depths == table::DEEPEST && census.depth >= table::DEEPEST {
            return Err(Error::Invalid(format!(
                "the geometric or balanced part of a tree may be at most {} deep",
                table::DEEPEST - 1
            )));
        }
        Ok(Search {
            counts: Counts::new(report.totals.items, census),
            totals: report.totals,
            audit: report.audit,
        })
    }
}
