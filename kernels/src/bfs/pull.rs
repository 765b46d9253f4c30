//! Finding the unvisited vertices that have a visited neighbour.

use super::visited::{Column, ROWS, Visited, each_row, has, rows_where};
use crate::graph::Csr;
use core::ops::Range;
use warpq::Warp;

/// The arcs of each vertex that are tested for all rows at once. Most searches end there.
const FIRST_PROBES: u32 = 2;
/// The arcs of one vertex that are then tested at once.
const PROBES: u32 = ROWS as u32;
/// After so many of a list's arcs, the whole warp searches the rest.
const LONG_LIST: u32 = FIRST_PROBES + 4 * PROBES;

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
        let sources =
            each_row(|row| self.sources::<{ FIRST_PROBES as usize }>(lists[row].clone(), 1));
        let found = rows_where(|row| self.any_visited(sources[row])) & !empty;
        (found | self.search_on(column, long & !found), rows & empty)
    }

    /// Collective. Goes on past the first probes. Each lane takes its `rows` one by one, at its own pace.
    #[inline(always)]
    fn search_on(&self, column: Column, mut rows: u32) -> u32 {
        let (mut found, mut tested) = (0, FIRST_PROBES);
        while self.warp.any(rows != 0) {
            let row = rows.trailing_zeros() % 8;
            let list = self
                .backward
                .arcs_if(rows != 0, column.vertex(row as usize));
            let rest = list.start.saturating_add(tested)..list.end;
            let (mut is_hit, mut is_over) =
                (self.probe(rest.clone()), rest.len() <= PROBES as usize);
            tested += PROBES;
            let needs_help = !is_hit && !is_over && tested >= LONG_LIST;
            is_hit |= self.search_together(needs_help, rest.start.saturating_add(PROBES)..rest.end);
            is_over |= needs_help;
            if is_hit || is_over {
                found |= u32::from(is_hit) << row;
                (rows, tested) = (rows & rows.wrapping_sub(1), FIRST_PROBES);
            }
        }
        found
    }

    /// Collective. Whether one of the first [`PROBES`] of each lane's `arcs` is from a visited vertex.
    ///
    /// Adjacent lanes load one list together, which takes the cache one look in place of eight.
    #[inline(always)]
    fn probe(&self, arcs: Range<u32>) -> bool {
        let warp = self.warp;
        if warp.lanes() < PROBES {
            return arcs
                .take(PROBES as usize)
                .any(|arc| self.any_visited([self.backward.target(arc)]));
        }
        let lists_at_once = warp.lanes() / PROBES;
        let sources = each_row(
            #[inline(always)]
            |turn| {
                let owner = turn as u32 * lists_at_once + warp.lane() / PROBES;
                let [start, end] = warp.shuffle_value([arcs.start, arcs.end], owner);
                let arc = start.saturating_add(warp.lane() % PROBES);
                self.backward.target(if arc < end { arc } else { u32::MAX })
            },
        );
        let hits = rows_where(|turn| self.any_visited([sources[turn]]));
        let of_group =
            (0..PROBES.ilog2()).fold(hits, |hits, bit| hits | warp.shuffle_xor(hits, 1 << bit));
        has(
            warp.shuffle(of_group, warp.lane() % lists_at_once * PROBES),
            (warp.lane() / lists_at_once) as usize,
        )
    }

    /// Collective. Searches the `arcs` of each lane that `needs_help`, with all lanes.
    #[inline(always)]
    fn search_together(&self, needs_help: bool, arcs: Range<u32>) -> bool {
        let warp = self.warp;
        let (mut lanes, mut found) = (warp.ballot(needs_help), false);
        while lanes != 0 {
            let lane = lanes.trailing_zeros();
            let [mut next, end] = warp.shuffle_value([arcs.start, arcs.end], lane);
            let mut is_hit = false;
            while warp.any(next < end && !is_hit) {
                let sources =
                    self.sources::<4>(next.saturating_add(warp.lane())..end, warp.lanes());
                is_hit = warp.any(self.any_visited(sources));
                next = next.saturating_add(4 * warp.lanes());
            }
            found |= is_hit && warp.lane() == lane;
            lanes &= lanes - 1;
        }
        found
    }

    /// Where `N` of the `arcs`, `stride` apart, come from. Past their end the last is repeated.
    #[inline(always)]
    fn sources<const N: usize>(&self, arcs: Range<u32>, stride: u32) -> [u32; N] {
        let last = arcs.end.saturating_sub(1);
        core::array::from_fn(|probe| {
            self.backward
                .target(arcs.start.saturating_add(probe as u32 * stride).min(last))
        })
    }

    #[inline(always)]
    fn any_visited<const N: usize>(&self, vertices: [u32; N]) -> bool {
        let bits = vertices.map(|vertex| self.visited.bit(self.warp, self.earlier, vertex));
        bits.into_iter().fold(0, |any, bit| any | bit) & 1 != 0
    }
}
