//! Appending to a frontier. A warp buffers entries in shared memory, so that few atomics are needed.
//!
//! All methods are collectives of the warp.

use super::frontier::{AtomicTotals, Frontier, Totals};
use super::histogram::{self, Histogram};
use super::shared_memory::{CLAIM, EntryArray, RECORD_BYTES, RECORDS};
use crate::Warp;
use crate::protocol::rounds::MAX_WARPS;
use crate::scheduler::executor::{Entry, EntryKind};

pub struct Writer<'a, E: EntryKind, W> {
    warp: W,
    frontier: Frontier<E>,
    counters: &'a AtomicTotals,
    buffer: EntryArray,
    buffered: u32,
    /// Where the entries' priorities are counted, if anywhere, and from what base.
    histogram: Option<(&'a Histogram, f32)>,
    /// Past this many entries the frontier is nearly full.
    limit: u32,
    /// Whether an append has passed the limit. The pass must then defer the rest of its input.
    pub is_full: bool,
    /// This lane's share. Its `entries` are only those that a pull step counts.
    pub totals: Totals,
}

impl<'a, E: EntryKind, W: Warp> Writer<'a, E, W> {
    #[inline(always)]
    pub fn new(
        warp: W,
        frontier: Frontier<E>,
        counters: &'a AtomicTotals,
        buffer: EntryArray,
        histogram: Option<(&'a Histogram, f32)>,
        limit: u32,
    ) -> Self {
        Self {
            warp,
            frontier,
            counters,
            buffer,
            buffered: 0,
            histogram,
            limit,
            is_full: false,
            totals: Totals::default(),
        }
    }

    /// Appends the entry of each lane that has one.
    #[inline(always)]
    pub fn push(&mut self, entry: Entry<E::Stored>, priority: f32) {
        let warp = self.warp;
        let mask = warp.ballot(entry.is_some());
        if entry.is_some() {
            // SAFETY: the buffer has room for an entry from each lane, and each has its own index.
            unsafe {
                self.buffer
                    .write::<E>(warp, self.buffered + warp.rank_in(mask), entry)
            };
            if let Some((_, base)) = self.histogram {
                histogram::count(warp, priority, base, entry.span.len());
            }
            self.totals.indices += u64::from(entry.span.len());
            self.totals.inverted_min = self.totals.inverted_min.max(!priority.to_bits());
            self.totals.max = self.totals.max.max(priority.to_bits());
        }
        self.buffered += mask.count_ones();
        if warp.any(self.buffered > self.buffer.len - warp.lanes()) {
            let claim = self.claim();
            let cursor = warp.by_leader(|| warp.fetch_add(&self.counters.cursor, claim));
            self.is_full |= cursor as u32 + self.buffered > self.limit;
            self.flush(cursor);
            // Brings the reads of the buffer before its next writes.
            warp.sync();
        }
    }

    /// Collective of the whole block. Appends what is left, with one claim for all its warps.
    #[inline(always)]
    pub fn finish(&mut self) {
        let warp = self.warp;
        let record = |index: u32| RECORDS + index * RECORD_BYTES;
        let (claim, totals) =
            match warp.any(self.totals.indices | self.totals.ran != 0 || self.totals.must_stop()) {
                true => (self.claim(), warp.reduce(self.totals, Totals::merge)),
                false => Default::default(),
            };
        if warp.is_leader() {
            // SAFETY: this warp's record; the last use of it is behind a barrier.
            unsafe {
                warp.write_shared(record(warp.block().warp), totals);
                warp.write_shared(record(warp.block().warp) + CLAIM, claim);
            }
        }
        // Brings the records and the counts before their reads.
        warp.sync_block();
        if let Some((histogram, _)) = self.histogram {
            histogram.gather(warp);
        }
        if warp.thread() == 0 {
            // SAFETY: between the two barriers only this lane uses the records.
            unsafe { self.claim_for_block(record) };
        }
        // Brings thread 0's cursors before the warps' reads.
        warp.sync_block();
        // SAFETY: this warp's record, which only its leader writes next.
        self.flush(
            warp.by_leader(|| unsafe { warp.read_shared(record(warp.block().warp) + CLAIM) }),
        );
    }

    /// Replaces each warp's claim by its cursor.
    ///
    /// # Safety
    /// No other lane is using the records.
    #[inline(always)]
    unsafe fn claim_for_block(&self, record: impl Fn(u32) -> u32) {
        let warp = self.warp;
        // SAFETY: the caller's promise.
        let read = |index: u32| unsafe {
            (
                warp.read_shared::<Totals>(record(index)),
                warp.read_shared::<u64>(record(index) + CLAIM),
            )
        };
        let add = |all: (Totals, u64), one: (Totals, u64)| {
            (all.0.merge(one.0), all.1.wrapping_add(one.1))
        };
        let warps = warp.block().warps.min(MAX_WARPS);
        let (totals, claim) = (0..warps).map(read).fold(Default::default(), add);
        self.counters.add(warp, totals);
        // A pull step only counts entries, so it need not wait for a position.
        if totals.entries > 0 {
            warp.fetch_add(&self.counters.cursor, totals.entries.into());
        }
        if claim == 0 {
            return;
        }
        let mut cursor = warp.fetch_add(&self.counters.cursor, claim);
        for index in 0..warps {
            let next = cursor.wrapping_add(read(index).1);
            // SAFETY: the caller's promise.
            unsafe { warp.write_shared(record(index) + CLAIM, cursor) };
            cursor = next;
        }
    }

    /// What the buffered entries add to the cursor.
    #[inline(always)]
    fn claim(&self) -> u64 {
        // Brings the lanes' writes to the buffer before each other's reads.
        self.warp.sync();
        let mut indices = 0_u32;
        self.for_each_buffered(|_, entry| indices = indices.wrapping_add(entry.span.len()));
        u64::from(self.warp.reduce(indices, u32::wrapping_add)) << 32 | u64::from(self.buffered)
    }

    /// Moves the buffered entries to the part of the frontier that starts at `cursor`.
    #[inline(always)]
    fn flush(&mut self, cursor: u64) {
        let (warp, mut before) = (self.warp, (cursor >> 32) as u32);
        self.for_each_buffered(
            #[inline(always)]
            |index, entry| {
                let (position, len) = ((cursor as u32).wrapping_add(index), entry.span.len());
                let through = if E::HAS_RANGES {
                    before.wrapping_add(warp.inclusive_sum(len))
                } else {
                    len
                };
                let (offset, has_wrapped) = through.overflowing_sub(len);
                if entry.is_some() {
                    self.frontier.write(warp, position, entry, offset);
                }
                if has_wrapped {
                    self.counters.note_wrap(warp, position, offset);
                }
                before = warp.shuffle(through, warp.lanes() - 1);
            },
        );
        self.buffered = 0;
    }

    #[inline(always)]
    fn for_each_buffered(&self, mut act: impl FnMut(u32, Entry<E::Stored>)) {
        let warp = self.warp;
        let mut index = warp.lane();
        while warp.any(index < self.buffered) {
            // SAFETY: a buffered entry, behind the barrier in `claim`.
            act(
                index,
                Entry::when(index < self.buffered, || unsafe {
                    self.buffer.read::<E>(warp, index)
                }),
            );
            index += warp.lanes();
        }
    }
}
