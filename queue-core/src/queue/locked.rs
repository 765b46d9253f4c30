//! The classic global worklist.

use super::operation::{Operation, Side};
use super::{
    Guard, Kind, MAX_RESERVATION, Port, Ring, TryKind, contended_pause_ns, retry, sealed::Sealed,
};
use crate::platform::{Interrupted, Update, Warp};
use bytemuck::Pod;
use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

/// A FIFO list with a head and a tail, under an `atomicCAS` spinlock.
///
/// One lane takes the lock for its warp, so no lane waits for another of its own warp. It is
/// fastest with about one warp on each multiprocessor.
#[derive(Clone, Copy, Debug)]
pub struct Locked;

impl Sealed for Locked {}

impl Kind for Locked {
    const NAME: &'static str = "locked";
    const GUARD: Guard = Guard::Lock;

    #[inline(always)]
    fn transfer<T: Pod, W: Warp, O: Operation<T>>(
        port: &mut Port<'_, T, Self, W>,
        operation: &mut O,
        count: u32,
    ) -> Result<(), Interrupted> {
        retry(port, operation, count)
    }
}

impl TryKind for Locked {
    #[inline(always)]
    fn try_transfer<T: Pod, W: Warp, O: Operation<T>>(
        port: &mut Port<'_, T, Self, W>,
        operation: &mut O,
        items: Range<u32>,
    ) -> Result<u32, Interrupted> {
        let (warp, ring) = (port.warp, port.queue.ring(0));
        let counters = ring.counters;
        for piece in O::pieces(items.clone(), MAX_RESERVATION) {
            // A warp that was refused last time looks before it locks. Otherwise the many that cannot move
            // anything would keep the lock from the few that can.
            let is_wary = port.wary[O::SIDE as usize];
            let mut is_futile = false;
            warp.wait(contended_pause_ns(warp), || {
                is_futile =
                    is_wary && warp.any(warp.is_leader() && survey(warp, ring, O::SIDE).1 == 0);
                is_futile
                    || warp
                        .any(warp.is_leader() && warp.compare_exchange(&counters.gate, 0, 1) == 0)
            })?;
            if is_futile {
                return Ok(piece.start);
            }
            let [ticket, granted] = warp.by_leader(|| {
                // Pairs with the fence before the last holder's unlock: its counters and items are seen.
                warp.fence(Acquire);
                let (ticket, available) = survey(warp, ring, O::SIDE);
                let granted = available.min(piece.end - piece.start);
                warp.store_volatile(counters.of(O::SIDE), ticket.wrapping_add(granted));
                [ticket, granted]
            });
            // Passes the leader's acquire on to the other lanes.
            warp.sync();
            // From a leader that has panicked, a shuffle gives anything.
            let reached = piece.start + granted.min(piece.end - piece.start);
            let slot_of = |item: u32| ring.item(ticket.wrapping_add(item - piece.start));
            // SAFETY: this warp holds the lock.
            unsafe { operation.exchange_all(warp, piece.start..reached, slot_of) };
            // Brings every lane's accesses before the leader's fence.
            warp.sync();
            if warp.is_leader() {
                // `__threadfence`. Pairs with the fence after the next holder's lock.
                warp.fence(SeqCst);
                warp.update(&counters.gate, Update::Swap, 0, Relaxed);
            }
            port.wary[O::SIDE as usize] = reached < piece.end;
            if reached < piece.end {
                return Ok(reached);
            }
        }
        Ok(items.end)
    }
}

/// The next ticket of `side`, and how many items it can move. Without the lock this is only a hint.
#[inline(always)]
fn survey<T>(warp: impl Warp, ring: Ring<'_, T>, side: Side) -> (u32, u32) {
    let head = warp.load_volatile(&ring.counters.head);
    let tail = warp.load_volatile(&ring.counters.tail);
    match side {
        Side::Push => (tail, ring.slots.wrapping_sub(tail.wrapping_sub(head))),
        Side::Pop => (head, tail.wrapping_sub(head)),
    }
}
