//! A push or pop as the queues see it, so that each queue is written once for both sides and for
//! single and bulk forms.
//!
//! An operation's items are numbered from 0, and move in *rows* of up to one item a lane.

use crate::platform::Warp;
use bytemuck::Pod;
use core::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Push,
    Pop,
}

pub trait Operation<T: Pod> {
    const SIDE: Side;
    /// Whether the whole operation is one row.
    const SINGLE: bool;

    /// The number of this lane's item in `row`, if it has one there.
    fn item_in(&self, row: Range<u32>) -> Option<u32>;
    /// Is given a popped item, or returns one to push.
    fn handle(&mut self, item: u32, value: T) -> T;

    /// Pushes only: gives up the item, which is now certain to enter the queue.
    #[inline(always)]
    fn supply(&mut self, item: u32) -> T {
        self.handle(item, T::zeroed())
    }

    /// Pops only: takes the item.
    #[inline(always)]
    fn deliver(&mut self, item: u32, value: T) {
        self.handle(item, value);
    }

    /// Moves `item` into or out of `slot`.
    ///
    /// # Safety
    /// The slot is an element of a queue's item array, and this lane's alone.
    #[inline(always)]
    unsafe fn exchange(&mut self, warp: impl Warp, item: u32, slot: *mut T) {
        // SAFETY: the caller's promise.
        unsafe {
            match Self::SIDE {
                Side::Push => warp.write(slot, self.supply(item)),
                Side::Pop => self.deliver(item, warp.read(slot)),
            }
        }
    }

    /// Moves all `items`, each through the slot that `slot_of` gives it.
    ///
    /// # Safety
    /// The slots are elements of a queue's item array, and this warp's alone.
    #[inline(always)]
    unsafe fn exchange_all(
        &mut self,
        warp: impl Warp,
        mut items: Range<u32>,
        slot_of: impl Fn(u32) -> *mut T,
    ) {
        /// Loads are issued this many rows at a time, to hide the latency of memory.
        const ROWS: usize = 8;
        let group = ROWS as u32 * warp.lanes();
        while !Self::SINGLE && size_of::<T>() <= 16 && items.end - items.start >= group {
            let item_of = |row: usize| items.start + row as u32 * warp.lanes() + warp.lane();
            let mut values = [T::zeroed(); ROWS];
            for (row, value) in values.iter_mut().enumerate() {
                let slot = slot_of(item_of(row));
                match Self::SIDE {
                    // SAFETY: the warp's slots are divided among its lanes.
                    Side::Push => unsafe { warp.write(slot, self.supply(item_of(row))) },
                    // SAFETY: as above.
                    Side::Pop => *value = unsafe { warp.read(slot) },
                }
            }
            if Self::SIDE == Side::Pop {
                for (row, value) in values.iter().enumerate() {
                    self.deliver(item_of(row), *value);
                }
            }
            items.start += group;
        }
        for row in Self::rows(warp, items) {
            if let Some(item) = self.item_in(row) {
                // SAFETY: the warp's slots are divided among its lanes.
                unsafe { self.exchange(warp, item, slot_of(item)) };
            }
        }
    }

    /// Cuts `items` into rows.
    #[inline(always)]
    fn rows(warp: impl Warp, items: Range<u32>) -> Pieces {
        Self::pieces(items, warp.lanes())
    }

    /// Cuts `items` into pieces of up to `longest`, which is at least a row.
    #[inline(always)]
    fn pieces(items: Range<u32>, longest: u32) -> Pieces {
        Pieces {
            items,
            longest: if Self::SINGLE { u32::MAX } else { longest },
        }
    }
}

pub struct Pieces {
    items: Range<u32>,
    longest: u32,
}

impl Iterator for Pieces {
    type Item = Range<u32>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<u32>> {
        let Range { start, end } = self.items;
        (start < end).then(|| {
            self.items.start += (end - start).min(self.longest);
            start..self.items.start
        })
    }
}

/// Up to one item from or for each lane, numbered in lane order.
pub struct Single<F, const PUSH: bool> {
    /// This lane's number among those that take part, or `u32::MAX` if it does not.
    rank: u32,
    handle: F,
}

impl<F, const PUSH: bool> Single<F, PUSH> {
    /// Collective. Returns the operation and its number of items.
    #[inline(always)]
    pub fn new(warp: impl Warp, takes_part: bool, handle: F) -> (Self, u32) {
        let mask = warp.ballot(takes_part);
        let rank = if takes_part {
            warp.rank_in(mask)
        } else {
            u32::MAX
        };
        (Self { rank, handle }, mask.count_ones())
    }
}

impl<T: Pod, F: FnMut(u32, T) -> T, const PUSH: bool> Operation<T> for Single<F, PUSH> {
    const SIDE: Side = if PUSH { Side::Push } else { Side::Pop };
    const SINGLE: bool = true;

    #[inline(always)]
    fn item_in(&self, row: Range<u32>) -> Option<u32> {
        row.contains(&self.rank).then_some(self.rank)
    }

    #[inline(always)]
    fn handle(&mut self, item: u32, value: T) -> T {
        (self.handle)(item, value)
    }
}

/// Any number of items, dealt out to the lanes in turn.
pub struct Bulk<F, const PUSH: bool> {
    pub lane: u32,
    pub handle: F,
}

impl<T: Pod, F: FnMut(u32, T) -> T, const PUSH: bool> Operation<T> for Bulk<F, PUSH> {
    const SIDE: Side = if PUSH { Side::Push } else { Side::Pop };
    const SINGLE: bool = false;

    #[inline(always)]
    fn item_in(&self, row: Range<u32>) -> Option<u32> {
        (self.lane < row.end - row.start).then(|| row.start + self.lane)
    }

    #[inline(always)]
    fn handle(&mut self, item: u32, value: T) -> T {
        (self.handle)(item, value)
    }
}
