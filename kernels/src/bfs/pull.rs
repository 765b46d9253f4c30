//! Finding the unvisited vertices that have a visited neighbour.
//!
//! Most searches end at one of a vertex's first arcs, which each lane tests for all its rows at once. The
//! warp then shares out the unfinished lists, in waves that test more arcs of each as fewer are left.

use super::visited::{Column, ROWS, Visited, each_row, has, rows_where};
use crate::graph::Csr;
use core::ops::Range;
use warpq::Warp;

/// The arcs of each vertex that its own lane tests.
const FIRST_PROBES: u32 = 2;

/// One sweep's view of the graph.
#[derive(Clone, Copy)]
pub struct Pull<'a, W> {
    pub warp: W,
    pub backward: Csr<'a>,
    pub visited: Visited<'a>,
    /// The sweeps before this one.
    pub earlier: u32,
}

impl<W: Warp> Pull<'_, W> {
    /// Collective. Of the `rows` of each lane's column, those with an arc from a visited vertex, and those
    /// with no arc from any.
    #[inline(always)]
    pub fn search(&self, column: Column, rows: u32) -> (u32, u32) {
        let lists = each_row(|row| self.backward.arcs_if(has(rows, row), column.vertex(row)));
        let empty = rows_where(|row| lists[row].is_empty());
        let long = rows_where(|row| lists[row].len() > FIRST_PROBES as usize);
        let sources = each_row(|row| [0, 1].map(|probe| self.source(lists[row].clone(), probe)));
        let mut found =
            rows_where(|row| self.is_visited(sources[row][0]) | self.is_visited(sources[row][1]));
        let (mut unfinished, mut tested) = (long & !found, FIRST_PROBES);
        while self.warp.any(unfinished != 0) {
            let wave = Self {
                warp: self.warp.afresh(),
                ..*self
            }
            .wave(column, unfinished, tested);
            found |= wave.found;
            unfinished &= !wave.finished;
            tested = tested.saturating_add(wave.width);
        }
        (found, rows & empty)
    }

    /// Collective. Tests the arcs after the first `tested` in the lists of all lanes' `rows`.
    #[inline(always)]
    fn wave(&self, column: Column, rows: u32, tested: u32) -> Wave {
        let (warp, lanes) = (self.warp, self.warp.lanes());
        // The lists are numbered in order of lane and row.
        let before = warp.running_sum(rows.count_ones()) - rows.count_ones();
        let lists = warp.shuffle(before + rows.count_ones(), lanes - 1);
        let width = (ROWS as u32 * lanes) >> lists.min(lanes).next_power_of_two().trailing_zeros();
        let (mut wave, mut first) = (
            Wave {
                width,
                found: 0,
                finished: 0,
            },
            0,
        );
        while warp.any(first < lists) {
            let number = first + warp.lane();
            let owner = warp.last_lane_within(before, number);
            let row = nth_row(
                warp.shuffle(rows, owner),
                number.wrapping_sub(warp.shuffle(before, owner)),
            );
            let list = self
                .backward
                .arcs_if(number < lists, column.of_lane(owner).vertex(row));
            let rest = list.start.saturating_add(tested)..list.end;
            let hits = self.probe(rest.clone(), width);
            let ends = hits | warp.ballot(rest.len() <= width as usize);
            let place =
                |row: usize| (before + (rows % (1 << row)).count_ones()).wrapping_sub(first);
            let own =
                |lists: u32| rows & rows_where(|row| lists.unbounded_shr(place(row)) & 1 != 0);
            wave.found |= own(hits);
            wave.finished |= own(ends);
            first += lanes;
        }
        wave
    }

    /// Collective. A bit for each lane, one of whose first `width` `arcs` is from a visited vertex. Adjacent
    /// lanes load one list together.
    #[inline(always)]
    fn probe(&self, arcs: Range<u32>, width: u32) -> u32 {
        let warp = self.warp;
        let slot = |turn: usize| turn as u32 * warp.lanes() + warp.lane();
        let list = |turn: usize| slot(turn) >> width.trailing_zeros();
        let sources = each_row(
            #[inline(always)]
            |turn| {
                let [start, end] = warp.shuffle_value([arcs.start, arcs.end], list(turn));
                self.source(start..end, slot(turn) & (width - 1))
            },
        );
        let hits = each_row(|turn| u32::from(self.is_visited(sources[turn])) << list(turn));
        warp.reduce(
            hits.into_iter().fold(0, |all, hit| all | hit),
            |all, more| all | more,
        )
    }

    /// Where the arc at `place` of `arcs` comes from; or past their end, no vertex.
    #[inline(always)]
    fn source(&self, arcs: Range<u32>, place: u32) -> u32 {
        self.backward.target(if (place as usize) < arcs.len() {
            arcs.start + place
        } else {
            u32::MAX
        })
    }

    #[inline(always)]
    fn is_visited(&self, vertex: u32) -> bool {
        self.visited.has(self.warp, self.earlier, vertex)
    }
}

/// What a wave did for one lane.
struct Wave {
    /// The arcs of each list that it tested.
    width: u32,
    /// The rows that have a visited neighbour.
    found: u32,
    /// Those, and the rows whose lists have ended.
    finished: u32,
}

/// The one of `rows` that has so many `lower` ones.
#[inline(always)]
fn nth_row(rows: u32, lower: u32) -> usize {
    [4, 2, 1].into_iter().fold(0, |row, step| {
        if (rows % (1 << (row + step))).count_ones() <= lower {
            row + step
        } else {
            row
        }
    })
}
