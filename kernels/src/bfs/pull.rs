//! Finding the unvisited vertices that have a visited neighbour.
//!
//! Most searches end at one of a vertex's first arcs. While most vertices are unvisited, a lane tests those
//! for all its rows at once. It takes the other lists one by one, and has its warp's help with long ones.

use super::visited::{Bitmap, Column};
use crate::graph::{Clamped, Csr};
use core::ops::Range;
use warpq::Warp;
use warpq::rows::{ROWS, each_row, has, rows_where};

/// With more unvisited rows than this on a lane, its warp starts on all rows at once.
const FEW_ROWS: u32 = 2;
/// The arcs of each list that it then tests.
const FIRST_PROBES: u32 = 2;
/// The arcs of one list that a lane tests at once.
const PROBES: u32 = 6;
/// After so many of a list's arcs, the whole warp searches the rest.
const LONG_LIST: u32 = 24;

/// One pull step's view of the graph.
#[derive(Clone, Copy)]
pub struct Search<'a, W> {
    warp: W,
    offsets: Clamped<'a>,
    sources: Clamped<'a>,
    visited: Bitmap<'a>,
}

/// What a lane has found among its rows.
#[derive(Default)]
pub struct Found {
    /// Those with an arc from a visited vertex.
    pub reached: u32,
    /// The arcs that lead to them.
    pub arcs: u32,
    /// Those that no arc leads to.
    pub unreachable: u32,
}

impl<'a, W: Warp> Search<'a, W> {
    /// `None` if the graph has no arcs.
    #[inline(always)]
    pub fn new(warp: W, backward: &'a Csr<'a>, visited: Bitmap<'a>) -> Option<Self> {
        Some(Self {
            warp,
            offsets: Clamped::new(&backward.offsets)?,
            sources: Clamped::new(&backward.targets)?,
            visited,
        })
    }

    /// Collective. Searches the lists of the `rows` of each lane's column.
    #[inline(always)]
    pub fn run(&self, column: Column, mut rows: u32) -> Found {
        let (mut found_rows, mut tested) = (Found::default(), 0);
        if self.warp.any(rows.count_ones() > FEW_ROWS) {
            (rows, tested) = (
                self.search_starts(column, rows, &mut found_rows),
                FIRST_PROBES,
            );
        }
        self.search_rests(column, rows, tested, &mut found_rows);
        found_rows
    }

    /// Tests the first arcs of all `rows`, and returns those that are unfinished.
    #[inline(always)]
    fn search_starts(&self, column: Column, rows: u32, found_rows: &mut Found) -> u32 {
        // A row that is not wanted repeats one load, since a branch would keep the rows' loads apart.
        let lists = each_row(|row| {
            self.list(if has(rows, row) {
                column.vertex(row)
            } else {
                u32::MAX
            })
        });
        let sources =
            each_row(|row| self.sources::<{ FIRST_PROBES as usize }>(lists[row].clone(), 1));
        let lengths = lists.map(|list| list.end.wrapping_sub(list.start));
        found_rows.reached = rows_where(|row| self.any_visited(sources[row]) & (lengths[row] > 0));
        found_rows.arcs = each_row(|row| {
            if has(found_rows.reached, row) {
                lengths[row]
            } else {
                0
            }
        })
        .into_iter()
        .fold(0, u32::wrapping_add);
        found_rows.unreachable = rows & rows_where(|row| lengths[row] == 0);
        rows_where(|row| lengths[row] > FIRST_PROBES) & !found_rows.reached
    }

    /// Collective. Tests the arcs after the first `tested` of each of the `rows`.
    #[inline(always)]
    fn search_rests(&self, column: Column, mut rows: u32, tested: u32, found_rows: &mut Found) {
        let mut place = tested;
        while self.warp.any(rows != 0) {
            let row = rows & rows.wrapping_neg();
            let list = self.list(if rows == 0 {
                u32::MAX
            } else {
                column.vertex(row.trailing_zeros() as usize % ROWS)
            });
            let len = list.end.wrapping_sub(list.start);
            let mut is_hit = self.any_visited(
                self.sources::<{ PROBES as usize }>(list.start.saturating_add(place)..list.end, 1),
            ) & (len > 0);
            place += PROBES;
            if self.warp.any(place >= LONG_LIST) {
                is_hit |= self.search_together(
                    !is_hit && (LONG_LIST..len).contains(&place),
                    list.start.saturating_add(place)..list.end,
                );
            }
            if is_hit {
                found_rows.reached |= row;
                found_rows.arcs += len;
            }
            if is_hit || place >= len.min(LONG_LIST) {
                found_rows.unreachable |= if len == 0 { row } else { 0 };
                (rows, place) = (rows ^ row, tested);
            }
        }
    }

    /// Collective. Searches the `arcs` of each lane that `needs_help`, with all lanes.
    #[inline(always)]
    fn search_together(&self, needs_help: bool, arcs: Range<u32>) -> bool {
        const EACH: u32 = 4;
        let warp = self.warp;
        let (mut lanes, mut found) = (warp.ballot(needs_help), false);
        while lanes != 0 {
            let lane = lanes.trailing_zeros();
            let [mut next, end] = warp.shuffle_value([arcs.start, arcs.end], lane);
            let mut is_hit = false;
            while warp.any(next < end && !is_hit) {
                let sources = self.sources::<{ EACH as usize }>(
                    next.saturating_add(warp.lane())..end,
                    warp.lanes(),
                );
                is_hit = warp.any(self.any_visited(sources));
                next = next.saturating_add(EACH * warp.lanes());
            }
            found |= is_hit && warp.lane() == lane;
            lanes &= lanes - 1;
        }
        found
    }

    /// The arcs that lead to `vertex`. Past the last vertex there are none.
    #[inline(always)]
    fn list(&self, vertex: u32) -> Range<u32> {
        self.offsets.get(vertex)..self.offsets.get(vertex.saturating_add(1))
    }

    /// Where `N` of the `arcs`, `stride` apart, come from. Past their end the last is repeated, and with
    /// no arcs they are any vertices.
    #[inline(always)]
    fn sources<const N: usize>(&self, arcs: Range<u32>, stride: u32) -> [u32; N] {
        let sources = self.sources.up_to(arcs.end.wrapping_sub(1));
        core::array::from_fn(|probe| sources.get(arcs.start.saturating_add(probe as u32 * stride)))
    }

    #[inline(always)]
    fn any_visited<const N: usize>(&self, vertices: [u32; N]) -> bool {
        let bits = vertices.map(|vertex| self.visited.bit(self.warp, vertex));
        bits.into_iter().fold(0, |any, bit| any | bit) & 1 != 0
    }
}
