//! Counting the solutions of the N-Queens problem.

use warpq::{AuditReport, Device, Error, Options, Progress, Result};
use warpq_kernels::queens::{Board, Queens};

/// The largest board whose count fits 64 bits by a wide margin.
pub const LARGEST: u32 = 27;

/// The result of a count.
#[derive(Clone, Debug)]
pub struct Count {
    /// All placements, with no symmetry removed.
    pub solutions: u64,
    /// The run's counts and time.
    pub totals: Progress,
    /// The audit, if one was asked for.
    pub audit: Option<AuditReport>,
}

/// Counts the ways to place `n` queens on an `n` by `n` board. It searches one of each pair of
/// mirror images.
pub fn count(device: &Device, n: u32, options: &Options) -> Result<Count> {
    if !(1..=LARGEST).contains(&n) {
        return Err(Error::Invalid(format!(
            "the board's size is 1 to {LARGEST}, not {n}"
        )));
    }
    let (board, left_half) = (Board::empty(n), (1 << (n / 2)) - 1);
    // The first queen is in the left half or, if it is in the middle, the second is.
    let from_middle = (n % 2 == 1).then(|| board.with_queen(1 << (n / 2)));
    let seeds: Vec<_> = [Some(board), from_middle]
        .into_iter()
        .filter_map(|board| board?.restricted_to(left_half))
        .collect();
    let report = device.run_with(Queens, &seeds, options)?;
    // The one queen of the smallest board is its own mirror image.
    let solutions = 2 * report.output.0 + u64::from(n == 1);
    Ok(Count {
        solutions,
        totals: report.totals,
        audit: report.audit,
    })
}
