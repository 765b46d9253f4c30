//! A task whose items unfold in awkward ways.

use warpq::{Context, Task, Total, View};
use warpq_kernels::mix;

/// An item of [`Shapes`]: one of its constants, and a size.
#[warpq::item]
#[derive(Debug)]
pub struct Shape {
    /// What the item does.
    pub kind: u32,
    /// How much of it.
    pub size: u32,
}

/// Counts leaves. An item of an unknown kind is one.
#[warpq::task]
pub struct Shapes<'a> {
    /// What `OUT_OF_BOUNDS` indexes.
    pub table: View<'a, u32>,
}

impl Shape {
    /// One leaf.
    pub const LEAF: u32 = 0;
    /// A chain of `size` items, then a leaf.
    pub const CHAIN: u32 = 1;
    /// A binary tree of height `size`.
    pub const TREE: u32 = 2;
    /// A range of `size` leaves, which ends at the largest index.
    pub const FAN: u32 = 3;
    /// A spine of `size` items that each leave a leaf behind, and then a leaf.
    pub const COMB: u32 = 4;
    /// A long computation, then a `FAN`.
    pub const SLOW: u32 = 5;
    /// A range of `size` fans, of the sizes 0, 1, 2 and so on.
    pub const FANS: u32 = 6;
    /// Spawns two of itself.
    pub const BREED: u32 = 7;
    /// Spawns one of itself.
    pub const SPIN: u32 = 8;
    /// A chain of `size` items, then a leaf that stops the run.
    pub const STOP: u32 = 9;
    /// A binary tree of height `size` whose leaves panic.
    pub const PANIC: u32 = 10;
    /// Reads the table at `size`.
    pub const OUT_OF_BOUNDS: u32 = 11;
    /// Spawns `size` leaves, one by one.
    pub const SPAWN: u32 = 12;

    /// An item.
    pub const fn new(kind: u32, size: u32) -> Self {
        Self { kind, size }
    }
}

impl Task for Shapes<'_> {
    type Item = Shape;
    type Output = Total<u64>;
    const RANGES: bool = true;

    fn run(&self, item: Shape, cx: &mut impl Context<Self>) {
        let (leaf, smaller) = (
            Shape::new(Shape::LEAF, 0),
            Shape::new(item.kind, item.size.wrapping_sub(1)),
        );
        match (item.kind, item.size) {
            (Shape::CHAIN | Shape::STOP, 1..) => cx.spawn(smaller),
            (Shape::TREE | Shape::PANIC, 1..) => {
                cx.spawn(smaller);
                cx.spawn(smaller);
            }
            (Shape::COMB, 1..) => {
                cx.spawn(leaf);
                cx.spawn(smaller);
            }
            (Shape::FAN, size) => cx.spawn_range(leaf, u32::MAX - size..u32::MAX),
            (Shape::FANS, size) => cx.spawn_range(item, 0..size),
            (Shape::SLOW, size) => {
                let noise = (0..200_000).fold(size, |noise, _| mix(noise));
                cx.spawn_range(Shape::new(Shape::LEAF, noise), 0..size);
            }
            (Shape::BREED, _) => {
                cx.spawn(item);
                cx.spawn(item);
            }
            (Shape::SPIN, _) => cx.spawn(item),
            (Shape::STOP, 0) => {
                cx.output().add(1);
                cx.stop();
            }
            (Shape::PANIC, 0) => panic!("a leaf panics"),
            (Shape::OUT_OF_BOUNDS, index) => cx.output().add(self.table[index as usize].into()),
            (Shape::SPAWN, count) => (0..count).for_each(|_| cx.spawn(leaf)),
            _ => cx.output().add(1),
        }
    }

    fn child(&self, parent: Shape, index: u32) -> Shape {
        match parent.kind {
            Shape::FANS => Shape::new(Shape::FAN, index),
            _ => parent,
        }
    }
}
