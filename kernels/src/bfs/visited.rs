//! The bitmap of visited vertices that pull steps read and write.
//!
//! Each byte is one lane's. Its bits, the *rows*, are vertices a warp's width apart, so that a warp's
//! accesses for one row are adjacent and a lane has the loads of all its rows in flight together.

use core::marker::PhantomData;
use warpq::rows::ROWS;
use warpq::{Cells, Param, Warp};

/// Two bitmaps. Pull steps take turns to read one and write the other.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Visited<'a> {
    bytes: Cells<'a, u8>,
}

/// One lane's byte.
#[derive(Clone, Copy)]
pub struct Column {
    index: u32,
    first_vertex: u32,
    lanes: u32,
}

impl Column {
    #[inline(always)]
    pub fn vertex(self, row: usize) -> u32 {
        self.first_vertex + row as u32 * self.lanes
    }
}

impl<'a> Visited<'a> {
    /// Takes [`Visited::bytes`] of memory.
    ///
    /// # Safety
    /// Only the scheduler calls the pull steps of the search that is given it, with a grid barrier between them.
    pub unsafe fn new(bytes: Cells<'a, u8>) -> Self {
        Self { bytes }
    }

    /// Whether it has room for so many vertices.
    pub(super) fn fits(&self, vertices: u32) -> bool {
        self.bytes.len() == Self::bytes(vertices)
    }

    /// The size for so many vertices.
    pub fn bytes(vertices: u32) -> usize {
        2 * 32 * (vertices as usize).div_ceil(32 * ROWS).max(1)
    }

    /// Collective. Calls `act` on all lanes together, for each of their columns.
    #[inline(always)]
    pub(super) fn for_each_column(&self, warp: impl Warp, mut act: impl FnMut(Column)) {
        let lanes = warp.lanes();
        // A CPU thread takes a run of them, to keep to its own cache lines.
        let run = if lanes == 1 { warp.shape().page } else { 1 };
        let mut first = warp.interleaved_index() * run;
        while warp.any(first * lanes < self.columns()) {
            for tile in first..first + run {
                act(Column {
                    index: tile * lanes + warp.lane(),
                    first_vertex: tile * lanes * ROWS as u32 + warp.lane(),
                    lanes,
                });
            }
            first += warp.count() * run;
        }
    }

    /// The bitmap as it is after so many `steps`.
    #[inline(always)]
    pub(super) fn after(&self, steps: u32) -> Option<Bitmap<'_>> {
        let last = self.columns().checked_sub(1)?;
        let first = self.bytes.at((steps % 2 * self.columns()) as usize)?;
        Some(Bitmap {
            start: first.as_ptr(0),
            last,
            bytes: PhantomData,
        })
    }

    #[inline(always)]
    fn columns(&self) -> u32 {
        (self.bytes.len() / 2) as u32
    }
}

/// One of the two bitmaps. In each pass it is only read or only written, and a column past its end stands
/// for the last.
#[derive(Clone, Copy)]
pub struct Bitmap<'a> {
    start: *mut u8,
    last: u32,
    bytes: PhantomData<Cells<'a, u8>>,
}

impl Bitmap<'_> {
    #[inline(always)]
    pub fn read(self, warp: impl Warp, column: Column) -> u32 {
        self.byte(warp, column.index)
    }

    /// Whether `vertex` is visited, in the lowest bit.
    #[inline(always)]
    pub fn bit(self, warp: impl Warp, vertex: u32) -> u32 {
        let (lanes, rows) = (warp.lanes(), ROWS as u32);
        self.byte(warp, vertex / (rows * lanes) * lanes + vertex % lanes) >> (vertex / lanes % rows)
    }

    #[inline(always)]
    pub fn write(self, warp: impl Warp, column: Column, rows: u32) {
        if column.index <= self.last {
            // SAFETY: within the bitmap, and this lane's. A grid barrier separates this from its reads.
            unsafe { warp.write(self.start.add(column.index as usize), rows as u8) };
        }
    }

    #[inline(always)]
    fn byte(self, warp: impl Warp, index: u32) -> u32 {
        // SAFETY: within the bitmap. A grid barrier separates this from its writes.
        unsafe { warp.read(self.start.add(index.min(self.last) as usize)) }.into()
    }
}
