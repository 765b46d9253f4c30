//! The record of which items were consumed.

use super::Tagged;
use crate::{Atomics, Param, View};
use bytemuck::{Pod, Zeroable};

/// A run of consecutive ids and its part of the bitmap. Ids are issued from many series, since one
/// counter could not keep up. An id is its series' number in the top 16 bits and its place below.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Series {
    /// Where its bits start in the bitmap.
    pub first_word: u64,
    /// How many ids it has bits for: a multiple of 32.
    pub capacity: u64,
}

impl Series {
    /// The number of series.
    pub const COUNT: usize = 256;
    /// The distance between the series' counters, which keeps them on separate cache lines.
    pub const COUNTER_STRIDE: usize = 32;
    const PLACE_BITS: u32 = 48;

    /// The id at `place` of the series `number`.
    #[inline(always)]
    pub const fn id(number: usize, place: u64) -> u64 {
        (number as u64) << Self::PLACE_BITS | place
    }
}

/// How many items had one kind of fault, and the ids of the first few.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Findings {
    /// The number of faults.
    pub count: u64,
    /// The first `count` are ids.
    pub ids: [u64; Findings::NAMED],
}

impl Findings {
    /// The most ids that are kept.
    pub const NAMED: usize = 15;
}

/// What the ledger made of a consumed item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is whole, and this was its first consumption.
    Good,
    /// It was consumed before, or is damaged. That has been recorded.
    Faulty,
}

/// What a kernel is given of an audit. In a run that is only traced it has no series, and is off.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Ledger<'a> {
    series: View<'a, Series>,
    /// For each series, the ids issued.
    counters: Atomics<'a, u64>,
    /// A bit for each id, set once it is consumed.
    bitmap: Atomics<'a, u32>,
    /// The [`Findings`] of duplicates, then of damaged items.
    findings: Atomics<'a, u64>,
}

impl<'a> Ledger<'a> {
    /// Makes a ledger of its parts.
    #[doc(hidden)]
    pub fn new(
        series: View<'a, Series>,
        counters: Atomics<'a, u64>,
        bitmap: Atomics<'a, u32>,
        findings: Atomics<'a, u64>,
    ) -> Self {
        Self {
            series,
            counters,
            bitmap,
            findings,
        }
    }

    /// Tags `item` with the next id, counting from 0.
    #[inline(always)]
    pub fn tag<T: Pod>(&self, item: T) -> Tagged<T> {
        Tagged::new(self.next_id(), item)
    }

    /// Issues the next id, counting from 0.
    #[inline(always)]
    pub fn next_id(&self) -> u64 {
        cfg_select! {
            target_os = "cuda" => crate::platform::native::count_up(self.counters.atom(0)),
            _ => self.issue(0, 1),
        }
    }

    /// Records that the item `id` was consumed, and whether it was `whole`. An id that was never
    /// issued counts as damage.
    #[inline(always)]
    pub fn consume(&self, id: u64, whole: bool) -> Verdict {
        self.mark(id, 1, whole, self.locate(id))
    }

    /// One that records nothing.
    pub(super) fn off() -> Self {
        Self::new(
            View::empty(),
            Atomics::empty(),
            Atomics::empty(),
            Atomics::empty(),
        )
    }

    /// As [`Ledger::consume`] for `count` ids from `first` on, a word of the bitmap at a time. Says whether all
    /// were good.
    #[inline(always)]
    pub(super) fn consume_all(&self, mut first: u64, mut count: u32, whole: bool) -> bool {
        let mut all_good = true;
        while count > 0 && self.is_on() {
            let in_word = count.min(32 - first as u32 % 32);
            all_good &= self.mark(first, in_word, whole, self.locate(first)) == Verdict::Good;
            (first, count) = (first.wrapping_add(in_word.into()), count - in_word);
        }
        all_good
    }

    /// Issues `count` consecutive ids from the series `number`, and returns the first.
    #[inline(always)]
    pub(super) fn issue(&self, number: usize, count: u32) -> u64 {
        match self.counters.at(number * Series::COUNTER_STRIDE) {
            Some(counter) => Series::id(number, counter.fetch_add(0, count.into())),
            None => 0,
        }
    }

    /// Whether `id` has a bit yet.
    #[inline(always)]
    pub(super) fn has_room_for(&self, id: u64) -> bool {
        !self.is_on() || self.locate(id).is_some()
    }

    #[inline(always)]
    fn is_on(&self) -> bool {
        !self.series.is_empty()
    }

    /// The word of the bitmap that has the bit of `id`.
    #[inline(always)]
    fn locate(&self, id: u64) -> Option<usize> {
        let series = self.series.get((id >> Series::PLACE_BITS) as usize)?;
        let place = id % (1 << Series::PLACE_BITS);
        (place < series.capacity).then(|| (series.first_word + place / 32) as usize)
    }

    /// Marks `count` ids from `first` on, whose bits are all in `word`.
    #[inline(always)]
    fn mark(&self, first: u64, count: u32, whole: bool, word: Option<usize>) -> Verdict {
        let bits = u32::MAX >> (32 - count) << (first % 32);
        let repeated = word.map_or(0, |word| self.bitmap.fetch_or(word, bits) & bits);
        let damaged = !whole || word.is_none();
        if repeated == 0 && !damaged {
            return Verdict::Good;
        }
        let (findings, mut faulty) = if damaged {
            (size_of::<Findings>() / 8, bits)
        } else {
            (0, repeated)
        };
        while faulty != 0 {
            let earlier = self.findings.fetch_add(findings, 1) as usize;
            if earlier < Findings::NAMED {
                self.findings.store(
                    findings + 1 + earlier,
                    first / 32 * 32 + u64::from(faulty.trailing_zeros()),
                );
            }
            faulty &= faulty - 1;
        }
        Verdict::Faulty
    }
}
