//! Choosing the most urgent entries of a pile, up to a budget of indices. There is no bucket width: the
//! threshold comes from a histogram of a sample, which every block makes for itself.

use super::crew::{Crew, Input, Output, Wire};
use super::memory::{BINS, shared};
use super::pile::Entry;
use super::{Ordered, Witness};
use crate::Warp;

/// A bin is an eighth of an octave of the distance from the least priority.
const BIN_BITS: u32 = 20;

impl<T: Ordered, A: Witness, W: Warp> Crew<'_, T, A, W> {
    /// Collective of the whole block. The priority up to which `input` has about `budget` indices.
    #[inline(always)]
    pub fn threshold(&self, input: Input<Wire<T, A>>, least: f32, spread: f32, budget: f32) -> f32 {
        let warp = self.warp;
        let (bins, samples) = (
            BINS.min(8 * warp.shape().page),
            input.entries.min(8 * warp.shape().page),
        );
        let top = spread.to_bits() >> BIN_BITS;
        let bin_at = |bin: u32| shared::HISTOGRAM + 4 * bin;
        let own = |count: u32| {
            core::iter::successors(Some(warp.thread()), |number| Some(number + warp.threads()))
                .take_while(move |number| *number < count)
        };
        for bin in own(bins) {
            // SAFETY: each bin is one lane's, and the last reads are behind a barrier.
            unsafe { warp.write_shared(bin_at(bin), 0_u32) };
        }
        // Brings the zeros before the additions.
        warp.sync_block();
        for sample in own(samples) {
            let entry = input.pile.read(
                warp,
                (u64::from(sample) * u64::from(input.entries) / u64::from(samples.max(1))) as u32,
            );
            if !self.task.is_stale(A::item(entry.wire)) {
                let below_top =
                    top.saturating_sub((self.priority(entry) - least).to_bits() >> BIN_BITS);
                // SAFETY: a bin, to which lanes only add. The cap keeps the sum from wrapping.
                unsafe {
                    warp.add_shared(
                        bin_at((bins - 1).saturating_sub(below_top)),
                        entry.span.len().min(1 << 23),
                    )
                };
            }
        }
        // Brings the additions before the reads.
        warp.sync_block();
        let sampled_budget = (budget * samples as f32 / input.entries as f32) as u32;
        let (mut within, mut sum) = (0, 0);
        for row in 0..bins / warp.lanes() {
            // SAFETY: a bin, which no lane writes any more.
            let through = sum
                + warp.running_sum(unsafe {
                    warp.read_shared(bin_at(row * warp.lanes() + warp.lane()))
                });
            within += warp.ballot(through <= sampled_budget).count_ones();
            sum = warp.shuffle(through, warp.lanes() - 1);
        }
        // The bin that passes the budget is taken too, so something always is.
        match (top + within + 2).checked_sub(bins) {
            _ if within + 1 >= bins => f32::MAX,
            Some(next_bin) => least + f32::from_bits((next_bin << BIN_BITS).saturating_sub(1)),
            None => least,
        }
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
        let mut next = read(self.rank() * warp.lanes() + warp.lane());
        self.deal(input.entries, |position, _| {
            // The next row's loads overlap with this one's work.
            let entry = self.fresh(core::mem::replace(&mut next, read(position + stride)));
            let is_urgent = self.priority(entry) <= threshold;
            self.hand_on(entry.only_if(is_urgent), chosen);
            self.hand_on(entry.only_if(!is_urgent), output);
        });
    }
}
