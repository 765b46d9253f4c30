//! Slots that share turn words.
//!
//! A chunk has a *mark* for each side, which says how far that side has got: the lap's first ticket
//! plus the slots done in this chunk, or the next lap's first ticket once all are. Each side goes
//! through a chunk in ticket order, so that a mark has one writer at a time.
//!
//! A reservation is at most a chunk long, so it has at most two parts. The later part is done first.
//! It begins a chunk and so follows no one; were it done second, each warp would wait for all of the
//! warp before it. With four chunks or more, that part waits only for earlier tickets.

use super::operation::{Operation, Side};
use super::{Grain, Guard, Ring, SLOT_PAUSE_NS, sealed::Sealed};
use crate::platform::{Atom, Interrupted, Warp};
use bytemuck::Pod;
use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Release};

/// Turn words for each chunk of up to 1024 items: the grain for bulk operations, which then run at
/// the speed of memory. Short operations in one chunk wait for each other.
#[derive(Clone, Copy, Debug)]
pub struct PerChunk;

impl Sealed for PerChunk {}

impl Grain for PerChunk {
    const GUARD: Guard = Guard::Chunk;

    #[inline(always)]
    fn exchange<T: Pod, O: Operation<T>>(
        warp: impl Warp,
        ring: Ring<'_, T>,
        ticket: u32,
        operation: &mut O,
        items: Range<u32>,
    ) -> Result<(), Interrupted> {
        let left_in_chunk = ring.chunk - (ticket & (ring.chunk - 1));
        let mut part = match items.end - items.start > left_in_chunk {
            true => items.start + left_in_chunk..items.end,
            false => items.clone(),
        };
        while !part.is_empty() {
            let first = ticket.wrapping_add(part.start - items.start);
            exchange_part(warp, ring, first, operation, part.clone())?;
            part = items.start..part.start;
        }
        Ok(())
    }
}

/// Moves `items`, whose tickets start at `ticket` and lie in one chunk.
#[inline(always)]
fn exchange_part<T: Pod, O: Operation<T>>(
    warp: impl Warp,
    ring: Ring<'_, T>,
    ticket: u32,
    operation: &mut O,
    items: Range<u32>,
) -> Result<(), Interrupted> {
    // SAFETY: this layout has two words a chunk.
    let [pushed, popped]: &[Atom<u32>; 2] = unsafe { ring.turns(ticket, ring.chunk) };
    let (lap, offset) = (ring.lap(ticket), ticket & (ring.chunk - 1));
    let end_offset = offset + (items.end - items.start);
    let end = match end_offset == ring.chunk {
        true => lap.wrapping_add(ring.slots),
        false => lap + end_offset,
    };
    let (own_mark, other_mark, needed) = match O::SIDE {
        Side::Push => (pushed, popped, end.wrapping_sub(ring.slots)),
        Side::Pop => (popped, pushed, end),
    };
    warp.wait(SLOT_PAUSE_NS, || {
        // Pairs with the release below on this side, to carry earlier parts along to the other side.
        let is_next = warp.load(own_mark, Acquire) == lap + offset;
        // Pairs with the release below on the other side, whose accesses to these slots are then over.
        let lead = warp.load(other_mark, Acquire).wrapping_sub(needed);
        !warp.any(!is_next || lead.cast_signed() < 0)
    })?;
    let (first_slot, first_item) = (ring.item(ticket), items.start);
    let slot_of = |item: u32| first_slot.wrapping_add((item - first_item) as usize);
    // SAFETY: the slots are in one chunk, and are these tickets' until the mark moves on.
    unsafe { operation.exchange_all(warp, items, slot_of) };
    // Brings every lane's accesses before the leader's release.
    warp.sync();
    if warp.is_leader() {
        // Pairs with both acquires above.
        warp.store(own_mark, end, Release);
    }
    Ok(())
}
