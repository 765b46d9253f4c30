//! A kernel that makes the input, a task that counts its Collatz steps, and a kernel that records the count.
#![no_std]
use warpq::{Atomics, Context, Kernel, OutcomeView, Task, Total, Warp};

/// Moves every number on by their count.
#[warpq::kernel]
pub struct Advance<'a> {
    pub numbers: Atomics<'a, u64>,
}

impl Kernel for Advance<'_> {
    fn run(&self, warp: impl Warp) {
        let (first, stride) = (
            warp.index() * warp.lanes() + warp.lane(),
            warp.count() * warp.lanes(),
        );
        for index in (first as usize..self.numbers.len()).step_by(stride as usize) {
            self.numbers.fetch_add(index, self.numbers.len() as u64);
        }
    }
}

/// The number after `number` on its way to 1.
pub fn collatz(number: u64) -> u64 {
    if number.is_multiple_of(2) {
        number / 2
    } else {
        3 * number + 1
    }
}

/// Counts the steps that all numbers take to reach 1. Its seeds are the children of any item.
#[warpq::task]
pub struct Steps<'a> {
    pub numbers: Atomics<'a, u64>,
}

impl Task for Steps<'_> {
    type Item = u64;
    type Output = Total<u64>;
    const RANGES: bool = true;

    fn run(&self, number: u64, cx: &mut impl Context<Self>) {
        if number > 1 {
            cx.output().add(1);
            cx.spawn(collatz(number));
        }
    }

    fn child(&self, _: u64, index: u32) -> u64 {
        self.numbers.load(index as usize)
    }
}

/// Appends the run's count, unless it has not finished.
#[warpq::kernel]
pub struct Record<'a> {
    pub outcome: OutcomeView<'a, Total<u64>>,
    pub counts: warpq::Appender<'a, u64>,
}

impl Kernel for Record<'_> {
    fn run(&self, warp: impl Warp) {
        if warp.index() == 0
            && warp.is_leader()
            && let Some(Total(count)) = self.outcome.get()
        {
            self.counts.push(count);
        }
    }
}
