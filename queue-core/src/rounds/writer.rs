//! Appending to a pile. A warp gathers entries on a stage in shared memory, so that few atomics are needed.
//!
//! All methods are collectives of the warp.

use super::histogram::{self, Histogram};
use super::memory::{Shelf, WARPS_PER_BLOCK, shared};
use super::pile::{Entry, Meter, Pile, Totals};
use crate::Warp;
use bytemuck::Pod;

pub struct Writer<'a, Wire, W> {
    warp: W,
    pile: Pile<Wire>,
    meter: &'a Meter,
    stage: Shelf,
    staged: u32,
    /// Where the entries are counted, and from what base; but not those of a selection.
    histogram: Option<(&'a Histogram, f32)>,
    /// Past this many entries the pile is nearly full.
    limit: u32,
    /// Whether an append has passed the limit. The pass must then hand its input on without running it.
    pub is_full: bool,
    /// This lane's share. Its `entries` are only those that a sweep counts.
    pub totals: Totals,
}

impl<'a, Wire: Pod, W: Warp> Writer<'a, Wire, W> {
    #[inline(always)]
    pub fn new(warp: W, pile: Pile<Wire>, meter: &'a Meter, stage: Shelf, limit: u32) -> Self {
        Self {
            warp,
            pile,
            meter,
            stage,
            staged: 0,
            histogram: None,
            limit,
            is_full: false,
            totals: Totals::default(),
        }
    }

    /// This writer, counting its entries in `histogram`.
    #[inline(always)]
    pub fn counting(self, histogram: &'a Histogram, base: f32) -> Self {
        Self {
            histogram: Some((histogram, base)),
            ..self
        }
    }

    /// Appends the entry of each lane that has one.
    #[inline(always)]
    pub fn push(&mut self, entry: Entry<Wire>, priority: f32) {
        let warp = self.warp;
        let mask = warp.ballot(entry.is_some());
        if entry.is_some() {
            let (wire, span) = self.stage.offsets::<Wire>(self.staged + warp.rank_in(mask));
            // SAFETY: the stage has room for a row, and each lane has its own place in it.
            unsafe {
                warp.write_shared(wire, entry.wire);
                warp.write_shared(span, entry.span);
            }
            if let Some((_, base)) = self.histogram {
                histogram::count(warp, priority, base, entry.span.len());
            }
            self.totals.indices += u64::from(entry.span.len());
            self.totals.not_least = self.totals.not_least.max(!priority.to_bits());
            self.totals.most = self.totals.most.max(priority.to_bits());
        }
        self.staged += mask.count_ones();
        if warp.any(self.staged > self.stage.len - warp.lanes()) {
            let claim = self.claim();
            let cursor = warp.by_leader(|| warp.fetch_add(&self.meter.cursor, claim));
            self.is_full |= cursor as u32 + self.staged > self.limit;
            self.unload(cursor);
            // Ends the reads of the stage before it is written again.
            warp.sync();
        }
    }

    /// Collective of the whole block. Appends what is left, with one claim for all its warps.
    #[inline(always)]
    pub fn finish(mut self) {
        let warp = self.warp;
        let record = |index: u32| shared::WARPS + index * shared::RECORD;
        let (claim, totals) = match warp.any(self.totals.indices | self.totals.ran != 0) {
            true => (self.claim(), warp.reduce(self.totals, Totals::merge)),
            false => Default::default(),
        };
        if warp.is_leader() {
            // SAFETY: this warp's record; the last use of it is behind a barrier.
            unsafe {
                warp.write_shared(record(warp.block().warp), totals);
                warp.write_shared(record(warp.block().warp) + shared::CLAIM, claim);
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
        // Brings the first lane's answers before the warps' reads.
        warp.sync_block();
        // SAFETY: this warp's record, which only its leader writes next.
        self.unload(
            warp.by_leader(|| unsafe {
                warp.read_shared(record(warp.block().warp) + shared::CLAIM)
            }),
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
                warp.read_shared::<u64>(record(index) + shared::CLAIM),
            )
        };
        let add = |all: (Totals, u64), one: (Totals, u64)| {
            (all.0.merge(one.0), all.1.wrapping_add(one.1))
        };
        let warps = warp.block().warps.min(WARPS_PER_BLOCK);
        let (totals, claim) = (0..warps).map(read).fold(Default::default(), add);
        let claim = claim.wrapping_add(totals.entries.into());
        self.meter.add(warp, totals);
        let mut cursor = if claim == 0 {
            return;
        } else {
            warp.fetch_add(&self.meter.cursor, claim)
        };
        for index in 0..warps {
            let next = cursor.wrapping_add(read(index).1);
            // SAFETY: the caller's promise.
            unsafe { warp.write_shared(record(index) + shared::CLAIM, cursor) };
            cursor = next;
        }
    }

    /// What the staged entries add to the cursor.
    #[inline(always)]
    fn claim(&self) -> u64 {
        // Brings the lanes' writes to the stage before each other's reads.
        self.warp.sync();
        let mut indices = 0_u32;
        self.for_each_row(|_, entry| indices = indices.wrapping_add(entry.span.len()));
        u64::from(self.warp.reduce(indices, u32::wrapping_add)) << 32 | u64::from(self.staged)
    }

    #[inline(always)]
    fn unload(&mut self, cursor: u64) {
        let (warp, mut before) = (self.warp, (cursor >> 32) as u32);
        self.for_each_row(|index, entry| {
            let len = entry.span.len();
            let through = before.wrapping_add(warp.running_sum(len));
            if entry.is_some() {
                self.pile.write(
                    warp,
                    (cursor as u32).wrapping_add(index),
                    entry,
                    through.wrapping_sub(len),
                );
            }
            before = warp.shuffle(through, warp.lanes() - 1);
        });
        self.staged = 0;
    }

    #[inline(always)]
    fn for_each_row(&self, mut act: impl FnMut(u32, Entry<Wire>)) {
        let warp = self.warp;
        let mut index = warp.lane();
        while warp.any(index < self.staged) {
            let (wire, span) = self.stage.offsets::<Wire>(index);
            // SAFETY: a staged entry, behind the barrier in `claim`.
            let read = || unsafe {
                Entry {
                    wire: warp.read_shared(wire),
                    span: warp.read_shared(span),
                }
            };
            act(index, Entry::when(index < self.staged, read));
            index += warp.lanes();
        }
    }
}
