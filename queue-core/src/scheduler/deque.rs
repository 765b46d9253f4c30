//! A warp's newest items, in warp-local memory.
//!
//! All methods but `len`, `most` and the accessors of single entries are collectives. Those
//! that touch memory leave it behind a barrier.

use super::Geometry;
use crate::Task;
use crate::platform::{Warp, local_stride};
use bytemuck::{Pod, Zeroable};
use core::marker::PhantomData;

/// The indices of a range that are still to run. An empty span marks a plain item.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    /// The first index.
    pub start: u32,
    /// The one past the last.
    pub end: u32,
}

impl Span {
    pub(super) const PLAIN: Self = Self { start: 0, end: 0 };

    #[inline(always)]
    pub(crate) fn len(self) -> u32 {
        self.end.wrapping_sub(self.start)
    }
}

/// An item, or a range and its parent. Only tasks with ranges store the span.
#[derive(Clone, Copy)]
pub struct Entry<Item> {
    pub item: Item,
    pub span: Span,
}

/// What one lane is to run.
pub struct Work<Item> {
    pub item: Item,
    /// Set if `item` is the parent of a range.
    pub index: Option<u32>,
}

/// A survey of the newest entries, in which lane `i` looks at the `i`th newest.
pub struct Plan {
    /// The items in the deque. Once it is several steps' worth it may be too low.
    pub backlog: u32,
    /// At most `backlog`, and equal to it on the last lane. It is known a shuffle sooner.
    pub seen: u32,
    span: Span,
    /// The items in this lane's entry, or 0 if it has none.
    weight: u32,
    /// The items in this and all newer entries.
    through: u32,
}

/// A ring of entries. Positions wrap, and `bottom..top` are in use, oldest first.
pub struct Deque<T, W> {
    warp: W,
    bottom: u32,
    top: u32,
    task: PhantomData<T>,
}

impl<T: Task, W: Warp> Deque<T, W> {
    #[inline(always)]
    pub fn new(warp: W) -> Self {
        let deque = Self {
            warp,
            bottom: 0,
            top: 0,
            task: PhantomData,
        };
        if T::RANGES {
            deque.write_mark(warp.lane(), 0);
        }
        deque
    }

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        Geometry::of::<T>(self.warp.shape())
    }

    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.top.wrapping_sub(self.bottom)
    }

    /// The most entries that leave room for a step's spawns.
    #[inline(always)]
    pub fn most(&self) -> u32 {
        self.geometry().deque - T::MAX_SPAWNS * self.warp.lanes()
    }

    #[inline(always)]
    pub fn plan(&self) -> Plan {
        let (warp, len) = (self.warp, self.len());
        if !T::RANGES {
            return Plan {
                backlog: len,
                seen: len,
                span: Span::PLAIN,
                weight: 0,
                through: 0,
            };
        }
        let (span, weight) = match warp.lane() < len {
            true => {
                let span = self.span(self.newest(warp.lane()));
                // The cap keeps the sum from wrapping.
                (span, span.len().clamp(1, 1 << 20))
            }
            false => (Span::PLAIN, 0),
        };
        let through = warp.running_sum(weight);
        let seen = through + len.saturating_sub(warp.lanes());
        Plan {
            backlog: warp.shuffle(seen, warp.lanes() - 1),
            seen,
            span,
            weight,
            through,
        }
    }

    /// Takes the newest items from a deque that is not empty. Returns how many, and the work of the
    /// lanes below that number.
    #[inline(always)]
    pub fn pop(&mut self, plan: Plan) -> (u32, Work<T::Item>) {
        let (warp, lane, lanes) = (self.warp, self.warp.lane(), self.warp.lanes());
        let count = plan.backlog.min(lanes);
        if !T::RANGES {
            self.top = self.top.wrapping_sub(count);
            let item = self.item(self.top.wrapping_add(lane));
            warp.sync();
            return (count, Work { item, index: None });
        }
        // Each entry takes a run of lanes, and marks the first. A lane counts the marks up to it.
        let first_lane = plan.through - plan.weight;
        let is_taken = plan.weight > 0 && first_lane < lanes;
        let owner = if lanes == 1 {
            0
        } else {
            if is_taken {
                self.write_mark(first_lane, 1);
            }
            warp.sync();
            let marks = warp.ballot(self.take_mark());
            (marks << (31 - lane)).count_ones() - 1
        };
        let item = self.item(self.newest(owner));
        let index = warp
            .shuffle(plan.span.start.wrapping_sub(first_lane), owner)
            .wrapping_add(lane);
        let is_range = warp.ballot(plan.span.len() > 0) >> owner & 1 != 0;
        if is_taken && plan.through > lanes {
            let start = plan.span.start + (lanes - first_lane);
            self.write_span(self.newest(lane), Span { start, ..plan.span });
        }
        let finished = warp.ballot(is_taken && plan.through <= lanes).count_ones();
        self.top = self.top.wrapping_sub(finished);
        warp.sync();
        (
            count,
            Work {
                item,
                index: is_range.then_some(index),
            },
        )
    }

    /// Appends the `entry` of each lane that `has_one`. The caller ends its
    /// appends with a barrier.
    #[inline(always)]
    pub fn append(&mut self, has_one: bool, entry: Entry<T::Item>) {
        let mask = self.warp.ballot(has_one);
        if has_one {
            self.write(self.top.wrapping_add(self.warp.rank_in(mask)), entry);
        }
        self.top = self.top.wrapping_add(mask.count_ones());
    }

    /// Chooses how many of the oldest entries to give away, from a deque with more items than
    /// lanes: half of them, or half of the oldest if that is a long range.
    #[inline(always)]
    pub fn set_aside(&mut self) -> u32 {
        let warp = self.warp;
        if T::RANGES {
            // Ends the plan's reads. The spill that follows has the leader move the new entry.
            warp.sync();
            if warp.any(warp.is_leader() && self.split_oldest()) {
                self.bottom = self.bottom.wrapping_sub(1);
                return 1;
            }
        }
        (self.len() / 2).min(warp.lanes())
    }

    /// If the oldest entry is a range longer than a step, puts its second half below the bottom.
    #[inline(always)]
    fn split_oldest(&self) -> bool {
        let Span { start, end } = self.span(self.bottom);
        let is_long = end - start > self.warp.lanes();
        if is_long {
            let middle = start + (end - start) / 2;
            let (item, span) = (self.item(self.bottom), Span { start: middle, end });
            self.write(self.bottom.wrapping_sub(1), Entry { item, span });
            self.write_span(self.bottom, Span { start, end: middle });
        }
        is_long
    }

    /// Removes the `count` oldest entries, and passes each, numbered, to `put` on some lane.
    #[inline(always)]
    pub fn remove_oldest(&mut self, count: u32, put: impl Fn(u32, Entry<T::Item>)) {
        self.for_each_below(count, |index| {
            let position = self.bottom.wrapping_add(index);
            put(
                index,
                Entry {
                    item: self.item(position),
                    span: self.span(position),
                },
            );
        });
        self.bottom = self.bottom.wrapping_add(count);
    }

    /// Puts `count` entries below the bottom, each from `get` on some lane.
    #[inline(always)]
    pub fn insert_oldest(&mut self, count: u32, get: impl Fn(u32) -> Entry<T::Item>) {
        self.bottom = self.bottom.wrapping_sub(count);
        self.for_each_below(count, |index| {
            self.write(self.bottom.wrapping_add(index), get(index))
        });
    }

    /// Deals the numbers below `count`, which is at most a page, out to the lanes.
    #[inline(always)]
    fn for_each_below(&self, count: u32, act: impl Fn(u32)) {
        let shape = self.warp.shape();
        for row in 0..shape.page / shape.lanes {
            let index = row * shape.lanes + self.warp.lane();
            if index >= count {
                break;
            }
            act(index);
        }
        self.warp.sync();
    }

    #[inline(always)]
    fn newest(&self, age: u32) -> u32 {
        self.top.wrapping_sub(age + 1)
    }

    #[inline(always)]
    fn item_offset(&self, position: u32) -> u32 {
        (position & (self.geometry().deque - 1)) * local_stride::<T::Item>()
    }

    #[inline(always)]
    fn span_offset(&self, position: u32) -> u32 {
        self.geometry().local_spans
            + (position & (self.geometry().deque - 1)) * local_stride::<Span>()
    }

    #[inline(always)]
    fn item(&self, position: u32) -> T::Item {
        // SAFETY: the offset is in the items' array; a barrier precedes every read.
        unsafe { self.warp.read_local(self.item_offset(position)) }
    }

    #[inline(always)]
    fn span(&self, position: u32) -> Span {
        match T::RANGES {
            // SAFETY: as in `item`, for the spans' array.
            true => unsafe { self.warp.read_local(self.span_offset(position)) },
            false => Span::PLAIN,
        }
    }

    #[inline(always)]
    fn write(&self, position: u32, entry: Entry<T::Item>) {
        // SAFETY: the offset is in the items' array; between barriers a position is one lane's.
        unsafe {
            self.warp
                .write_local(self.item_offset(position), entry.item)
        };
        self.write_span(position, entry.span);
    }

    #[inline(always)]
    fn write_span(&self, position: u32, span: Span) {
        if T::RANGES {
            // SAFETY: as in `write`, for the spans' array.
            unsafe { self.warp.write_local(self.span_offset(position), span) };
        }
    }

    #[inline(always)]
    fn write_mark(&self, lane: u32, mark: u32) {
        // SAFETY: there is a mark for each lane; between barriers it is one lane's.
        unsafe {
            self.warp
                .write_local(self.geometry().local_marks + 4 * lane, mark)
        };
    }

    /// Reads and clears this lane's mark.
    #[inline(always)]
    fn take_mark(&self) -> bool {
        let lane = self.warp.lane();
        // SAFETY: as in `write_mark`, and `new` wrote it first.
        let mark: u32 = unsafe { self.warp.read_local(self.geometry().local_marks + 4 * lane) };
        self.write_mark(lane, 0);
        mark != 0
    }
}
