//! How the audit looks on: every index of every item has an id.

use super::Span;
use crate::Param;
use crate::audit::{Instruments, Tagged};
use crate::platform::word_from_bytes;
use crate::trace::Tracer;
use bytemuck::Pod;

/// `()`, or [`Instruments`].
pub trait Witness: Param {
    /// An item as it is stored.
    type Wire<Item: Pod>: Pod;

    /// Takes in an item with so many indices. Also says whether it may run before the host has made room.
    fn admit<Item: Pod>(&self, item: Item, span: Span) -> (Self::Wire<Item>, bool);
    /// The item again.
    fn item<Item: Pod>(wire: Self::Wire<Item>) -> Item;
    /// Notes that these indices have been run or dropped.
    fn retire<Item: Pod>(&self, wire: Self::Wire<Item>, span: Span);
    /// Where the timeline is logged.
    fn tracer(&self) -> Option<Tracer<'_>>;
}

impl Witness for () {
    type Wire<Item: Pod> = Item;

    #[inline(always)]
    fn admit<Item: Pod>(&self, item: Item, _: Span) -> (Item, bool) {
        (item, true)
    }

    #[inline(always)]
    fn item<Item: Pod>(item: Item) -> Item {
        item
    }

    #[inline(always)]
    fn retire<Item: Pod>(&self, _: Item, _: Span) {}

    #[inline(always)]
    fn tracer(&self) -> Option<Tracer<'_>> {
        None
    }
}

/// An item carries the id that its index 0 would have.
impl Witness for Instruments<'_> {
    type Wire<Item: Pod> = Tagged<Item>;

    #[inline(always)]
    fn admit<Item: Pod>(&self, item: Item, span: Span) -> (Tagged<Item>, bool) {
        let first_word = word_from_bytes(&bytemuck::bytes_of(&item)[..size_of::<Item>().min(4)]);
        let first = self.ledger.issue(
            (first_word ^ span.start).wrapping_mul(0x9e37_79b1) >> 24,
            span.len(),
        );
        let has_room = self.ledger.has_room_for(first + u64::from(span.len()) - 1);
        (
            Tagged::new(first.wrapping_sub(span.start.into()), item),
            has_room,
        )
    }

    #[inline(always)]
    fn item<Item: Pod>(wire: Tagged<Item>) -> Item {
        wire.item()
    }

    #[inline(always)]
    fn retire<Item: Pod>(&self, wire: Tagged<Item>, span: Span) {
        self.ledger.consume_all(
            wire.id().wrapping_add(span.start.into()),
            span.len(),
            wire.is_whole(),
        );
    }

    #[inline(always)]
    fn tracer(&self) -> Option<Tracer<'_>> {
        Some(self.tracer)
    }
}
