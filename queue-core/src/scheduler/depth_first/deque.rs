//! A warp's newest items, in its shared memory.
//!
//! All methods but `len`, `max_len` and the accessors of single entries are collectives. Those that touch memory
//! end with a warp barrier.

use crate::platform::{Warp, shared_stride};
use crate::protocol::Span;
use crate::protocol::depth_first::Geometry;
use crate::scheduler::executor::{Entry, EntryKind, Spawns};
use core::marker::PhantomData;

/// What one lane is to run: an index of an entry.
pub struct Work<Stored> {
    pub item: Stored,
    pub index: u32,
}

/// A prefix sum over the newest entries, in which lane `i` has the `i`th newest.
pub struct Scan {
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
pub struct Deque<E, W> {
    warp: W,
    bottom: u32,
    top: u32,
    kind: PhantomData<E>,
}

impl<E: EntryKind, W: Warp> Deque<E, W> {
    #[inline(always)]
    pub fn new(warp: W) -> Self {
        let deque = Self {
            warp,
            bottom: 0,
            top: 0,
            kind: PhantomData,
        };
        if E::HAS_RANGES {
            deque.write_mark(warp.lane(), 0);
        }
        deque
    }

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        Geometry::new(E::LAYOUT, self.warp.shape())
    }

    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.top.wrapping_sub(self.bottom)
    }

    /// The most entries that leave room for a step's spawns.
    #[inline(always)]
    pub fn max_len(&self) -> u32 {
        self.geometry().max_len
    }

    #[inline(always)]
    pub fn scan(&self) -> Scan {
        let (warp, len) = (self.warp, self.len());
        if !E::HAS_RANGES {
            return Scan {
                backlog: len,
                seen: len,
                span: Span::SINGLE,
                weight: 0,
                through: 0,
            };
        }
        let (span, weight) = match warp.lane() < len {
            true => {
                let span = self.span(self.newest(warp.lane()));
                // The cap keeps the sum from wrapping.
                (span, span.len().min(1 << 20))
            }
            false => (Span::SINGLE, 0),
        };
        let through = warp.inclusive_sum(weight);
        let seen = through + len.saturating_sub(warp.lanes());
        Scan {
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
    pub fn pop(&mut self, scan: Scan) -> (u32, Work<E::Stored>) {
        let (warp, lane, lanes) = (self.warp, self.warp.lane(), self.warp.lanes());
        let count = scan.backlog.min(lanes);
        if !E::HAS_RANGES {
            self.top = self.top.wrapping_sub(count);
            let item = self.item(self.top.wrapping_add(lane));
            warp.sync();
            return (
                count,
                Work {
                    item,
                    index: Span::ITSELF,
                },
            );
        }
        // Each entry takes a run of lanes, and marks the first. A lane counts the marks up to it.
        let first_lane = scan.through - scan.weight;
        let is_taken = scan.weight > 0 && first_lane < lanes;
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
            .shuffle(scan.span.start.wrapping_sub(first_lane), owner)
            .wrapping_add(lane);
        if is_taken && scan.through > lanes {
            let start = scan.span.start + (lanes - first_lane);
            self.write_span(self.newest(lane), Span { start, ..scan.span });
        }
        let finished = warp.ballot(is_taken && scan.through <= lanes).count_ones();
        self.top = self.top.wrapping_sub(finished);
        warp.sync();
        (count, Work { item, index })
    }

    /// Appends every lane's spawns, the latest on top.
    #[inline(always)]
    pub fn push(&mut self, spawns: &Spawns<E::Stored>) {
        for index in (0..E::LAYOUT.max_spawns).rev() {
            let mask = self.warp.ballot(index < spawns.len);
            if index < spawns.len {
                let position = self.top.wrapping_add(self.warp.rank_in(mask));
                self.write(position, spawns.entries[index as usize]);
            }
            self.top = self.top.wrapping_add(mask.count_ones());
        }
        self.warp.sync();
    }

    /// Chooses how many of the oldest entries to give away, from a deque with more items than
    /// lanes: half of them, or half of the oldest if that is a long range.
    #[inline(always)]
    pub fn choose_to_share(&mut self) -> u32 {
        let warp = self.warp;
        if E::HAS_RANGES {
            // Brings the scan's reads before the split. The leader also moves the new entry in the spill.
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
        let is_long = end.wrapping_sub(start) > self.warp.lanes();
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
    pub fn remove_oldest(&mut self, count: u32, put: impl Fn(u32, Entry<E::Stored>)) {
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

    /// Puts `count` entries, at most a page, below the bottom, each from `get` on some lane.
    #[inline(always)]
    pub fn insert_oldest(&mut self, count: u32, get: impl Fn(u32) -> Entry<E::Stored>) {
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
        (position & (self.geometry().deque - 1)) * shared_stride::<E::Stored>()
    }

    #[inline(always)]
    fn span_offset(&self, position: u32) -> u32 {
        self.geometry().shared_spans
            + (position & (self.geometry().deque - 1)) * shared_stride::<Span>()
    }

    #[inline(always)]
    fn item(&self, position: u32) -> E::Stored {
        // SAFETY: the offset is in the items' array; a barrier precedes every read.
        unsafe { self.warp.read_warp_shared(self.item_offset(position)) }
    }

    #[inline(always)]
    fn span(&self, position: u32) -> Span {
        match E::HAS_RANGES {
            // SAFETY: as in `item`, for the spans' array.
            true => unsafe { self.warp.read_warp_shared(self.span_offset(position)) },
            false => Span::SINGLE,
        }
    }

    #[inline(always)]
    fn write(&self, position: u32, entry: Entry<E::Stored>) {
        // SAFETY: the offset is in the items' array; between barriers a position is one lane's.
        unsafe {
            self.warp
                .write_warp_shared(self.item_offset(position), entry.item)
        };
        self.write_span(position, entry.span);
    }

    #[inline(always)]
    fn write_span(&self, position: u32, span: Span) {
        if E::HAS_RANGES {
            // SAFETY: as in `write`, for the spans' array.
            unsafe {
                self.warp
                    .write_warp_shared(self.span_offset(position), span)
            };
        }
    }

    #[inline(always)]
    fn write_mark(&self, lane: u32, mark: u32) {
        // SAFETY: there is a mark for each lane; between barriers it is one lane's.
        unsafe {
            self.warp
                .write_warp_shared(self.geometry().shared_marks + 4 * lane, mark)
        };
    }

    /// Reads and clears this lane's mark.
    #[inline(always)]
    fn take_mark(&self) -> bool {
        let lane = self.warp.lane();
        // SAFETY: as in `write_mark`, and `new` wrote it first.
        let mark: u32 = unsafe {
            self.warp
                .read_warp_shared(self.geometry().shared_marks + 4 * lane)
        };
        self.write_mark(lane, 0);
        mark != 0
    }
}
