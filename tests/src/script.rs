//! A kernel that plays a list of queue operations in each warp.

use warpq::bytemuck::Pod;
use warpq::platform::Interrupted;
use warpq::queue::{Fifo, Grain, Kind, Locked, PerChunk, Port, QueueView, Sharded, TryFifo};
use warpq::{Atomics, Cells, Kernel, View, Warp};
use warpq_kernels::mix;
use warpq_kernels::stress::Forms;

/// One operation. It is cut down to the items that its warp has left to move.
#[warpq::item]
#[derive(Debug)]
pub struct Step {
    /// A sum of `PUSH`, `BULK` and `TRY`; or `STOP` or `PANIC`.
    pub form: u32,
    /// A bulk operation's count, or a bit for each lane that takes part.
    pub amount: u32,
}

impl Step {
    /// Pushes, and otherwise pops.
    pub const PUSH: u32 = 1;
    /// Moves many items, and otherwise one a lane.
    pub const BULK: u32 = 2;
    /// Does not wait, if the queue has such forms.
    pub const TRY: u32 = 4;
    /// Stops the launch.
    pub const STOP: u32 = 8;
    /// Panics, in the lanes of the amount.
    pub const PANIC: u32 = 16;
}

/// One warp's part: a start and an end in each array.
#[warpq::item]
#[derive(Debug, Default)]
pub struct Part {
    /// Its operations.
    pub steps: [u32; 2],
    /// What it pushes.
    pub source: [u32; 2],
    /// Where it puts what it pops.
    pub sink: [u32; 2],
}

/// [`Forms`], in bulk.
pub trait BulkForms: Forms {
    /// Collective. Pushes, and returns how many.
    fn offer_bulk<T: Pod, W: Warp>(
        port: &mut Port<'_, T, Self, W>,
        count: u32,
        make: impl FnMut(u32) -> T,
    ) -> Result<u32, Interrupted>;
    /// Collective. Pops, and returns how many.
    fn request_bulk<T: Pod, W: Warp>(
        port: &mut Port<'_, T, Self, W>,
        count: u32,
        take: impl FnMut(u32, T),
    ) -> Result<u32, Interrupted>;
}

macro_rules! bulk_forms {
    ($kind:ident $(<$grain:ident>)?, $push:ident, $pop:ident, $moved:expr) => {
        impl $(<$grain: Grain>)? BulkForms for $kind $(<$grain>)? {
            fn offer_bulk<T: Pod, W: Warp>(
                port: &mut Port<'_, T, Self, W>,
                count: u32,
                make: impl FnMut(u32) -> T,
            ) -> Result<u32, Interrupted> {
                port.$push(count, make).map(|result| $moved(result, count))
            }

            fn request_bulk<T: Pod, W: Warp>(
                port: &mut Port<'_, T, Self, W>,
                count: u32,
                take: impl FnMut(u32, T),
            ) -> Result<u32, Interrupted> {
                port.$pop(count, take).map(|result| $moved(result, count))
            }
        }
    };
}

bulk_forms!(Fifo<G>, push_bulk, pop_bulk, |(), count| count);
bulk_forms!(Locked, try_push_bulk, try_pop_bulk, |moved, _| moved);
bulk_forms!(TryFifo<G>, try_push_bulk, try_pop_bulk, |moved, _| moved);
bulk_forms!(Sharded<G>, try_push_bulk, try_pop_bulk, |moved, _| moved);

/// Plays a [`Part`] in each warp, with random delays in its lanes.
#[warpq::kernel(
    locked_1 = Script<'_, u8, Locked>,
    locked_4 = Script<'_, u32, Locked>,
    locked_12 = Script<'_, [u32; 3], Locked>,
    locked_24 = Script<'_, [u64; 3], Locked>,
    locked_128 = Script<'_, [u64; 16], Locked>,
    fifo_1 = Script<'_, u8, Fifo>,
    fifo_4 = Script<'_, u32, Fifo>,
    fifo_12 = Script<'_, [u32; 3], Fifo>,
    fifo_24 = Script<'_, [u64; 3], Fifo>,
    fifo_128 = Script<'_, [u64; 16], Fifo>,
    sharded_1 = Script<'_, u8, Sharded>,
    sharded_4 = Script<'_, u32, Sharded>,
    sharded_12 = Script<'_, [u32; 3], Sharded>,
    sharded_24 = Script<'_, [u64; 3], Sharded>,
    sharded_128 = Script<'_, [u64; 16], Sharded>,
    try_fifo_4 = Script<'_, u32, TryFifo>,
    try_fifo_24 = Script<'_, [u64; 3], TryFifo>,
    chunked_fifo_4 = Script<'_, u32, Fifo<PerChunk>>,
    chunked_fifo_128 = Script<'_, [u64; 16], Fifo<PerChunk>>,
    chunked_try_fifo_1 = Script<'_, u8, TryFifo<PerChunk>>,
    chunked_sharded_12 = Script<'_, [u32; 3], Sharded<PerChunk>>,
)]
pub struct Script<'a, T: Pod + Send + Sync, K: Kind> {
    /// The queue.
    pub queue: QueueView<'a, T, K>,
    /// A part for each of the first warps.
    pub parts: View<'a, Part>,
    /// The operations.
    pub steps: View<'a, Step>,
    /// The items to push.
    pub source: View<'a, T>,
    /// The items popped.
    pub sink: Cells<'a, T>,
    /// Zeroed: how often each item of `source`, then of `sink`, was moved.
    pub marks: Atomics<'a, u32>,
    /// How many items each operation moved.
    pub moved: Atomics<'a, u32>,
}

impl<T: Pod + Send + Sync, K: BulkForms> Script<'_, T, K> {
    fn supply(&self, index: u32) -> T {
        self.marks.fetch_add(index as usize, 1);
        self.source[index as usize]
    }

    fn deliver(&self, index: u32, item: T) {
        self.marks.fetch_add(self.source.len() + index as usize, 1);
        // SAFETY: each place of the sink is for one pop.
        unsafe { self.sink.write(index as usize, item) };
    }

    /// Moves items from `start` on, but not past `end`. Returns how many.
    fn bulk<W: Warp>(
        &self,
        port: &mut Port<'_, T, K, W>,
        step: Step,
        [start, end]: [u32; 2],
    ) -> Result<u32, Interrupted> {
        let count = step.amount.min(end - start);
        let (make, take) = (
            |index| self.supply(start + index),
            |index, item| self.deliver(start + index, item),
        );
        match (step.form & Step::PUSH != 0, step.form & Step::TRY != 0) {
            (true, true) => K::offer_bulk(port, count, make),
            (true, false) => port.push_bulk(count, make).map(|()| count),
            (false, true) => K::request_bulk(port, count, take),
            (false, false) => port.pop_bulk(count, take).map(|()| count),
        }
    }

    /// As [`Script::bulk`], one item a lane.
    fn single<W: Warp>(
        &self,
        warp: W,
        port: &mut Port<'_, T, K, W>,
        step: Step,
        [start, end]: [u32; 2],
    ) -> Result<u32, Interrupted> {
        let index = start + warp.rank_in(step.amount);
        let takes_part = step.amount >> warp.lane() & 1 != 0 && index < end;
        let is_push = step.form & Step::PUSH != 0;
        let item = (is_push && takes_part).then(|| self.source[index as usize]);
        let outcome = match (is_push, step.form & Step::TRY != 0) {
            (true, true) => K::offer(port, item),
            (true, false) => port.push(item).map(|()| None),
            (false, true) => K::request(port, takes_part),
            (false, false) => port.pop(takes_part),
        };
        let held = outcome.unwrap_or_else(|stopped| stopped.item);
        match held {
            None if item.is_some() => _ = self.supply(index),
            Some(popped) if !is_push => self.deliver(index, popped),
            _ => {}
        }
        outcome?;
        Ok(warp
            .ballot(takes_part && held.is_some() != is_push)
            .count_ones())
    }
}

impl<T: Pod + Send + Sync, K: BulkForms> Kernel for Script<'_, T, K> {
    const COOPERATIVE: bool = true;

    fn run(&self, warp: impl Warp) {
        let Some(mut part) = self.parts.get(warp.index() as usize).copied() else {
            return;
        };
        let mut port = self.queue.attach(warp);
        for number in part.steps[0]..part.steps[1] {
            let step = self.steps[number as usize];
            assert!(step.form != Step::PANIC || step.amount >> warp.lane() & 1 == 0);
            if step.form == Step::STOP {
                return warp.stop();
            }
            if mix(number ^ warp.lane() << 24).is_multiple_of(16) {
                warp.pause(number % 8, 2000);
            }
            let left = if step.form & Step::PUSH != 0 {
                &mut part.source
            } else {
                &mut part.sink
            };
            let outcome = match step.form & Step::BULK {
                0 => self.single(warp, &mut port, step, *left),
                _ => self.bulk(&mut port, step, *left),
            };
            let Ok(moved) = outcome else { return };
            left[0] += moved;
            self.moved.store(number as usize, moved);
        }
    }
}
