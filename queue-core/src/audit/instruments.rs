//! The audit and the trace, as the schedulers and services use them.
//!
//! Each has a [`Plain`] entry point, from which all of this is compiled away, and an [`Instrumented`] one.
//!
//! An id may be issued before the ledger has a bit for it. Whoever finds such an item through
//! [`Instruments::shortage`] keeps it unconsumed and stops the launch, and the host grows the ledger.

use super::{Ledger, Series, Tagged};
use crate::platform::Flags;
use crate::protocol::Span;
use crate::trace::Event;
use crate::{Appender, Atomics, Cells};
use bytemuck::Pod;
use core::marker::PhantomData;

/// Which of the two entry points this is.
pub trait Mode: Copy + Send + Sync + 'static {
    /// Whether it is the instrumented one.
    const IS_INSTRUMENTED: bool;
    /// An item as it is stored.
    type Stored<Item: Pod>: Pod;

    /// The stored form of `item`, with the id that `id` gives.
    fn store<Item: Pod>(item: Item, id: impl FnOnce() -> u64) -> Self::Stored<Item>;
    /// The item again.
    fn item<Item: Pod>(stored: Self::Stored<Item>) -> Item;
    /// The item with its tag, if it has one.
    fn tagged<Item: Pod>(stored: Self::Stored<Item>) -> Option<Tagged<Item>>;
}

/// Items are stored as they are.
#[derive(Clone, Copy)]
pub struct Plain;

impl Mode for Plain {
    const IS_INSTRUMENTED: bool = false;
    type Stored<Item: Pod> = Item;

    #[inline(always)]
    fn store<Item: Pod>(item: Item, _: impl FnOnce() -> u64) -> Item {
        item
    }

    #[inline(always)]
    fn item<Item: Pod>(item: Item) -> Item {
        item
    }

    #[inline(always)]
    fn tagged<Item: Pod>(_: Item) -> Option<Tagged<Item>> {
        None
    }
}

/// Items are tagged.
#[derive(Clone, Copy)]
pub struct Instrumented;

impl Mode for Instrumented {
    const IS_INSTRUMENTED: bool = true;
    type Stored<Item: Pod> = Tagged<Item>;

    #[inline(always)]
    fn store<Item: Pod>(item: Item, id: impl FnOnce() -> u64) -> Tagged<Item> {
        Tagged::new(id(), item)
    }

    #[inline(always)]
    fn item<Item: Pod>(stored: Tagged<Item>) -> Item {
        stored.item()
    }

    #[inline(always)]
    fn tagged<Item: Pod>(stored: Tagged<Item>) -> Option<Tagged<Item>> {
        Some(stored)
    }
}

/// A launch's ledger and event log. Either may be off. The layout is the same in both modes.
///
/// Each index of a stored item's span has its own id, which is the tag's id plus the index.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instruments<'a, M> {
    ledger: Ledger<'a>,
    events: Appender<'a, Event>,
    mode: PhantomData<M>,
}

impl<'a, M: Mode> Instruments<'a, M> {
    /// Those that are given are on.
    pub fn new(ledger: Option<Ledger<'a>>, events: Option<Appender<'a, Event>>) -> Self {
        // SAFETY: there is no memory to access.
        let no_events = unsafe { Appender::from_raw(Cells::empty(), Atomics::empty()) };
        Self {
            ledger: ledger.unwrap_or_else(Ledger::off),
            events: events.unwrap_or(no_events),
            mode: PhantomData,
        }
    }

    /// Stores a spawned item, with new ids for its span. The first series is left to the seeds, and `thread`
    /// chooses among the others.
    #[inline(always)]
    pub(crate) fn store<Item: Pod>(&self, item: Item, span: Span, thread: u32) -> M::Stored<Item> {
        M::store(item, || {
            let series = 1 + thread as usize % (Series::COUNT - 1);
            (self.ledger.issue(series, span.len())).wrapping_sub(span.start.into())
        })
    }

    /// [`Flags::GROW_LEDGER`] if this span must wait for the ledger to grow, and otherwise no flag.
    #[inline(always)]
    pub(crate) fn shortage<Item: Pod>(&self, stored: M::Stored<Item>, span: Span) -> Flags {
        let last = u64::from(span.end.wrapping_sub(1));
        match M::tagged(stored) {
            Some(tagged)
                if !self.ledger.has_room_for(tagged.id().wrapping_add(last))
                    && tagged.is_whole() =>
            {
                Flags::GROW_LEDGER
            }
            _ => Flags::default(),
        }
    }

    /// Marks the span as run or dropped. Returns `false` if it is damaged or was consumed before.
    #[inline(always)]
    pub(crate) fn consume<Item: Pod>(&self, stored: M::Stored<Item>, span: Span) -> bool {
        M::tagged(stored).is_none_or(|tagged| {
            let first = tagged.id().wrapping_add(span.start.into());
            self.ledger
                .consume_all(first, span.len(), tagged.is_whole())
        })
    }

    /// Where the timeline is logged.
    #[inline(always)]
    pub(crate) fn events(&self) -> Option<Appender<'a, Event>> {
        M::IS_INSTRUMENTED.then_some(self.events)
    }
}
