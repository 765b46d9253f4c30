//! Choosing the most urgent entries of a pile, up to a budget of indices. There is no bucket width: the
//! threshold comes from the pile's histogram.

use super::captain::Order;
use super::crew::{Crew, Input, Output, Wire};
use super::histogram::Histogram;
use super::memory::shared;
use super::pile::Entry;
use super::{Ordered, Witness};
use crate::Warp;

impl<T: Ordered, A: Witness, W: Warp> Crew<'_, T, A, W> {
    /// Collective of the whole block. The priority up to which the input has about the order's budget. It
    /// takes in the most urgent entry at least.
    #[inline(always)]
    pub fn threshold(&self, input: &Histogram, order: Order) -> f32 {
        let warp = self.warp;
        if warp.any(warp.block().warp == 0) {
            let threshold = input.threshold(warp, order.base, order.most, order.bound as u32);
            if warp.is_leader() {
                // SAFETY: only this lane writes it, and the last reads are behind a barrier.
                unsafe { warp.write_shared(shared::THRESHOLD, threshold.max(order.least)) };
            }
        }
        // Brings the first lane's write before the others' reads.
        warp.sync_block();
        // SAFETY: behind that barrier.
        unsafe { warp.read_shared(shared::THRESHOLD) }
    }

    /// Collective. Moves the entries up to `threshold` to `chosen` and the others to `output`, and drops
    /// the stale ones.
    #[inline(always)]
    pub fn select(
        &self,
        input: Input<Wire<T, A>>,
        threshold: f32,
        chosen: &mut Output<'_, T, A, W>,
        output: &mut Output<'_, T, A, W>,
    ) {
        let (warp, stride) = (self.warp, self.warp.count() * self.warp.lanes());
        let read = |position: u32| {
            Entry::when(position < input.entries, || input.pile.read(warp, position))
        };
        let mut next = read(warp.spread_index() * warp.lanes() + warp.lane());
        self.deal(input.entries, |position, _| {
            // The next row's loads overlap with this one's work.
            let entry = self.fresh(core::mem::replace(&mut next, read(position + stride)));
            let is_urgent = self.priority(entry) <= threshold;
            self.hand_on(entry.only_if(is_urgent), chosen);
            self.hand_on(entry.only_if(!is_urgent), output);
        });
    }
}
