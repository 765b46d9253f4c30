//! How a frontier's indices are spread over priorities, from which a selection takes its threshold.
//!
//! A bin is an eighth of an octave of the distance from a *base*, which is the least priority of the round
//! that wrote the frontier. Bins wrap around, so any scale will do. Each block counts in its shared memory and
//! then adds to the launch's bins. Stale entries count too, and none of it affects the result.

use super::shared_memory::HISTOGRAM;
use crate::platform::{Atom, Shape, Warp};
use core::sync::atomic::Ordering::Relaxed;

pub const BINS: u32 = 256;
/// The low bits of an `f32` that do not choose its bin.
const FINE_BITS: u32 = 20;

/// The bins in use: a power of two, and fewer on the model's small devices.
#[inline(always)]
const fn bins(shape: Shape) -> u32 {
    BINS / 32 * shape.page
}

/// The bin of `priority`, before it wraps.
#[inline(always)]
fn level(priority: f32, base: f32) -> u32 {
    (priority - base).abs().to_bits() >> FINE_BITS
}

/// Calls `act` with each of the bins that are this lane's in its block, and its shared offset.
#[inline(always)]
fn for_each_own_bin(warp: impl Warp, mut act: impl FnMut(usize, u32)) {
    let mut bin = warp.thread();
    while bin < bins(warp.shape()) {
        act(bin as usize % BINS as usize, HISTOGRAM + 4 * bin);
        bin += warp.threads();
    }
}

/// Collective of the whole block. Zeroes its bins. A barrier must follow.
#[inline(always)]
pub fn prepare_block(warp: impl Warp) {
    // SAFETY: each bin is one lane's.
    for_each_own_bin(warp, |_, offset| unsafe {
        warp.write_shared(offset, 0_u32)
    });
}

/// Counts so many `indices` in the block's bins.
#[inline(always)]
pub fn count(warp: impl Warp, priority: f32, base: f32, indices: u32) {
    let bin = level(priority, base) % bins(warp.shape());
    // SAFETY: a bin, to which lanes only add until the barrier before `gather`.
    unsafe { warp.add_shared(HISTOGRAM + 4 * bin, indices) };
}

/// The launch's bins for one frontier. The grid barrier orders all access, so it is relaxed.
#[repr(C)]
pub struct Histogram([Atom<u32>; BINS as usize]);

impl Histogram {
    /// Collective of the whole block, between two barriers. Moves its counts here.
    #[inline(always)]
    pub fn gather(&self, warp: impl Warp) {
        for_each_own_bin(warp, |bin, offset| {
            // SAFETY: between those barriers each bin is one lane's.
            let indices: u32 = unsafe { warp.read_shared(offset) };
            if indices > 0 {
                warp.fetch_add(&self.0[bin], indices);
                // SAFETY: as above.
                unsafe { warp.write_shared(offset, 0_u32) };
            }
        });
    }

    /// Collective of one block.
    #[inline(always)]
    pub fn clear(&self, warp: impl Warp) {
        for_each_own_bin(warp, |bin, _| warp.store(&self.0[bin], 0, Relaxed));
    }

    /// Collective. The priority up to which there are about `budget` indices, given the greatest.
    #[inline(always)]
    pub fn threshold(&self, warp: impl Warp, base: f32, max: f32, budget: u32) -> f32 {
        let (bins, top) = (bins(warp.shape()), level(max, base));
        let each = bins / warp.lanes();
        // From the bin after the top, around to the top.
        let load = |place: u32| {
            let bin = (top + 1 + warp.lane() * each + place) % bins;
            warp.load(&self.0[bin as usize % BINS as usize], Relaxed)
        };
        let (mut own, mut sum) = ([0; BINS as usize], 0_u32);
        for place in 0..each {
            sum = sum.wrapping_add(load(place));
            own[place as usize] = sum;
        }
        let before = warp.inclusive_sum(sum).wrapping_sub(sum);
        let within = own[..each as usize]
            .iter()
            .filter(|through| before.wrapping_add(**through) <= budget);
        let within = warp.reduce(within.count() as u32, u32::wrapping_add);
        // The bin that passes the budget is taken too.
        match (top + within + 2).checked_sub(bins) {
            _ if within + 1 >= bins => f32::MAX,
            Some(next_level) => base + f32::from_bits((next_level << FINE_BITS).saturating_sub(1)),
            None => base,
        }
    }
}
