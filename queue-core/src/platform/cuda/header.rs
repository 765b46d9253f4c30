//! The start of a block's shared memory, which the platform keeps for itself.

use super::shared;
use crate::grid::BarrierState;
use crate::platform::{SHARED_HEADER_BYTES, Signals};
use core::mem::offset_of;

#[repr(C)]
struct Header {
    /// The address of the launch's [`Signals`], for code that has no other way to them.
    signals: u64,
    /// The lanes that have returned from the kernel.
    left_lanes: u32,
    /// The lowest stack pointer that a recursive function may have.
    stack_floor: u32,
    barrier: BarrierState,
}

const _: () = assert!(size_of::<Header>() <= SHARED_HEADER_BYTES as usize);

macro_rules! address {
    ($field:ident) => {
        shared::start() + offset_of!(Header, $field) as u32
    };
}

/// # Safety
/// One lane of the block calls it, before a barrier that all pass. The functions below need that.
#[inline(always)]
pub unsafe fn write(signals: &Signals, stack_floor: u32) {
    // SAFETY: the fields are in the header, and no lane uses them yet.
    unsafe {
        shared::write(address!(signals), core::ptr::from_ref(signals) as u64);
        shared::write(address!(left_lanes), [0, stack_floor]);
        set_barrier(BarrierState::default());
    }
}

/// # Safety
/// The header has been written.
#[inline(always)]
pub unsafe fn signals<'a>() -> &'a Signals {
    // SAFETY: the signals outlive the launch.
    unsafe { &*(shared::read::<u64>(address!(signals)) as *const Signals) }
}

/// # Safety
/// The header has been written.
#[inline(always)]
pub unsafe fn stack_floor() -> u32 {
    // SAFETY: nothing writes it again.
    unsafe { shared::read(address!(stack_floor)) }
}

/// Counts so many `lanes` that have returned, and returns how many did before them.
///
/// # Safety
/// The header has been written.
#[inline(always)]
pub unsafe fn count_left_lanes(lanes: u32) -> u32 {
    // SAFETY: lanes only add to it.
    unsafe { shared::arrive(address!(left_lanes), lanes) }
}

/// # Safety
/// The header has been written, and this is the block's first lane.
#[inline(always)]
pub unsafe fn barrier() -> BarrierState {
    // SAFETY: only this lane uses it.
    unsafe { shared::read(address!(barrier)) }
}

/// # Safety
/// This is the block's first lane.
#[inline(always)]
pub unsafe fn set_barrier(state: BarrierState) {
    // SAFETY: only this lane uses it.
    unsafe { shared::write(address!(barrier), state) }
}
