//! The scheduler and the stress tests, for items of several sizes.

use crate::orders::ORDERS;
use warpq::audit::Tagged;
use warpq::queue::{Fifo, Locked, PerChunk, Sharded, TryFifo};
use warpq::{Context, Kernel, Order, Task, Total, Warp};
use warpq_kernels::stress::{Forms, QueueStress, SchedulerStress, Token};

/// Counts the leaves of a ternary tree that arrive whole. An item's byte `i` is its height plus `i`.
#[warpq::task(bytes_1 = Bytes<1>, bytes_4 = Bytes<4>, bytes_12 = Bytes<12>, bytes_24 = Bytes<24>, bytes_128 = Bytes<128>,
    bytes_40_priority = Bytes<40, 2>, bytes_256_breadth_first = Bytes<256, 1>, bytes_256_priority = Bytes<256, 2>)]
pub struct Bytes<const N: usize, const ORDER: usize = 0>;

impl<const N: usize, const ORDER: usize> Bytes<N, ORDER> {
    /// The item of this height.
    pub fn item(height: u8) -> [u8; N] {
        core::array::from_fn(|index| height.wrapping_add(index as u8))
    }
}

impl<const N: usize, const ORDER: usize> Task for Bytes<N, ORDER> {
    type Item = [u8; N];
    type Output = Total<u64>;
    const ORDER: Order = ORDERS[ORDER];
    const MAX_SPAWNS: u32 = 3;

    fn run(&self, item: [u8; N], cx: &mut impl Context<Self>) {
        match item[0] {
            height if item != Self::item(height) => {}
            0 => cx.output().add(1),
            height => (0..3).for_each(|_| cx.spawn(Self::item(height - 1))),
        }
    }

    fn priority(&self, item: [u8; N]) -> f32 {
        item[0].into()
    }
}

/// A stress item of 24 bytes.
pub type Medium = Tagged<[u32; 3]>;
/// A stress item of 128 bytes.
pub type Large = Tagged<[u32; 29]>;

/// [`QueueStress`], compiled here.
#[warpq::kernel(
    soak_locked_4 = QueueSoak<'_, u32, Locked>,
    soak_locked_128 = QueueSoak<'_, Large, Locked>,
    soak_fifo_4 = QueueSoak<'_, u32, Fifo>,
    soak_fifo_24 = QueueSoak<'_, Medium, Fifo>,
    soak_fifo_128 = QueueSoak<'_, Large, Fifo>,
    soak_try_fifo_4 = QueueSoak<'_, u32, TryFifo>,
    soak_sharded_4 = QueueSoak<'_, u32, Sharded>,
    soak_sharded_24 = QueueSoak<'_, Medium, Sharded>,
    soak_sharded_128 = QueueSoak<'_, Large, Sharded>,
    soak_chunked_fifo_4 = QueueSoak<'_, u32, Fifo<PerChunk>>,
    soak_chunked_sharded_24 = QueueSoak<'_, Medium, Sharded<PerChunk>>,
)]
pub struct QueueSoak<'a, T: Token, K: Forms>(pub QueueStress<'a, T, K>);

impl<T: Token, K: Forms> Kernel for QueueSoak<'_, T, K> {
    fn run(&self, warp: impl Warp) {
        self.0.run(warp);
    }
}

/// [`SchedulerStress`], compiled here.
#[warpq::task(
    soak_scheduler_4 = SchedulerSoak<'_, u32>,
    soak_scheduler_24 = SchedulerSoak<'_, Medium>,
    soak_scheduler_128 = SchedulerSoak<'_, Large>,
)]
pub struct SchedulerSoak<'a, T: Token>(pub SchedulerStress<'a, T>);

impl<T: Token> Task for SchedulerSoak<'_, T> {
    type Item = T;
    type Output = ();
    const MAX_SPAWNS: u32 = 3;

    fn run(&self, item: T, cx: &mut impl Context<Self>) {
        self.0.visit_item(item, |child| cx.spawn(child));
    }
}
