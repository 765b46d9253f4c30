//! The device's side of a resident service.
//!
//! Host and device share *mailboxes* in the host's memory, each served by one lane. A message is cut
//! into 32-bit parts, and each part shares a 64-bit word with the mailbox's sequence number. A reader
//! that finds the new number in every word has the whole message, so no fence crosses the bus, and each
//! word has one writer.

use crate::audit::{Instruments, Mode};
use crate::param::{Borrowed, layout_hash};
use crate::platform::{Flags, word_from_bytes};
use crate::protocol::Span;
use crate::{Atomics, Kernel, Param, Warp};
use bytemuck::Pod;

/// A request of up to so many words is polled whole, which saves a trip over the bus. Polling all of a
/// longer one would crowd the bus.
const POLLED_WORDS: usize = 16;

/// What a service does with one request. Declare one with [`service`](macro@crate::service).
pub trait Handler: Param {
    /// What the host submits.
    type Request: Pod + Send + Sync;
    /// What it gets back.
    type Response: Pod + Send + Sync;

    /// Answers a request. Many run at once, in no fixed order.
    fn handle(&self, request: Self::Request) -> Self::Response;
}

/// The words that a message of type `T` takes.
pub const fn words_of<T>() -> usize {
    if size_of::<T>() == 0 {
        1
    } else {
        size_of::<T>().div_ceil(4)
    }
}

/// Passes each word of `message`, numbered, to `store`.
#[inline(always)]
pub fn send<T: Pod>(message: T, sequence: u32, mut store: impl FnMut(usize, u64)) {
    let bytes = bytemuck::bytes_of(&message);
    for word in 0..words_of::<T>() {
        let part = word_from_bytes(&bytes[4 * word..bytes.len().min(4 * word + 4)]);
        store(word, u64::from(sequence) << 32 | u64::from(part));
    }
}

/// The message with this sequence number, if all the words that `load` gives belong to it.
#[inline(always)]
pub fn receive<T: Pod>(sequence: u32, mut load: impl FnMut(usize) -> u64) -> Option<T> {
    let (mut message, mut mismatch) = (T::zeroed(), 0);
    for word in 0..words_of::<T>() {
        let bits = load(word);
        mismatch |= (bits >> 32) as u32 ^ sequence;
        let part =
            &mut bytemuck::bytes_of_mut(&mut message)[4 * word..size_of::<T>().min(4 * word + 4)];
        part.copy_from_slice(&bits.to_le_bytes()[..part.len()]);
    }
    (mismatch == 0).then_some(message)
}

/// The kernel that serves the mailboxes until it is stopped or has been idle for a while.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Server<'a, H, M> {
    /// Word `w` of mailbox `m` is at `w * mailboxes + m`, so that a warp's loads are adjacent.
    pub requests: Atomics<'a, u64>,
    /// As `requests`.
    pub responses: Atomics<'a, u64>,
    /// For each mailbox, the sequence number that was last answered.
    pub answered: Atomics<'a, u32>,
    /// One element: how often any warp has found work.
    pub activity: Atomics<'a, u32>,
    /// The time without work after which the kernel leaves.
    pub idle_ns: u64,
    /// Where requests are marked. A request's id is its number.
    pub instruments: Instruments<'a, M>,
    /// What answers.
    pub handler: H,
}

// SAFETY: `repr(C)`. The host answers for the instruments, and every other view is reported.
unsafe impl<H: Handler, M: Mode> Param for Server<'_, H, M> {
    const LAYOUT: u64 = layout_hash(
        "Server",
        &[
            size_of::<Self>() as u64,
            H::LAYOUT,
            H::Request::LAYOUT,
            H::Response::LAYOUT,
            M::IS_INSTRUMENTED as u64,
        ],
    );

    fn visit(&self, found: &mut dyn FnMut(Borrowed)) {
        self.requests.visit(found);
        self.responses.visit(found);
        self.answered.visit(found);
        self.activity.visit(found);
        self.handler.visit(found);
    }
}

impl<H: Handler, M: Mode> Server<'_, H, M> {
    /// Answers the request in `mailbox`, if there is one, and says whether there was.
    #[inline(always)]
    fn serve(&self, warp: impl Warp, mailbox: usize) -> bool {
        let at = |word: usize| word * self.answered.len() + mailbox;
        let sequence = self.answered.load(mailbox).wrapping_add(1);
        let load = |word: usize| warp.load_volatile(self.requests.atom(at(word)));
        let last = words_of::<M::Stored<H::Request>>() - 1;
        if last >= POLLED_WORDS && (load(last) >> 32) as u32 != sequence {
            return false;
        }
        let Some(request) = receive::<M::Stored<H::Request>>(sequence, load) else {
            return false;
        };
        let reasons = self.instruments.shortage(request, Span::FIRST);
        if !reasons.is_empty() {
            warp.raise(reasons);
            return false;
        }
        // Even a faulty request gets a response, since its client waits for one.
        self.instruments.consume(request, Span::FIRST);
        let response = self.handler.handle(M::item(request));
        send(response, sequence, |word, bits| {
            warp.store_volatile(self.responses.atom(at(word)), bits)
        });
        self.answered.store(mailbox, sequence);
        true
    }

    /// Collective. Serves each of this warp's mailboxes once, and says whether any had a request.
    #[inline(always)]
    fn serve_each(&self, warp: impl Warp) -> bool {
        let mut mailbox = (warp.index() * warp.lanes() + warp.lane()) as usize;
        let mut found = false;
        while mailbox < self.answered.len() {
            found |= self.serve(warp, mailbox);
            mailbox += (warp.count() * warp.lanes()) as usize;
        }
        warp.any(found)
    }
}

impl<H: Handler, M: Mode> Kernel for Server<'_, H, M> {
    const IS_SCHEDULER: bool = true;

    /// Every warp makes a round before it obeys a stop, so a block that starts late is served too.
    #[inline(always)]
    fn run(&self, warp: impl Warp) {
        let (mut activity, mut active_at) = (0, warp.now());
        let mut is_idle = || {
            let (seen, now) = (self.activity.load(0), warp.now());
            if core::mem::replace(&mut activity, seen) != seen {
                active_at = now;
            }
            now.saturating_sub(active_at) > self.idle_ns
        };
        let mut empty_rounds = 0;
        for round in 1_u64.. {
            if !self.serve_each(warp) {
                empty_rounds += 1;
                warp.pause(empty_rounds, 0);
            } else {
                empty_rounds = 0;
                if warp.is_leader() {
                    self.activity.fetch_add(0, 1);
                }
            }
            let polls_for_stop = round.is_multiple_of(16);
            if polls_for_stop && warp.any(warp.is_leader() && is_idle()) {
                warp.raise(Flags::FINISHED);
            }
            if polls_for_stop && warp.stopping() {
                return;
            }
        }
    }
}
