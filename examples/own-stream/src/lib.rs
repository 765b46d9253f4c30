//! A histogram, as one range that the scheduler spreads over the device.
#![no_std]
use warpq::{Atomics, Context, Task, View};

#[warpq::task]
pub struct Histogram<'a> {
    pub values: View<'a, u8>,
    /// 256 counters.
    pub counts: Atomics<'a, u32>,
}

/// The seed. Every other item is a value.
pub const ALL: u32 = u32::MAX;

impl Task for Histogram<'_> {
    type Item = u32;
    type Output = ();
    const RANGES: bool = true;

    fn run(&self, item: u32, cx: &mut impl Context<Self>) {
        match item {
            ALL => cx.spawn_range(item, 0..self.values.len() as u32),
            value => _ = self.counts.fetch_add(value as usize, 1),
        }
    }

    fn child(&self, _: u32, index: u32) -> u32 {
        self.values[index as usize].into()
    }
}
