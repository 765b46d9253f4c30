//! The parameters of a tree, and the formulas for a node's children.

use std::f64::consts::PI;
use warpq::{Error, Result};

/// A draw is below this.
pub(super) const DRAWS: u32 = 1 << 31;
/// The most children of a node, except at a binomial root and in a balanced tree.
const MAX_CHILDREN: u32 = 100;

/// How nodes get their children: the reference's `-t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// 0. The root has `branching` children, and any other node `litter` or none.
    Binomial,
    /// 1. A geometric distribution whose mean follows the [`Shape`].
    Geometric,
    /// 2. Geometric above `hybrid_fraction` of `depth`, and binomial below.
    Hybrid,
    /// 3. `branching` children down to `depth`.
    Balanced,
}

/// How a geometric tree's mean branching changes with depth: the reference's `-a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// 0. It falls evenly to zero at `depth`.
    Linear,
    /// 1. It falls as a power, to one at `depth`.
    Exponential,
    /// 2. It rises and falls, with period `depth`, five times.
    Cyclic,
    /// 3. It is constant down to `depth`.
    Fixed,
}

/// A tree. The default is the reference's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tree {
    /// `-t`
    pub kind: Kind,
    /// `-a`
    pub shape: Shape,
    /// `-d`: the depth that the shape refers to.
    pub depth: u32,
    /// `-b`: the root's branching factor.
    pub branching: f64,
    /// `-r`: the root's seed.
    pub seed: u32,
    /// `-q`: the probability that a binomial node has children.
    pub fertility: f64,
    /// `-m`: how many it then has.
    pub litter: u32,
    /// `-f`: where a hybrid tree turns binomial, as a fraction of `depth`.
    pub hybrid_fraction: f64,
}

impl Default for Tree {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Tree {
    pub(super) const DEFAULT: Self = Self {
        kind: Kind::Geometric,
        shape: Shape::Linear,
        depth: 6,
        branching: 4.0,
        seed: 0,
        fertility: 15.0 / 64.0,
        litter: 4,
        hybrid_fraction: 0.5,
    };

    /// The children of a node with this depth and draw, by the benchmark's formulas.
    pub fn children(&self, depth: u32, draw: u32) -> u32 {
        if depth >= self.binomial_from() {
            let (fertile_below, litter) = self.binomial_rule();
            return if draw < fertile_below { litter } else { 0 };
        }
        if matches!(self.kind, Kind::Binomial | Kind::Balanced) {
            return self.branching as u32;
        }
        let mean = self.mean_branching(depth);
        if mean <= 0.0 {
            return 0;
        }
        let uniform = f64::from(draw) / f64::from(DRAWS);
        (((1.0 - uniform).ln() / (1.0 - 1.0 / (1.0 + mean)).ln()) as u32).min(MAX_CHILDREN)
    }

    fn mean_branching(&self, depth: u32) -> f64 {
        let (root, here, limit) = (self.branching, f64::from(depth), f64::from(self.depth));
        match self.shape {
            _ if depth == 0 => root,
            Shape::Linear => root * (1.0 - here / limit),
            Shape::Exponential => root * here.powf(-root.ln() / limit.ln()),
            Shape::Cyclic if here <= 5.0 * limit => root.powf((2.0 * PI * here / limit).sin()),
            Shape::Fixed if here < limit => root,
            Shape::Cyclic | Shape::Fixed => 0.0,
        }
    }

    /// The depth from which [`Tree::binomial_rule`] holds.
    pub(super) fn binomial_from(&self) -> u32 {
        match (self.kind, self.shape) {
            (Kind::Binomial, _) => 1,
            (Kind::Balanced, _) => self.depth,
            (Kind::Hybrid, _) => (self.hybrid_fraction * f64::from(self.depth)).ceil() as u32,
            (Kind::Geometric, Shape::Linear | Shape::Fixed) => self.depth.max(1),
            (Kind::Geometric, Shape::Cyclic) => self.depth.saturating_mul(5).saturating_add(1),
            (Kind::Geometric, Shape::Exponential) => u32::MAX,
        }
    }

    /// The draws that have children, and how many. Trees with no binomial part end there.
    pub(super) fn binomial_rule(&self) -> (u32, u32) {
        match self.kind {
            Kind::Binomial | Kind::Hybrid => (
                (self.fertility * f64::from(DRAWS)).ceil() as u32,
                self.litter.min(MAX_CHILDREN),
            ),
            Kind::Geometric | Kind::Balanced => (0, 0),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let has_shape = matches!(self.kind, Kind::Geometric | Kind::Hybrid);
        let complaint = if !(0.0..=f64::from(u32::MAX)).contains(&self.branching) {
            "the branching factor (-b) is from 0 to 2^32 - 1"
        } else if !(0.0..=1.0).contains(&self.fertility) {
            "the probability of children (-q) is from 0 to 1"
        } else if !(0.0..=1.0).contains(&self.hybrid_fraction) {
            "the hybrid fraction (-f) is from 0 to 1"
        } else if has_shape && self.shape == Shape::Exponential && self.depth < 2 {
            "the exponential shape needs a depth (-d) of at least 2"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(complaint.into()))
    }
}
