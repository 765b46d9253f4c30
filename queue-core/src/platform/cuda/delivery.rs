//! Handing a launch's results to the host from its last lane, which is quicker than a copy after it.
//!
//! Lanes count themselves out in their block, and the last of each block counts it out in the launch. A
//! lane that panicked is never counted, so then nothing is delivered.

use super::{block_index, block_threads, grid_blocks, shared, thread_index};
use crate::kernel::{Delivery, Parcel};
use crate::platform::Signals;
use crate::view::arrive;

/// Where the block's header counts the lanes that have left.
const LEFT: u32 = 8;

/// # Safety
/// One lane of the block calls it, before a barrier that all pass.
#[inline(always)]
pub unsafe fn prepare() {
    // SAFETY: the word is in the header, and no lane uses it yet.
    unsafe { shared::write(shared::start() + LEFT, 0_u32) };
}

/// Zeroes this lane's share of the spare memory.
///
/// # Safety
/// `delivery` is valid for this launch.
#[inline(always)]
pub unsafe fn wipe_spare(delivery: Delivery) {
    let mut index = block_index() * block_threads() + thread_index();
    while index < delivery.spare_parcels {
        // SAFETY: within the spare memory, which nothing else uses.
        unsafe { delivery.spare.add(index as usize).write(Parcel::default()) };
        index += grid_blocks() * block_threads();
    }
}

/// Counts this lane out.
///
/// # Safety
/// It is the lane's last act, and `delivery` is valid for the launch of these `signals`.
#[inline(always)]
pub unsafe fn leave(signals: &Signals, delivery: Delivery) {
    // SAFETY: the word is in the header, and lanes only add to it.
    let earlier = unsafe { shared::arrive(shared::start() + LEFT) };
    if earlier + 1 == block_threads() && arrive(&signals.left_blocks, grid_blocks()) {
        let state = core::ptr::from_ref(signals).cast::<Parcel>();
        for index in
            (0..Delivery::MOST_PARCELS).take_while(|index| *index < delivery.parcels as usize)
        {
            // SAFETY: the caller's promise; every other lane's accesses are behind the two counts.
            unsafe { delivery.to.add(index).write(state.add(index).read()) };
        }
    }
}
