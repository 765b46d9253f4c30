//! The arrays of waiting items in device memory, and what is known about each.

use super::Span;
use crate::platform::{Atom, Update, Warp};
use bytemuck::{Pod, Zeroable};
use core::sync::atomic::Ordering::Relaxed;

/// An item, as it is stored, and those of its indices that are still to run.
///
/// One with no indices stands for none. An `Option` would leave its payload undefined, which the GPU's
/// compiler then keeps in registers throughout the kernel.
#[derive(Clone, Copy)]
pub struct Entry<Wire> {
    pub wire: Wire,
    pub span: Span,
}

impl<Wire: Pod> Entry<Wire> {
    /// What `make` gives if `condition` holds, and else none.
    #[inline(always)]
    pub fn when(condition: bool, make: impl FnOnce() -> Self) -> Self {
        if condition {
            make()
        } else {
            Self {
                wire: Wire::zeroed(),
                span: Span::zeroed(),
            }
        }
    }

    #[inline(always)]
    pub fn is_some(&self) -> bool {
        self.span.len() > 0
    }

    /// This entry if `condition` holds, and else none.
    #[inline(always)]
    pub fn only_if(mut self, condition: bool) -> Self {
        self.span.end = if condition {
            self.span.end
        } else {
            self.span.start
        };
        self
    }
}

/// One pile. Beside each entry it has the number of indices before it, modulo 2<sup>32</sup>.
#[derive(Clone, Copy)]
pub struct Pile<Wire> {
    pub wires: *mut Wire,
    pub spans: *mut Span,
    pub before: *mut u32,
    pub capacity: u32,
}

/// A pile is written in one pass and read in later ones, with a grid barrier in between. Positions are
/// bounded here, since after a lane's panic they can be anything.
impl<Wire: Pod> Pile<Wire> {
    #[inline(always)]
    fn place(&self, position: u32) -> usize {
        position.min(self.capacity - 1) as usize
    }

    #[inline(always)]
    pub fn read(&self, warp: impl Warp, position: u32) -> Entry<Wire> {
        let place = self.place(position);
        // SAFETY: within the arrays, in a pass that does not write them.
        unsafe {
            Entry {
                wire: warp.read(self.wires.add(place)),
                span: warp.read(self.spans.add(place)),
            }
        }
    }

    #[inline(always)]
    pub fn indices_before(&self, warp: impl Warp, position: u32) -> u32 {
        // SAFETY: as in `read`.
        unsafe { warp.read(self.before.add(self.place(position))) }
    }

    #[inline(always)]
    pub fn write(&self, warp: impl Warp, position: u32, entry: Entry<Wire>, before: u32) {
        if position >= self.capacity {
            return;
        }
        let place = position as usize;
        // SAFETY: within the arrays, at a position that the cursor gave to this lane alone.
        unsafe {
            warp.write(self.wires.add(place), entry.wire);
            warp.write(self.spans.add(place), entry.span);
            warp.write(self.before.add(place), before);
        }
    }
}

/// What a pass has added to a pile, and done. Zeros are nothing.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    /// The indices of the entries.
    pub indices: u64,
    /// The indices that were run.
    pub ran: u64,
    /// The entries. A sweep counts those that it would have kept.
    pub entries: u32,
    /// The entries that were past the window.
    pub late: u32,
    /// The bits of the least priority, inverted.
    pub not_least: u32,
    /// The bits of the greatest priority; or all ones if an entry waits for the audit to grow.
    pub most: u32,
}

impl Totals {
    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        Self {
            indices: self.indices + other.indices,
            ran: self.ran + other.ran,
            entries: self.entries + other.entries,
            late: self.late + other.late,
            not_least: self.not_least.max(other.not_least),
            most: self.most.max(other.most),
        }
    }

    #[inline(always)]
    pub fn least(&self) -> f32 {
        f32::from_bits(!self.not_least)
    }

    /// From the least priority to the greatest.
    #[inline(always)]
    pub fn spread(&self) -> f32 {
        f32::from_bits(self.most) - self.least()
    }

    #[inline(always)]
    pub fn is_blocked(&self) -> bool {
        self.most == u32::MAX
    }
}

/// [`Totals`] in device memory. The grid barrier orders all access, so it is relaxed.
#[repr(C)]
pub struct Meter {
    /// The entries in the low half and their indices in the high, so that one fetch-add gives both an
    /// entry's position and the indices before it.
    pub cursor: Atom<u64>,
    apart: [u64; 31],
    indices: Atom<u64>,
    ran: Atom<u64>,
    late: Atom<u32>,
    not_least: Atom<u32>,
    most: Atom<u32>,
    from_the_next: [u32; 57],
}

impl Meter {
    /// Adds all but the entries, which the cursor counts.
    #[inline(always)]
    pub fn add(&self, warp: impl Warp, totals: Totals) {
        if totals.indices > 0 {
            warp.fetch_add(&self.indices, totals.indices);
            warp.update(&self.not_least, Update::Max, totals.not_least, Relaxed);
            warp.update(&self.most, Update::Max, totals.most, Relaxed);
        }
        if totals.ran > 0 {
            warp.fetch_add(&self.ran, totals.ran);
        }
        if totals.late > 0 {
            warp.fetch_add(&self.late, totals.late);
        }
    }

    #[inline(always)]
    pub fn read(&self, warp: impl Warp) -> Totals {
        Totals {
            indices: warp.load(&self.indices, Relaxed),
            ran: warp.load(&self.ran, Relaxed),
            entries: warp.load(&self.cursor, Relaxed) as u32,
            late: warp.load(&self.late, Relaxed),
            not_least: warp.load(&self.not_least, Relaxed),
            most: warp.load(&self.most, Relaxed),
        }
    }

    #[inline(always)]
    pub fn clear(&self, warp: impl Warp) {
        warp.store(&self.cursor, 0, Relaxed);
        warp.store(&self.indices, 0, Relaxed);
        warp.store(&self.ran, 0, Relaxed);
        warp.store(&self.late, 0, Relaxed);
        warp.store(&self.not_least, 0, Relaxed);
        warp.store(&self.most, 0, Relaxed);
    }
}
