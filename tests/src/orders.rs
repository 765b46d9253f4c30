//! One task in every order, and a kernel that reads its outcome.

use warpq::{Atomics, Context, Kernel, Order, OutcomeView, Output, Task, Warp};
use warpq_kernels::mix;

/// The orders, as const parameters number them.
pub const ORDERS: [Order; 3] = [Order::DepthFirst, Order::BreadthFirst, Order::Priority];

/// An item of [`Tree`]. The seed with the value `n` is the node `n` of generation 0.
#[warpq::item]
#[derive(Debug)]
pub struct Node {
    /// What decides its children.
    pub id: u32,
    /// Its distance from its seed.
    pub generation: u32,
}

impl Node {
    /// The id of a chain that leaves two leaves behind at each step.
    pub const SPINE: u32 = 0;
    /// The id of those leaves, and of the children of a `FAN`.
    pub const LEAF: u32 = 1;
    /// With ranges, the id of a node with [`Node::FAN_OUT`] children.
    pub const FAN: u32 = u32::MAX;
    /// Two such ranges have more than 2<sup>32</sup> indices.
    pub const FAN_OUT: u32 = 3_000_000_000;

    /// Its child at `index`.
    pub fn child(self, index: u32) -> Self {
        let id = match self.id {
            Self::SPINE if index == 2 => Self::SPINE,
            Self::SPINE | Self::FAN => Self::LEAF,
            id => mix(id.wrapping_mul(3).wrapping_add(index)) / 2 + 2,
        };
        Self {
            id,
            generation: self.generation + 1,
        }
    }

    /// What it adds to [`Sums::hash`].
    pub fn hash(self) -> u64 {
        mix(self.id ^ mix(self.generation + 1)).into()
    }
}

/// The shape of a [`Tree`].
#[derive(Clone, Copy, Debug, Default, warpq::Param)]
#[repr(C)]
pub struct TreeShape {
    /// The last generation below an ordinary node.
    pub depth: u32,
    /// The last generation of the spine.
    pub spine: u32,
    /// Whether the spine stops the run at every 64th generation.
    pub stops: bool,
    /// Whether the spine's last node panics.
    pub panics: bool,
}

impl TreeShape {
    /// How many children `node` has.
    pub fn children(self, node: Node) -> u32 {
        match node.id {
            Node::SPINE => 3 * u32::from(node.generation < self.spine),
            Node::LEAF => 0,
            Node::FAN => Node::FAN_OUT,
            id => u32::from(node.generation < self.depth) * (1 + mix(id) % 3),
        }
    }

    /// The hash and the number of the nodes from `seeds` on, by a serial search.
    #[cfg(not(target_os = "cuda"))]
    pub fn expected(self, seeds: impl IntoIterator<Item = u64>) -> (u64, u64) {
        let mut stack: std::vec::Vec<Node> = seeds.into_iter().map(warpq::bytemuck::cast).collect();
        let (mut hash, mut nodes) = (0, 0);
        while let Some(node) = stack.pop() {
            (hash, nodes) = (hash + node.hash(), nodes + 1);
            stack.extend((0..self.children(node)).map(|index| node.child(index)));
        }
        (hash, nodes)
    }
}

/// The output of [`Tree`].
#[warpq::item]
#[derive(Debug)]
pub struct Sums {
    /// The wrapping sum of the nodes' hashes.
    pub hash: u64,
    /// The nodes that ran after one of the next generation.
    pub late: u64,
}

impl Output for Sums {
    fn merge(self, other: Self) -> Self {
        Self {
            hash: self.hash.wrapping_add(other.hash),
            late: self.late + other.late,
        }
    }
}

/// Walks an irregular tree in the order `ORDERS[ORDER]`. An item is a [`Node`]'s bits.
#[warpq::task(
    tree_depth_first = Tree<'_, 0, false>,
    tree_breadth_first = Tree<'_, 1, false>,
    tree_priority = Tree<'_, 2, false>,
    ranged_depth_first = Tree<'_, 0, true>,
    ranged_breadth_first = Tree<'_, 1, true>,
    ranged_priority = Tree<'_, 2, true>,
)]
pub struct Tree<'a, const ORDER: usize, const RANGES: bool> {
    /// Its shape.
    pub shape: TreeShape,
    /// For each generation that is watched, 1 once it has begun.
    pub begun: Atomics<'a, u32>,
}

impl<const ORDER: usize, const RANGES: bool> Task for Tree<'_, ORDER, RANGES> {
    type Item = u64;
    type Output = Sums;
    const ORDER: Order = ORDERS[ORDER];
    const MAX_SPAWNS: u32 = 3;
    const RANGES: bool = RANGES;

    fn run(&self, item: u64, cx: &mut impl Context<Self>) {
        let node: Node = warpq::bytemuck::cast(item);
        let has_begun = |generation: u32| {
            self.begun
                .at(generation as usize)
                .filter(|word| word.load(0) == 1)
                .is_some()
        };
        let late = has_begun(node.generation + 1).into();
        if !has_begun(node.generation) {
            self.begun
                .at(node.generation as usize)
                .inspect(|word| word.store(0, 1));
        }
        *cx.output() = cx.output().merge(Sums {
            hash: node.hash(),
            late,
        });
        let children = self.shape.children(node);
        if node.id == Node::SPINE {
            assert!(children > 0 || !self.shape.panics);
            if self.shape.stops && node.generation % 64 == 63 {
                cx.stop();
            }
        }
        // With ranges, all children but the last are one, so that both kinds of entry occur.
        let first_single = if RANGES {
            children.saturating_sub(1)
        } else {
            0
        };
        if RANGES {
            cx.spawn_range(item, 0..first_single);
        }
        (first_single..children).for_each(|index| cx.spawn(self.child(item, index)));
    }

    fn child(&self, parent: u64, index: u32) -> u64 {
        warpq::bytemuck::cast(warpq::bytemuck::cast::<u64, Node>(parent).child(index))
    }

    fn priority(&self, item: u64) -> f32 {
        (item % 1000) as f32
    }
}

/// Adds the hash of a run that has finished to `totals[0]`, or else 1 to `totals[1]`.
#[warpq::kernel]
pub struct Accumulate<'a> {
    /// The run's.
    pub outcome: OutcomeView<'a, Sums>,
    /// Two elements.
    pub totals: Atomics<'a, u64>,
}

impl Kernel for Accumulate<'_> {
    fn run(&self, warp: impl Warp) {
        if warp.index() == 0 && warp.is_leader() {
            match self.outcome.get() {
                Some(sums) => self.totals.fetch_add(0, sums.hash),
                None => self.totals.fetch_add(1, 1),
            };
        }
    }
}
