//! The arrays of waiting entries in device memory, and the counters that describe them.

use super::histogram::Histogram;
use crate::platform::{Atom, Update, Warp};
use crate::protocol::Span;
use crate::protocol::rounds::{Extent, Workspace};
use crate::scheduler::executor::{Entry, EntryKind};
use bytemuck::{Pod, Zeroable};
use core::sync::atomic::Ordering::Relaxed;

/// One frontier. It is written in one pass and read in later ones, with a grid barrier in between.
///
/// Positions are bounded here, since after a lane's panic they can be anything.
pub struct Frontier<E: EntryKind> {
    items: *mut E::Stored,
    spans: *mut Span,
    offsets: *mut u32,
    capacity: u32,
}

impl<E: EntryKind> Frontier<E> {
    /// The frontier with this `number`.
    #[inline(always)]
    pub fn new(workspace: &Workspace, number: u32) -> Self {
        let first = number as usize * workspace.capacity as usize;
        Self {
            items: workspace.items.cast::<E::Stored>().wrapping_add(first),
            spans: workspace.spans.wrapping_add(first),
            offsets: workspace.offsets.wrapping_add(first),
            capacity: workspace.capacity,
        }
    }

    #[inline(always)]
    fn bounded(&self, position: u32) -> usize {
        position.min(self.capacity - 1) as usize
    }

    #[inline(always)]
    pub fn read(&self, warp: impl Warp, position: u32) -> Entry<E::Stored> {
        let place = self.bounded(position);
        // SAFETY: within the arrays, in a pass that does not write them.
        unsafe {
            Entry {
                item: warp.read(self.items.add(place)),
                span: if E::HAS_RANGES {
                    warp.read(self.spans.add(place))
                } else {
                    Span::SINGLE
                },
            }
        }
    }

    /// The indices of all entries before `position`, modulo 2<sup>32</sup>.
    #[inline(always)]
    pub fn offset(&self, warp: impl Warp, position: u32) -> u32 {
        match E::HAS_RANGES {
            // SAFETY: as in `read`.
            true => unsafe { warp.read(self.offsets.add(self.bounded(position))) },
            false => position,
        }
    }

    #[inline(always)]
    pub fn write(&self, warp: impl Warp, position: u32, entry: Entry<E::Stored>, offset: u32) {
        if position >= self.capacity {
            return;
        }
        let place = position as usize;
        // SAFETY: within the arrays, at a position that the cursor gave to this lane alone.
        unsafe {
            warp.write(self.items.add(place), entry.item);
            if E::HAS_RANGES {
                warp.write(self.spans.add(place), entry.span);
                warp.write(self.offsets.add(place), offset);
            }
        }
    }
}

/// What a pass has added to a frontier, and what it has run. It starts as zeros.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    /// The indices of the entries.
    pub indices: u64,
    /// The indices that were run.
    pub ran: u64,
    /// The entries. A pull step counts those that it would have spawned.
    pub entries: u32,
    /// The entries that were past a deep pass's window.
    pub late: u32,
    /// The bits of the least priority, inverted.
    pub inverted_min: u32,
    /// The bits of the greatest priority, or [`Totals::MUST_STOP`].
    pub max: u32,
}

impl Totals {
    /// In place of the greatest priority: the launch must stop before it runs any of these entries.
    pub const MUST_STOP: u32 = u32::MAX;

    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        Self {
            indices: self.indices + other.indices,
            ran: self.ran + other.ran,
            entries: self.entries + other.entries,
            late: self.late + other.late,
            inverted_min: self.inverted_min.max(other.inverted_min),
            max: self.max.max(other.max),
        }
    }

    #[inline(always)]
    pub fn min_priority(&self) -> f32 {
        f32::from_bits(!self.inverted_min)
    }

    #[inline(always)]
    pub fn max_priority(&self) -> f32 {
        f32::from_bits(self.max)
    }

    /// From the least priority to the greatest.
    #[inline(always)]
    pub fn spread(&self) -> f32 {
        self.max_priority() - self.min_priority()
    }

    #[inline(always)]
    pub fn must_stop(&self) -> bool {
        self.max == Self::MUST_STOP
    }
}

/// A launch's counters. Rounds take turns with three sets, so that one can be cleared while another is read and
/// a third is added to.
#[repr(C)]
pub struct Counters {
    pub outputs: [AtomicTotals; 3],
    pub sides: [AtomicTotals; 3],
    pub histograms: [Histogram; 3],
}

/// [`Totals`] in device memory. The grid barrier orders all access, so it is relaxed.
#[repr(C)]
pub struct AtomicTotals {
    /// The entries in the low half and their indices in the high, so that one fetch-add gives both an
    /// entry's position and its offset.
    pub cursor: Atom<u64>,
    padding: [u64; 31],
    indices: Atom<u64>,
    ran: Atom<u64>,
    /// Inverted: the position, in the high half, and the offset of the first entry at which offsets wrap.
    first_wrap: Atom<u64>,
    late: Atom<u32>,
    inverted_min: Atom<u32>,
    max: Atom<u32>,
    end_padding: [u32; 55],
}

impl AtomicTotals {
    /// Adds all but the entries, which the cursor counts.
    #[inline(always)]
    pub fn add(&self, warp: impl Warp, totals: Totals) {
        if totals.indices > 0 {
            warp.fetch_add(&self.indices, totals.indices);
        }
        if totals.inverted_min | totals.max != 0 {
            warp.update(
                &self.inverted_min,
                Update::Max,
                totals.inverted_min,
                Relaxed,
            );
            warp.update(&self.max, Update::Max, totals.max, Relaxed);
        }
        if totals.ran > 0 {
            warp.fetch_add(&self.ran, totals.ran);
        }
        if totals.late > 0 {
            warp.fetch_add(&self.late, totals.late);
        }
    }

    /// Notes that offsets wrap within the entry at `position`, which starts at `offset`.
    #[inline(always)]
    pub fn note_wrap(&self, warp: impl Warp, position: u32, offset: u32) {
        let wrap = u64::from(position) << 32 | u64::from(offset);
        warp.update(&self.first_wrap, Update::Max, !wrap, Relaxed);
    }

    #[inline(always)]
    pub fn read(&self, warp: impl Warp) -> (Totals, Extent) {
        let totals = Totals {
            indices: warp.load(&self.indices, Relaxed),
            ran: warp.load(&self.ran, Relaxed),
            entries: warp.load(&self.cursor, Relaxed) as u32,
            late: warp.load(&self.late, Relaxed),
            inverted_min: warp.load(&self.inverted_min, Relaxed),
            max: warp.load(&self.max, Relaxed),
        };
        let end = match totals.indices <= u32::MAX.into() {
            true => u64::from(totals.entries) << 32 | totals.indices,
            false => !warp.load(&self.first_wrap, Relaxed),
        };
        let (first_entries, first_indices) = ((end >> 32) as u32, end as u32);
        (
            totals,
            Extent {
                entries: totals.entries,
                first_entries,
                first_indices,
            },
        )
    }

    #[inline(always)]
    pub fn clear(&self, warp: impl Warp) {
        warp.store(&self.cursor, 0, Relaxed);
        warp.store(&self.indices, 0, Relaxed);
        warp.store(&self.ran, 0, Relaxed);
        warp.store(&self.first_wrap, 0, Relaxed);
        warp.store(&self.late, 0, Relaxed);
        warp.store(&self.inverted_min, 0, Relaxed);
        warp.store(&self.max, 0, Relaxed);
    }
}
