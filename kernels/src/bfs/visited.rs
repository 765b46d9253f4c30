//! The bitmap of visited vertices that sweeps read and write.
//!
//! Each byte is one lane's. Its bits, the *rows*, are vertices a warp's width apart, so that a warp's
//! accesses for one row are adjacent and a lane has the loads of all its rows in flight together.

use warpq::{Cells, Param, Warp};

/// The vertices in a byte.
pub const ROWS: usize = 8;

/// Two bitmaps. Sweeps take turns to read one and write the other.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Visited<'a> {
    /// [`Visited::bytes`] of them.
    pub bytes: Cells<'a, u8>,
}

/// One lane's byte.
#[derive(Clone, Copy)]
pub struct Column {
    index: u32,
    /// The first vertex of lane 0's.
    first_vertex: u32,
    lane: u32,
    lanes: u32,
}

impl Column {
    #[inline(always)]
    pub fn vertex(self, row: usize) -> u32 {
        self.first_vertex + row as u32 * self.lanes + self.lane
    }

    /// The column that another lane of the warp has.
    #[inline(always)]
    pub fn of_lane(self, lane: u32) -> Self {
        Self {
            index: self.index - self.lane + lane,
            lane,
            ..self
        }
    }
}

impl Visited<'_> {
    /// The size for so many vertices.
    pub fn bytes(vertices: u32) -> usize {
        2 * 32 * (vertices as usize).div_ceil(32 * ROWS).max(1)
    }

    /// Collective. Calls `act` on all lanes together, for each of their columns.
    #[inline(always)]
    pub fn for_each_column(&self, warp: impl Warp, mut act: impl FnMut(Column)) {
        let (lanes, block) = (warp.lanes(), warp.block());
        // A CPU thread takes a run of them, to keep to its own cache lines.
        let run = if lanes == 1 { warp.shape().page } else { 1 };
        let mut first = (block.warp * block.count + block.index) * run;
        while warp.any(first * lanes < self.columns()) {
            for tile in first..first + run {
                act(Column {
                    index: tile * lanes + warp.lane(),
                    first_vertex: tile * lanes * ROWS as u32,
                    lane: warp.lane(),
                    lanes,
                });
            }
            first += warp.count() * run;
        }
    }

    /// A column as it is after so many `sweeps`.
    #[inline(always)]
    pub fn read(&self, sweeps: u32, column: Column) -> u32 {
        self.read_byte(sweeps, column.index)
    }

    /// Whether `vertex` was visited after so many `sweeps`. `u32::MAX` never was.
    #[inline(always)]
    pub fn has(&self, warp: impl Warp, sweeps: u32, vertex: u32) -> bool {
        let (lanes, rows) = (warp.lanes(), ROWS as u32);
        let byte = self.read_byte(sweeps, vertex / (rows * lanes) * lanes + vertex % lanes);
        has(byte, (vertex / lanes % rows) as usize)
    }

    /// Sets a column as it is after so many `sweeps`.
    #[inline(always)]
    pub fn write(&self, sweeps: u32, column: Column, bits: u32) {
        if let Some(byte) = self
            .bytes
            .at((sweeps % 2 * self.columns() + column.index) as usize)
        {
            // SAFETY: the byte is this lane's, and a grid barrier separates this from its reads.
            unsafe { byte.write(0, bits as u8) };
        }
    }

    #[inline(always)]
    fn columns(&self) -> u32 {
        (self.bytes.len() / 2) as u32
    }

    #[inline(always)]
    fn read_byte(&self, sweeps: u32, index: u32) -> u32 {
        let byte = self
            .bytes
            .at((sweeps % 2 * self.columns() + index) as usize);
        // SAFETY: a grid barrier separates this bitmap's writes from its reads.
        byte.map_or(0, |byte| unsafe { byte.read(0) }.into())
    }
}

/// As `array::from_fn` over the rows, but surely unrolled.
#[inline(always)]
pub fn each_row<T>(mut make: impl FnMut(usize) -> T) -> [T; ROWS] {
    [
        make(0),
        make(1),
        make(2),
        make(3),
        make(4),
        make(5),
        make(6),
        make(7),
    ]
}

/// A bit for each row that passes `test`.
#[inline(always)]
pub fn rows_where(mut test: impl FnMut(usize) -> bool) -> u32 {
    each_row(|row| u32::from(test(row)) << row)
        .into_iter()
        .sum()
}

/// Whether `row` is in `rows`.
#[inline(always)]
pub fn has(rows: u32, row: usize) -> bool {
    rows >> row & 1 != 0
}
