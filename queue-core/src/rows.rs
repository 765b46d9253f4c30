//! Doing a step for several values of a lane at once, so that their loads are in flight together.

/// The values that a lane takes at once.
pub const ROWS: usize = 8;

/// As `array::from_fn`, but surely unrolled, so that the array stays in registers.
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
