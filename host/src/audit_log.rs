//! The host's side of the audit.

use crate::{Buffer, Device, Error, Result};
use std::fmt;
use warpq_core::audit::{Findings, Ledger, Series};

/// The memory of an audit: a bit for each item.
///
/// A run keeps its own when [`Options::audit`](crate::Options::audit) is set. Make one to audit a
/// kernel: number its items from 0, and pass each consumed one to [`Ledger::consume`].
#[derive(Debug)]
pub struct AuditLog {
    bitmap: Bitmap,
    counters: Buffer<u64>,
    findings: Buffer<u64>,
    /// Whether a CUDA Graph has the bitmap's address.
    is_pinned: bool,
    /// That bitmap, while a larger one is in use.
    pinned: Option<Bitmap>,
}

/// The bits of all series, and where each series has its own.
#[derive(Debug)]
struct Bitmap {
    layout: Vec<Series>,
    series: Buffer<Series>,
    words: Buffer<u32>,
}

impl Bitmap {
    fn new(device: &Device, layout: Vec<Series>) -> Result<Self> {
        Ok(Self {
            words: device.zeros(words_in(&layout))?,
            series: device.buffer(&layout)?,
            layout,
        })
    }
}

/// What an audit found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditReport {
    /// The items that were given an id.
    pub pushed: u64,
    /// The consumptions of those ids, repeats included.
    pub consumed: u64,
    /// Items that were never consumed.
    pub lost: Faults,
    /// Consumptions after an item's first.
    pub duplicated: Faults,
    /// Items that arrived changed.
    pub corrupted: Faults,
}

/// The items with one kind of fault.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// How many there are.
    pub count: u64,
    /// The ids of up to 15 of them.
    pub ids: Vec<u64>,
}

impl AuditLog {
    /// An audit of the items with ids `0..items`.
    pub fn new(device: &Device, items: u64) -> Result<Self> {
        Self::with_room(device, items, 0)
    }

    /// An audit of up to `capacity` items that kernels number with [`Ledger::tag`].
    pub fn with_capacity(device: &Device, capacity: u64) -> Result<Self> {
        let mut log = Self::new(device, capacity)?;
        log.expect(0)?;
        Ok(log)
    }

    /// Makes it an audit of the ids `0..items`, and keeps what has been marked.
    pub fn expect(&mut self, items: u64) -> Result<()> {
        self.set_expected(items)?;
        self.make_room(|| Ok(usize::MAX)).map(drop)
    }

    /// As [`AuditLog::expect`], but leaves any growth to [`AuditLog::make_room`].
    pub(crate) fn set_expected(&mut self, items: u64) -> Result<()> {
        self.counters.write(0, &[items])
    }

    /// As [`AuditLog::new`], with bits for `room` more ids in each series.
    pub(crate) fn with_room(device: &Device, items: u64, room: u64) -> Result<Self> {
        let layout = lay_out((0..Series::COUNT).map(|number| {
            if number == 0 {
                items.saturating_add(room)
            } else {
                room
            }
        }));
        let mut counters = device.zeros(Series::COUNT * Series::COUNTER_STRIDE)?;
        counters.write(0, &[items])?;
        Ok(Self {
            bitmap: Bitmap::new(device, layout)?,
            findings: device.zeros(2 * size_of::<Findings>() / size_of::<u64>())?,
            counters,
            is_pinned: false,
            pinned: None,
        })
    }

    /// Lends it to a kernel.
    pub fn ledger(&mut self) -> Ledger<'_> {
        Ledger::new(
            self.bitmap.series.view(),
            self.counters.atomics(),
            self.bitmap.words.atomics(),
            self.findings.atomics(),
        )
    }

    /// What has been found so far. An item that is still queued counts as lost.
    pub fn report(&self) -> Result<AuditReport> {
        let findings = self.findings.to_vec()?;
        let findings: &[Findings] = bytemuck::cast_slice(&findings);
        let mut report = AuditReport {
            duplicated: findings[0].into(),
            corrupted: findings[1].into(),
            ..AuditReport::default()
        };
        for ((number, series), issued) in self.bitmap.layout.iter().enumerate().zip(self.issued()?)
        {
            let with_bits = issued.min(series.capacity);
            let words = self
                .bitmap
                .words
                .read(series.first_word as usize, with_bits.div_ceil(32) as usize)?;
            let marked: u64 = words.iter().map(|word| u64::from(word.count_ones())).sum();
            report.pushed += issued;
            report.consumed += marked;
            let unmarked = (0_u64..)
                .zip(&words)
                .filter(|(_, word)| **word != u32::MAX)
                .flat_map(|(index, word)| {
                    (0..32)
                        .filter(move |bit| word >> bit & 1 == 0)
                        .map(move |bit| 32 * index + bit)
                })
                .take_while(|place| *place < with_bits);
            for place in unmarked {
                report.lost.note(Series::id(number, place), 1);
            }
            report
                .lost
                .note(Series::id(number, with_bits), issued - with_bits);
        }
        report.consumed += report.duplicated.count;
        Ok(report)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.pinned
            .iter()
            .chain([&self.bitmap])
            .map(|bitmap| bitmap.words.block().bytes())
            .sum()
    }

    /// Keeps the present bitmap alive, and makes [`AuditLog::clear`] return to it.
    pub(crate) fn pin(&mut self) -> Result<()> {
        self.is_pinned = true;
        match self.pinned {
            None => Ok(()),
            Some(_) => Err(Error::Invalid(
                "an audited run cannot be captured again with more seeds; prepare another".into(),
            )),
        }
    }

    /// Forgets all ids and findings.
    pub(crate) fn clear(&mut self) -> Result<()> {
        if let Some(pinned) = self.pinned.take() {
            self.bitmap = pinned;
        }
        self.bitmap.words.fill_bytes(0)?;
        self.counters.fill_bytes(0)?;
        self.findings.fill_bytes(0)
    }

    /// If any id has no bit, grows to several times the ids issued so far. Returns `false` if that would take more
    /// than the `spare_bytes`.
    pub(crate) fn make_room(
        &mut self,
        spare_bytes: impl FnOnce() -> Result<usize>,
    ) -> Result<bool> {
        let (issued, old) = (self.issued()?, &self.bitmap);
        if old
            .layout
            .iter()
            .zip(&issued)
            .all(|(series, issued)| *issued <= series.capacity)
        {
            return Ok(true);
        }
        // The host issues the first series. Lanes issue the others, and any of those may be the next to fill.
        let mean = issued[1..].iter().sum::<u64>() / Series::COUNT as u64;
        let wanted = |number: usize, factor: u64| match (number, old.layout[number].capacity) {
            (0, capacity) if issued[0] <= capacity => capacity,
            (0, _) => issued[0].saturating_mul(2),
            (_, capacity) => capacity.max(factor * issued[number].max(mean)),
        };
        let spare_words = spare_bytes()? / 4;
        let candidates =
            [8, 2].map(|factor| lay_out((0..Series::COUNT).map(|number| wanted(number, factor))));
        let Some(layout) = candidates
            .into_iter()
            .find(|layout| words_in(layout) <= spare_words)
        else {
            return Ok(false);
        };
        let new = Bitmap::new(self.counters.device(), layout)?;
        for (from, to) in old.layout.iter().zip(&new.layout) {
            let [from_byte, to_byte] = [from, to].map(|series| 4 * series.first_word as usize);
            let (source, bytes) = (old.words.block().region(), from.capacity as usize / 8);
            new.words
                .block()
                .region()
                .copy_from(to_byte, source, from_byte, bytes)?;
        }
        let old = std::mem::replace(&mut self.bitmap, new);
        if self.is_pinned {
            self.pinned.get_or_insert(old);
        }
        Ok(true)
    }

    fn issued(&self) -> Result<Vec<u64>> {
        Ok(self
            .counters
            .to_vec()?
            .into_iter()
            .step_by(Series::COUNTER_STRIDE)
            .collect())
    }
}

/// Puts series of at least these capacities one after another.
fn lay_out(capacities: impl Iterator<Item = u64>) -> Vec<Series> {
    let mut next_word = 0;
    let place = |capacity: u64| {
        let (first_word, words) = (next_word, capacity.div_ceil(32));
        next_word += words;
        Series {
            first_word,
            capacity: words.saturating_mul(32),
        }
    };
    capacities.map(place).collect()
}

fn words_in(layout: &[Series]) -> usize {
    layout
        .iter()
        .map(|series| (series.capacity / 32) as usize)
        .sum()
}

impl AuditReport {
    /// Whether every item was consumed exactly once, whole.
    pub fn is_clean(&self) -> bool {
        self.lost.count + self.duplicated.count + self.corrupted.count == 0
    }
}

impl Faults {
    /// Counts `count` faulty items, of which `id` is the first.
    fn note(&mut self, id: u64, count: u64) {
        self.count += count;
        if count > 0 && self.ids.len() < Findings::NAMED {
            self.ids.push(id);
        }
    }
}

impl From<Findings> for Faults {
    fn from(Findings { count, ids }: Findings) -> Self {
        Self {
            count,
            ids: ids.into_iter().take(count as usize).collect(),
        }
    }
}

impl fmt::Display for AuditReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} pushed, {} consumed", self.pushed, self.consumed)?;
        for (faults, name) in [
            (&self.lost, "lost"),
            (&self.duplicated, "duplicated"),
            (&self.corrupted, "corrupted"),
        ] {
            write!(f, ", {} {name}", faults.count)?;
            let ids: Vec<_> = faults.ids.iter().map(u64::to_string).collect();
            let more = if faults.count > ids.len() as u64 {
                ", ..."
            } else {
                ""
            };
            match ids.len() {
                0 => {}
                1 => write!(f, " (item {}{more})", ids[0])?,
                _ => write!(f, " (items {}{more})", ids.join(", "))?,
            }
        }
        Ok(())
    }
}
