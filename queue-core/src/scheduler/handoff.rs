//! The ticket ring through which busy warps feed waiting ones.
//!
//! A waiting warp takes a ticket from `head` and polls that slot alone, so waiting warps share no hot
//! word. A giver takes one from `tail`, and only after it has seen `head` past `tail`. A warp whose
//! ticket overshoots `head` sees no one waiting until `head` catches up, so each warp overshoots at
//! most once. With a slot for each warp the ring therefore never fills: a giver waits only for a
//! taker that has already started.
//!
//! What passes is a page's number. The taker leaves a free page in the slot for the next giver, so
//! that free pages do not pile up with warps that mostly take.

use super::{Workspace, stack::Pages};
use crate::Task;
use crate::platform::{Atom, Interrupted, Warp};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// The longest pause of a warp that polls its slot.
const SLOT_PAUSE_NS: u32 = 64;
/// In its first polls a waiting warp also looks for a stop, so often. A short run then ends promptly.
const FIRST_POLLS: u32 = 32;
const POLLS_PER_LOOK: u32 = 2;
/// The pauses in which a warp in reserve sees whether a run from a few seeds is short, and their length.
const NAPS: u32 = 5;
const NAP_NS: u32 = 2000;
/// The longest pause of a warp in reserve.
const RESERVE_PAUSE_NS: u32 = 8192;
/// A warp in reserve looks so rarely for a page that no warp takes.
const POLLS_PER_ORPHAN_LOOK: u32 = 4096;

/// A turn in the high half of a word and a page in the low half, alone in a cache sector.
///
/// The turn is the first ticket of a lap while the slot waits for that lap's giver, and one more while
/// the page holds items.
#[repr(C)]
pub struct Slot(Atom<u64>, [u64; 3]);

impl Slot {
    /// The page of items in a slot with these bytes, if it has one.
    pub fn full_page(bytes: &[u8]) -> Option<u32> {
        let word: u64 = bytemuck::pod_read_unaligned(&bytes[..8]);
        (turn_of(word) % 2 == 1).then_some(word as u32)
    }
}

/// The slot of `ticket`, and the first ticket of its lap.
#[inline(always)]
fn slot(workspace: &Workspace, ticket: u32) -> (&Atom<u64>, u32) {
    let index = ticket & (workspace.slot_count - 1);
    // SAFETY: the index is below the number of slots.
    let slot = unsafe { &*workspace.slots.add(index as usize) };
    (&slot.0, ticket - index)
}

#[inline(always)]
fn word(turn: u32, page: u32) -> u64 {
    u64::from(turn) << 32 | u64::from(page)
}

#[inline(always)]
fn turn_of(word: u64) -> u32 {
    (word >> 32) as u32
}

/// Collective. The page in the slot's word that the leader acquired.
#[inline(always)]
fn page_in(warp: impl Warp, word: u64) -> u32 {
    // Passes the leader's acquire on to the other lanes.
    warp.sync();
    warp.shuffle(word as u32, 0)
}

/// Whether any warp waits, given the ring's counters.
#[inline(always)]
pub fn has_waiters(head: u32, tail: u32) -> bool {
    head.wrapping_sub(tail).cast_signed() > 0
}

/// Collective. Gives away the stack's bottom page, and says whether more warps wait. If the launch
/// stops first, the warp keeps the page.
#[inline(always)]
pub fn give<T: Task, W: Warp>(
    warp: W,
    workspace: &Workspace,
    pages: &mut Pages<'_, T, W>,
) -> Result<bool, Interrupted> {
    let control = workspace.control();
    let (page, above) = pages.bottom();
    let (mut head, mut ticket) = (0, 0);
    if warp.is_leader() {
        warp.fetch_add(&control.pending, 1);
        head = warp.load(&control.head, Relaxed);
        ticket = warp.fetch_add(&control.tail, 1);
    }
    let (slot, lap) = slot(workspace, ticket);
    let mut seen = 0;
    warp.wait(SLOT_PAUSE_NS, || {
        if warp.is_leader() {
            seen = warp.load(slot, Relaxed);
            // As an acquire, pairs with the fence in `take`: the last taker is done with the free page.
            // As a release, with the store below, pairs with the taker's acquire: it publishes the
            // page, what the tasks wrote, and the rise of `pending`.
            warp.fence(AcqRel);
            if turn_of(seen) == lap {
                warp.store(slot, word(lap + 1, page), Relaxed);
            }
        }
        warp.any(warp.is_leader() && turn_of(seen) == lap)
    })?;
    pages.remove_bottom(above);
    pages.release(page_in(warp, seen));
    Ok(warp.any(warp.is_leader() && has_waiters(head, ticket.wrapping_add(1))))
}

/// Tells the warps in reserve that this one has been swamped for so many `periods`, and no warp waits.
#[inline(always)]
pub fn call_reserves(warp: impl Warp, workspace: &Workspace, periods: u32) {
    if warp.is_leader() {
        warp.fetch_add(&workspace.control().calls, periods);
    }
}

/// Collective. Keeps a warp in reserve off the shared words for the length of a short run, and fails if
/// the launch stops meanwhile. The eager warps see to the seeds.
#[inline(always)]
pub fn sit_out_a_short_run(warp: impl Warp, workspace: &Workspace) -> Result<(), Interrupted> {
    if warp.any(workspace.loose_count > 0 && warp.index() >= workspace.eager_warps) {
        for _ in 0..NAPS {
            warp.pause(u32::BITS, NAP_NS);
            if warp.any(warp.is_leader() && !warp.flags().is_empty()) {
                return Err(Interrupted);
            }
        }
    }
    Ok(())
}

/// Collective. Holds a warp in reserve until calls come fast enough for its rank. Two busy warps on
/// one scheduler slow each other down, which a deep and narrow search feels.
#[inline(always)]
fn await_call(warp: impl Warp, workspace: &Workspace, rank: u32) -> Result<(), Interrupted> {
    let (control, mut earlier, mut polls) = (workspace.control(), None, 0_u32);
    // A page can wait in the ring for an eager warp whose block has not started.
    let has_orphan = || {
        has_waiters(
            warp.load(&control.tail, Relaxed),
            warp.load(&control.head, Relaxed),
        )
    };
    warp.wait(RESERVE_PAUSE_NS, || {
        polls = polls.wrapping_add(1);
        let calls = warp.by_leader(|| warp.load(&control.calls, Relaxed));
        let is_called = earlier
            .replace(calls)
            .is_some_and(|earlier| calls.wrapping_sub(earlier) > rank / 32);
        warp.any(
            is_called
                || polls.is_multiple_of(POLLS_PER_ORPHAN_LOOK) && warp.is_leader() && has_orphan(),
        )
    })
}

/// Collective. Waits for a page of items, which becomes the warp's stack.
#[inline(always)]
pub fn take<T: Task, W: Warp>(
    warp: W,
    workspace: &Workspace,
    pages: &mut Pages<'_, T, W>,
) -> Result<(), Interrupted> {
    let control = workspace.control();
    if warp.any(warp.index() >= workspace.eager_warps) {
        await_call(warp, workspace, warp.index() - workspace.eager_warps)?;
    }
    let free_page = pages.take_free();
    let mut ticket = 0;
    if warp.is_leader() {
        ticket = warp.fetch_add(&control.head, 1);
        // With the store below, pairs with the fence in `give`: this warp is done with the
        // free page. Here it delays no item.
        warp.fence(Release);
    }
    let (slot, lap) = slot(workspace, ticket);
    let (mut seen, mut polls) = (0, 0_u32);
    warp.wait(SLOT_PAUSE_NS, || {
        polls = polls.saturating_add(1);
        let looks = polls < FIRST_POLLS && polls.is_multiple_of(POLLS_PER_LOOK);
        let mut is_over = false;
        if warp.is_leader() {
            is_over = looks && !warp.flags().is_empty();
            // Pairs with the fence in `give`.
            seen = warp.load(slot, Acquire);
            is_over |= turn_of(seen) == lap + 1;
        }
        warp.any(is_over)
    })?;
    if !warp.any(warp.is_leader() && turn_of(seen) == lap + 1) {
        return Err(Interrupted);
    }
    if warp.is_leader() {
        warp.store(
            slot,
            word(lap.wrapping_add(workspace.slot_count), free_page),
            Relaxed,
        );
    }
    pages.receive(page_in(warp, seen));
    Ok(())
}
