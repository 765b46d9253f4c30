//! The Unbalanced Tree Search benchmark (Olivier et al., LCPC 2006).
//!
//! A node's state is the SHA-1 of its parent's state and its index, and its number of children
//! follows from that state. The host turns the tree's formulas into integer thresholds.

use crate::sha1::{self, Digest};
use warpq::{Context, Output, Task, View};

/// A node of the tree.
#[warpq::item]
pub struct Node {
    /// The node's hash.
    pub state: Digest,
    /// The root's is 0.
    pub depth: u32,
}

impl Node {
    /// The root of the tree with this seed.
    pub fn root(seed: u32) -> Self {
        Self {
            state: sha1::digest([0, 0, 0, 0, seed], 1),
            depth: 0,
        }
    }

    /// The node's random number, below 2<sup>31</sup>.
    #[inline(always)]
    pub fn draw(&self) -> u32 {
        self.state[4] & 0x7fff_ffff
    }
}

/// Two steps of the staircase that maps a draw to a number of children.
#[warpq::item]
#[repr(align(16))]
pub struct Stair {
    /// The children for draws below `one_more`.
    pub children: u32,
    /// The least draw that gives one more.
    pub one_more: u32,
    /// The least draw that this entry does not cover.
    pub end: u32,
    /// The entry that covers draws from `end` on.
    pub next: u32,
}

impl Stair {
    /// The entries in the table for each depth.
    pub const PER_DEPTH: u32 = 512;

    /// The entry of a depth's table at which the search for `draw` starts. It never rises as the draw
    /// does. The buckets are logarithmic, as the thresholds are, so that one entry is usually enough.
    #[inline(always)]
    pub fn bucket(draw: u32) -> u32 {
        let distance_from_top = ((1 << 31) - draw) as f32;
        (distance_from_top.to_bits() - 1_f32.to_bits()) >> 19
    }
}

/// What a search counts, apart from the nodes, which are the run's items.
#[warpq::item]
#[derive(Debug, PartialEq, Eq)]
pub struct Census {
    /// Nodes with no children.
    pub leaves: u64,
    /// The wrapping sum of the first word of every state.
    pub checksum: u64,
    /// The greatest depth.
    pub depth: u32,
    padding: u32,
}

impl Census {
    /// The census of one node that has so many children.
    #[inline(always)]
    pub fn of(node: &Node, children: u32) -> Self {
        Self {
            leaves: u64::from(children == 0),
            checksum: node.state[0].into(),
            depth: node.depth,
            padding: 0,
        }
    }
}

impl Output for Census {
    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self {
            leaves: self.leaves + other.leaves,
            checksum: self.checksum.wrapping_add(other.checksum),
            depth: self.depth.max(other.depth),
            padding: 0,
        }
    }
}

/// Searches a tree.
#[warpq::task]
pub struct Uts<'a> {
    /// A table for each of the first `table_depths` depths, then the entries that those lead to.
    pub stairs: View<'a, Stair>,
    /// The depths that have a table. Deeper nodes are binomial.
    pub table_depths: u32,
    /// A binomial node has children if its draw is below this.
    pub fertile_below: u32,
    /// How many it then has.
    pub litter: u32,
    /// Always 1: see [`sha1::digest`].
    pub one: u32,
}

impl Uts<'_> {
    /// The number of a node's children.
    #[inline(always)]
    pub fn children(&self, node: &Node) -> u32 {
        let draw = node.draw();
        if node.depth >= self.table_depths {
            return if draw < self.fertile_below {
                self.litter
            } else {
                0
            };
        }
        let mut index = node.depth * Stair::PER_DEPTH + Stair::bucket(draw);
        // With no way to panic, the GPU's compiler can prove that the warp stays together.
        while let Some(&stair) = self.stairs.get(index as usize) {
            if draw < stair.end {
                return stair.children + u32::from(draw >= stair.one_more);
            }
            index = stair.next;
        }
        0
    }
}

impl Task for Uts<'_> {
    type Item = Node;
    type Output = Census;
    const MAX_SPAWNS: u32 = 1;
    const RANGES: bool = true;

    #[inline(always)]
    fn run(&self, node: Node, cx: &mut impl Context<Self>) {
        let children = self.children(&node);
        *cx.output() = cx.output().merge(Census::of(&node, children));
        cx.spawn_range(node, 0..children);
    }

    #[inline(always)]
    fn child(
        &self,
        Node {
            state: [a, b, c, d, e],
            depth,
        }: Node,
        index: u32,
    ) -> Node {
        Node {
            state: sha1::digest([a, b, c, d, e, index], self.one),
            depth: depth + 1,
        }
    }
}
