//! The benchmark's sample trees.

use super::{Counts, Kind, Shape, Tree};

/// A sample tree and its known size.
#[derive(Clone, Copy, Debug)]
pub struct NamedTree {
    /// Its name in the benchmark.
    pub name: &'static str,
    /// Its parameters.
    pub tree: Tree,
    nodes: u64,
    depth: u32,
    leaves: u64,
    /// Not published; from an independent serial program.
    checksum: Option<u64>,
}

impl NamedTree {
    /// Whether `counts` are this tree's.
    pub fn has(&self, counts: Counts) -> bool {
        let Self {
            nodes,
            depth,
            leaves,
            ..
        } = *self;
        counts
            == Counts {
                nodes,
                depth,
                leaves,
                checksum: self.checksum.unwrap_or(counts.checksum),
            }
    }
}

/// The sample tree of this name, in any letter case.
pub fn named(name: &str) -> Option<&'static NamedTree> {
    NAMED
        .iter()
        .find(|tree| tree.name.eq_ignore_ascii_case(name))
}

const fn geometric(shape: Shape, branching: f64, depth: u32, seed: u32) -> Tree {
    Tree {
        shape,
        depth,
        branching,
        seed,
        ..Tree::DEFAULT
    }
}

const fn binomial(fertility: f64, litter: u32, seed: u32) -> Tree {
    Tree {
        kind: Kind::Binomial,
        branching: 2000.0,
        fertility,
        litter,
        seed,
        ..Tree::DEFAULT
    }
}

const fn sample(
    name: &'static str,
    tree: Tree,
    nodes: u64,
    depth: u32,
    leaves: u64,
    checksum: Option<u64>,
) -> NamedTree {
    NamedTree {
        name,
        tree,
        nodes,
        depth,
        leaves,
        checksum,
    }
}

/// All sample trees.
#[rustfmt::skip]
pub static NAMED: [NamedTree; 15] = [
    sample("T1", geometric(Shape::Fixed, 4.0, 10, 19), 4130071, 10, 3305118, Some(8867626153838126)),
    sample("T2", geometric(Shape::Cyclic, 6.0, 16, 502), 4117769, 81, 2342762, Some(8846103708715713)),
    sample("T3", binomial(0.124875, 8, 42), 4112897, 1572, 3599034, Some(8832437852092655)),
    sample("T4", Tree { kind: Kind::Hybrid, ..geometric(Shape::Linear, 6.0, 16, 1) }, 4132453, 134, 3108986, Some(8876023191163732)),
    sample("T5", geometric(Shape::Linear, 4.0, 20, 34), 4147582, 20, 2181318, Some(8907240612321616)),
    sample("T1L", geometric(Shape::Fixed, 4.0, 13, 29), 102181082, 13, 81746377, Some(219430855785966473)),
    sample("T2L", geometric(Shape::Cyclic, 7.0, 23, 220), 96793510, 67, 53791152, Some(207863466320144080)),
    sample("T3L", binomial(0.200014, 5, 7), 111345631, 17844, 89076904, Some(239132286707418934)),
    sample("T1XL", geometric(Shape::Fixed, 4.0, 15, 29), 1635119272, 15, 1308100063, Some(3511402646773327037)),
    sample("T1XXL", geometric(Shape::Fixed, 4.0, 15, 19), 4230646601, 15, 3384495738, Some(9085241008543106042)),
    sample("T2XXL", binomial(0.499999995, 2, 0), 10612052303, 216370, 5306027151, None),
    sample("T3XXL", binomial(0.499995, 2, 316), 2793220501, 99049, 1396611250, Some(5998463153092289955)),
    sample("T1WL", geometric(Shape::Fixed, 4.0, 18, 19), 270751679750, 18, 216601257283, None),
    sample("T2WL", binomial(0.4999999995, 2, 559), 295393891003, 1021239, 147696946501, None),
    sample("T3WL", binomial(0.4999995, 2, 559), 157063495159, 758577, 78531748579, None),
];
