//! Counting the ways to place N queens, row by row, on bit masks.

use warpq::{Context, Task, Total};

/// A board whose first rows have queens. Each mask has a bit for each column of the next row.
#[warpq::item]
pub struct Board {
    /// Columns that have no queen yet.
    open: u32,
    /// Squares attacked along one diagonal.
    left: u32,
    /// Squares attacked along the other.
    right: u32,
    /// Safe squares that are still to be tried. Never empty in the queue.
    choices: u32,
}

impl Board {
    /// The empty board of size `n`, from 1 to 32.
    pub fn empty(n: u32) -> Self {
        let open = u32::MAX >> (32 - n);
        Self {
            open,
            left: 0,
            right: 0,
            choices: open,
        }
    }

    /// This board with a queen on the `square` of its next row.
    #[inline(always)]
    pub fn with_queen(self, square: u32) -> Self {
        let (open, left, right) = (
            self.open ^ square,
            (self.left | square) << 1,
            (self.right | square) >> 1,
        );
        Self {
            open,
            left,
            right,
            choices: open & !(left | right),
        }
    }

    /// This board with only the choices in `squares`, if it has any.
    pub fn restricted_to(self, squares: u32) -> Option<Self> {
        let choices = self.choices & squares;
        (choices != 0).then_some(Self { choices, ..self })
    }
}

/// Counts the completions of boards that have at least two rows to fill.
#[warpq::task]
pub struct Queens;

impl Queens {
    /// The squares that one call tries. A second halves the scheduler's share of the work; with more,
    /// too many lanes run out of squares.
    const TRIES: u32 = 2;
}

impl Task for Queens {
    type Item = Board;
    type Output = Total<u64>;
    const MAX_SPAWNS: u32 = Self::TRIES + 1;

    #[inline(always)]
    fn run(&self, mut board: Board, cx: &mut impl Context<Self>) {
        let mut solutions = 0_u32;
        for _ in 0..Self::TRIES {
            let square = board.choices & board.choices.wrapping_neg();
            board.choices ^= square;
            let next = board.with_queen(square);
            let is_last_row = next.open.count_ones() <= 1;
            let has_choices = square != 0 && next.choices != 0;
            solutions += u32::from(has_choices && is_last_row);
            // Looking one row further saves a fifth of the search.
            if has_choices && !is_last_row && next.with_queen(0).choices != 0 {
                if board.choices != 0 {
                    cx.spawn(board);
                }
                board = next;
            }
        }
        cx.output().add(solutions.into());
        if board.choices != 0 {
            cx.spawn(board);
        }
    }
}
