//! Choosing the most urgent entries of a frontier, up to a budget of indices. There is no bucket width: the
//! threshold comes from the frontier's histogram.

use super::histogram::Histogram;
use super::pass::Pass;
use super::shared_memory::THRESHOLD;
use crate::audit::Mode;
use crate::{Task, Warp};

impl<T: Task, M: Mode, W: Warp> Pass<'_, T, M, W> {
    /// Collective of the whole block. Moves the most urgent entries to the side frontier and the others to the
    /// output, and discards the stale ones. `histogram` is the input's.
    #[inline(always)]
    pub fn select(&mut self, histogram: &Histogram) {
        let (warp, threshold) = (self.warp, self.threshold(histogram));
        let mut next = self.read(warp.interleaved_index() * warp.lanes() + warp.lane());
        self.for_each(
            0,
            self.plan.extent.entries,
            #[inline(always)]
            |pass, position, _| {
                // The next iteration's loads overlap with this one's work.
                let prefetched = pass.read(position + warp.count() * warp.lanes());
                let entry = pass.unless_stale(core::mem::replace(&mut next, prefetched));
                let priority = pass.priority(entry);
                pass.side
                    .push(entry.only_if(priority <= threshold), priority);
                pass.output
                    .push(entry.only_if(priority > threshold), priority);
            },
        );
    }

    /// Collective of the whole block. The priority up to which the input has about the plan's budget. It
    /// includes at least the most urgent entry.
    #[inline(always)]
    fn threshold(&self, histogram: &Histogram) -> f32 {
        let (warp, plan) = (self.warp, self.plan);
        if warp.any(warp.block().warp == 0) {
            let threshold = histogram.threshold(warp, plan.base, plan.max, plan.bound as u32);
            if warp.is_leader() {
                // SAFETY: only this lane writes it, and the last reads are behind a barrier.
                unsafe { warp.write_shared(THRESHOLD, threshold.max(plan.min)) };
            }
        }
        // Publishes thread 0's threshold.
        warp.sync_block();
        // SAFETY: behind that barrier.
        unsafe { warp.read_shared(THRESHOLD) }
    }
}
