//! A tree's formulas as integer thresholds.
//!
//! The formulas need 64-bit logarithms: 32-bit floats give wrong counts. A node's children never fall
//! as its draw rises, so the host finds the draws at which they rise, and the device only compares.

use super::tree::{DRAWS, Tree};
use rayon::prelude::*;
use warpq_kernels::uts::Stair;

/// The most depths that have a table.
pub const DEEPEST: u32 = 4096;

pub struct Table {
    pub stairs: Vec<Stair>,
    pub depths: u32,
}

impl Table {
    pub fn of(tree: &Tree) -> Self {
        let depths = tree.binomial_from().min(DEEPEST);
        let staircases: Vec<_> = (0..depths)
            .into_par_iter()
            .map(|depth| staircase(tree, depth))
            .collect();
        // The least draw of each bucket. A bucket that no draw falls in gets some valid entry.
        let least_draws: Vec<_> = (0..Stair::PER_DEPTH)
            .map(|bucket| first_draw(0, |draw| Stair::bucket(draw) <= bucket).min(DRAWS - 1))
            .collect();
        let (mut buckets, mut chains) = (Vec::new(), Vec::new());
        for (base, rises) in staircases {
            let chain_start = depths * Stair::PER_DEPTH + chains.len() as u32;
            let rise = |step: usize| rises.get(step).copied().unwrap_or(DRAWS);
            let stair = |step: usize| Stair {
                children: base + step as u32,
                one_more: rise(step),
                end: rise(step + 1),
                next: chain_start + step as u32 + 2,
            };
            buckets.extend(
                least_draws
                    .iter()
                    .map(|least| stair(rises.partition_point(|rise| rise <= least))),
            );
            chains.extend((0..=rises.len()).map(stair));
        }
        buckets.append(&mut chains);
        Self {
            stairs: buckets,
            depths,
        }
    }
}

/// The children for a draw of 0, and the least draw for each one more.
fn staircase(tree: &Tree, depth: u32) -> (u32, Vec<u32>) {
    let (fewest, most) = (tree.children(depth, 0), tree.children(depth, DRAWS - 1));
    let rises = (fewest..most).scan(0, |from, children| {
        *from = first_draw(*from, |draw| tree.children(depth, draw) > children);
        Some(*from)
    });
    (fewest, rises.collect())
}

/// The least draw from `low` on that `is_reached`, or [`DRAWS`].
fn first_draw(mut low: u32, is_reached: impl Fn(u32) -> bool) -> u32 {
    let mut high = DRAWS;
    while low < high {
        let middle = low.midpoint(high);
        if is_reached(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}
