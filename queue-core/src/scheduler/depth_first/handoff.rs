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

use super::stack::Pages;
use crate::platform::{Atom, Interrupted, Warp};
use crate::protocol::depth_first::{Slot, Workspace};
use crate::scheduler::executor::EntryKind;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// The longest pause of a warp that polls its slot.
const SLOT_PAUSE_NS: u32 = 64;
/// During its first polls a waiting warp also checks for a stop, so that a short run ends promptly.
const FIRST_POLLS: u32 = 32;
const POLLS_PER_EARLY_CHECK: u32 = 2;
/// The pauses by which standby blocks are delayed in a run from a few seeds, and their length.
const DELAY_PAUSES: u32 = 8;
const DELAY_PAUSE_NS: u32 = 500;
/// The longest pause of a standby warp.
const STANDBY_PAUSE_NS: u32 = 8192;
/// A standby warp checks this rarely for a page that no warp takes.
const POLLS_PER_RING_CHECK: u32 = 4096;

/// The slot of `ticket`, and the first ticket of its lap.
#[inline(always)]
fn slot(workspace: &Workspace, ticket: u32) -> (&Atom<u64>, u32) {
    let index = ticket & (workspace.slot_count - 1);
    // SAFETY: the slots follow the control words, and the index is below their number.
    let slot = unsafe { &*workspace.control.add(1).cast::<Slot>().add(index as usize) };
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
pub fn give<E: EntryKind, W: Warp>(
    warp: W,
    workspace: &Workspace,
    pages: &mut Pages<'_, E, W>,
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

/// Tells the standby warps that this one has been overloaded for so many `periods`, and no warp waits.
#[inline(always)]
pub fn request_help(warp: impl Warp, workspace: &Workspace, periods: u32) {
    if warp.is_leader() {
        warp.fetch_add(&workspace.control().help_requests, periods);
    }
}

/// Collective of the whole block. In a run from one batch of seeds, keeps standby blocks from contending for the
/// counters for the length of a short run. Fails if the launch stops meanwhile.
#[inline(always)]
pub fn delay_standby_blocks(warp: impl Warp, workspace: &Workspace) -> Result<(), Interrupted> {
    let first_warp = warp.index() - warp.block().warp;
    if warp.any(workspace.claim_count == 1 && first_warp >= workspace.primary_warps) {
        for _ in 0..DELAY_PAUSES {
            warp.pause(u32::BITS, DELAY_PAUSE_NS);
            // A vote, since a load from each warp would take longer than the run. It orders no memory.
            if warp.any(warp.any_in_block(warp.thread() == 0 && !warp.flags().is_empty())) {
                return Err(Interrupted);
            }
        }
    }
    Ok(())
}

/// Collective. Holds a standby warp until requests for help come fast enough for its rank. Two busy warps on
/// one hardware scheduler slow each other down, which delays a deep and narrow search.
#[inline(always)]
fn await_requests(warp: impl Warp, workspace: &Workspace, rank: u32) -> Result<(), Interrupted> {
    let (control, mut earlier, mut polls) = (workspace.control(), None, 0_u32);
    // A page can wait in the ring for a primary warp whose block has not started.
    let has_untaken_page = || {
        has_waiters(
            warp.load(&control.tail, Relaxed),
            warp.load(&control.head, Relaxed),
        )
    };
    warp.wait(STANDBY_PAUSE_NS, || {
        polls = polls.wrapping_add(1);
        let requests = warp.by_leader(|| warp.load(&control.help_requests, Relaxed));
        let is_needed = earlier
            .replace(requests)
            .is_some_and(|earlier| requests.wrapping_sub(earlier) > rank / 32);
        warp.any(
            is_needed
                || polls.is_multiple_of(POLLS_PER_RING_CHECK)
                    && warp.is_leader()
                    && has_untaken_page(),
        )
    })
}

/// Collective. Waits for a page of items, which becomes the warp's stack.
#[inline(always)]
pub fn take<E: EntryKind, W: Warp>(
    warp: W,
    workspace: &Workspace,
    pages: &mut Pages<'_, E, W>,
) -> Result<(), Interrupted> {
    let control = workspace.control();
    if warp.any(warp.index() >= workspace.primary_warps) {
        await_requests(warp, workspace, warp.index() - workspace.primary_warps)?;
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
        let checks_for_stop = polls < FIRST_POLLS && polls.is_multiple_of(POLLS_PER_EARLY_CHECK);
        let mut is_over = false;
        if warp.is_leader() {
            is_over = checks_for_stop && !warp.flags().is_empty();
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
