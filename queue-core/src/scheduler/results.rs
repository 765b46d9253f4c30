//! Adding up a launch's item counts and outputs on the device.
//!
//! Warps report as they leave. The last one to leave merges the reports: the count of warps that have left
//! orders all of them before it.

use crate::protocol::{Counts, Results, Summary};
use crate::{OutcomeView, Output, Warp};
use core::sync::atomic::Ordering::Relaxed;

impl Results<'_> {
    #[inline(always)]
    fn counts(&self) -> &Counts {
        // SAFETY: the host keeps the state alive during the launch.
        unsafe { &*self.counts }
    }

    #[inline(always)]
    pub(super) fn outcome<O: Output>(&self) -> OutcomeView<'_, O> {
        OutcomeView::new(self.outcome)
    }

    /// Counts so many `items` as run.
    #[inline(always)]
    pub(super) fn add_items(&self, warp: impl Warp, items: u64) {
        warp.fetch_add(&self.counts().items, items);
    }

    /// All that have been counted.
    #[inline(always)]
    pub(super) fn items(&self, warp: impl Warp) -> u64 {
        warp.load(&self.counts().items, Relaxed)
    }

    /// Collective. Reports the merged `output` of this warp's lanes. A warp calls it at most once.
    #[inline(always)]
    pub(super) fn add_output<O: Output>(&self, warp: impl Warp, output: O) {
        if size_of::<O>() == 0 {
            return;
        }
        let output = warp.reduce(output, O::merge);
        if warp.is_leader() {
            let index = warp.fetch_add(&self.counts().outputs, 1);
            // SAFETY: there is room for every warp's, and the index is this warp's alone.
            unsafe { warp.write(self.outputs.cast::<O>().add(index as usize), output) };
        }
    }

    /// Collective of the last warp. Merges the outputs, and writes the results for the host and for later kernels.
    #[inline(always)]
    pub(super) fn publish<O: Output>(&self, warp: impl Warp, summary: Summary, is_finished: bool) {
        let total = self.summary.wrapping_add(1).cast::<O>();
        let count = warp.load(&self.counts().outputs, Relaxed);
        // SAFETY: all other warps have left, and the host reads only after the launch.
        unsafe {
            let mut output = match self.is_resumed && warp.is_leader() {
                true => warp.read(total),
                false => O::empty(),
            };
            let mut index = warp.lane();
            while size_of::<O>() > 0 && index < count {
                output = output.merge(warp.read(self.outputs.cast::<O>().add(index as usize)));
                index += warp.lanes();
            }
            let output = warp.reduce(output, O::merge);
            // If a merge has panicked, the output is not whole.
            if warp.all(true) && warp.is_leader() {
                warp.write(self.summary, summary);
                warp.write(total, output);
                self.outcome().set_output(output);
                self.outcome::<O>().set_finished(is_finished);
            }
        }
    }
}
