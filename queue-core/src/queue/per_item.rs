//! Slots with a turn word each.
//!
//! A slot's turn is the first ticket of a lap while it waits for that lap's push, and one more while
//! it holds the item. The pop sets it to the next lap. A mere full bit would let two laps claim one
//! item.

use super::operation::{Operation, Side};
use super::{Grain, Guard, Ring, SLOT_PAUSE_NS, layout::PACKED_BYTES, sealed::Sealed};
use crate::platform::{Atom, Interrupted, Warp, word_from_bytes};
use bytemuck::Pod;
use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A turn word for each item: the grain for one item a lane. Each lane publishes its own item, and
/// one of up to four bytes travels in the same word as its turn.
#[derive(Clone, Copy, Debug)]
pub struct PerItem;

impl Sealed for PerItem {}

impl Grain for PerItem {
    const GUARD: Guard = Guard::Item;

    #[inline(always)]
    fn exchange<T: Pod, O: Operation<T>>(
        warp: impl Warp,
        ring: Ring<'_, T>,
        first_ticket: u32,
        operation: &mut O,
        items: Range<u32>,
    ) -> Result<(), Interrupted> {
        for row in O::rows(warp, items.clone()) {
            let mut waiting = operation.item_in(row);
            // A lane acts as soon as its own slot is ready: in a small ring another lane's may depend on it.
            warp.wait(
                SLOT_PAUSE_NS,
                #[inline(always)]
                || {
                    if let Some(item) = waiting {
                        let ticket = first_ticket.wrapping_add(item - items.start);
                        let done = match size_of::<T>() <= PACKED_BYTES {
                            true => poll_packed(warp, ring, ticket, operation, item),
                            false => poll_separate(warp, ring, ticket, operation, item),
                        };
                        waiting = waiting.filter(|_| !done);
                    }
                    !warp.any(waiting.is_some())
                },
            )?;
        }
        Ok(())
    }
}

/// The turn that `side` waits for at the slot of `ticket`, and the one that it leaves.
#[inline(always)]
fn turns<T>(ring: Ring<'_, T>, side: Side, ticket: u32) -> (u32, u32) {
    let lap = ring.lap(ticket);
    match side {
        Side::Push => (lap, lap + 1),
        Side::Pop => (lap + 1, lap.wrapping_add(ring.slots)),
    }
}

/// Moves `item` if it is its turn, where the turn and the item are separate.
#[inline(always)]
fn poll_separate<T: Pod, O: Operation<T>>(
    warp: impl Warp,
    ring: Ring<'_, T>,
    ticket: u32,
    operation: &mut O,
    item: u32,
) -> bool {
    // SAFETY: this layout has one turn word a slot.
    let turn: &Atom<u32> = unsafe { ring.turns(ticket, 1) };
    let (mine, next) = turns(ring, O::SIDE, ticket);
    // Pairs with the release below by the slot's last user, whose write or read is then over.
    let ready = warp.load(turn, Acquire) == mine;
    if ready {
        // SAFETY: the slot is this ticket's until its turn moves on.
        unsafe { operation.exchange(warp, item, ring.item(ticket)) };
        // Pairs with the acquire above by the slot's next user.
        warp.store(turn, next, Release);
    }
    ready
}

/// Moves `item` if it is its turn, where one word holds both. Freeing the slot needs no ordering,
/// since the item was read in the same load as the turn.
#[inline(always)]
fn poll_packed<T: Pod, O: Operation<T>>(
    warp: impl Warp,
    ring: Ring<'_, T>,
    ticket: u32,
    operation: &mut O,
    item: u32,
) -> bool {
    // SAFETY: this layout has 64 bits a slot.
    let slot: &Atom<u64> = unsafe { ring.turns(ticket, 1) };
    let (mine, next) = turns(ring, O::SIDE, ticket);
    let word = match O::SIDE {
        Side::Push => warp.load(slot, Relaxed),
        // Pairs with the push's release: what its lane wrote before is seen.
        Side::Pop => warp.load(slot, Acquire),
    };
    if (word >> 32) as u32 != mine {
        return false;
    }
    let next = u64::from(next) << 32;
    match O::SIDE {
        Side::Push => {
            let bits = word_from_bytes(bytemuck::bytes_of(&operation.supply(item)));
            // Pairs with the pop's acquire.
            warp.store(slot, next | u64::from(bits), Release);
        }
        Side::Pop => {
            warp.store(slot, next, Relaxed);
            let bytes = word.to_le_bytes();
            operation.deliver(item, bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()]));
        }
    }
    true
}
