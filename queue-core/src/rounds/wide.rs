//! A wide pass: every warp runs an equal share of a pile's indices, so a hub needs no special case.

use super::crew::{Crew, Input, Output, Wire};
use super::pile::Entry;
use super::{Ordered, Span, Witness};
use crate::Warp;
use crate::rows::{ROWS, each_row, has, rows_where};

impl<T: Ordered, A: Witness, W: Warp> Crew<'_, T, A, W> {
    /// Collective. Runs this warp's share of `input`, which has fewer than 2<sup>32</sup> indices.
    #[inline(always)]
    pub fn run_wide(&self, input: Input<Wire<T, A>>, output: &mut Output<'_, T, A, W>) {
        let (warp, total) = (self.warp, input.indices);
        let share = u64::from(total.div_ceil(warp.count().max(1)).div_ceil(warp.lanes()))
            * u64::from(warp.lanes());
        let bound = |rank: u32| (u64::from(rank) * share).min(total.into()) as u32;
        let (mut next, end) = (bound(warp.spread_index()), bound(warp.spread_index() + 1));
        if warp.any(next == end) {
            return;
        }
        let mut position = self.find(input, next) + warp.lane();
        // Each turn takes a window of one entry a lane. A lane that panicked has no vote.
        while warp.all(next < end) && warp.any(position < input.entries) {
            let entry = input.pile.read(warp, position);
            let (before, after) = match position < input.entries {
                true => {
                    let before = input.pile.indices_before(warp, position);
                    (before, before.wrapping_add(entry.span.len()))
                }
                false => (total, total),
            };
            let window_end = warp.shuffle(after, warp.lanes() - 1).min(end);
            let first_index = entry.span.start.wrapping_sub(before);
            while warp.all(next < window_end && !output.is_full) {
                let count = (window_end - next).min(ROWS as u32 * warp.lanes());
                self.run_batch(
                    entry.wire,
                    before,
                    first_index,
                    Span {
                        start: next,
                        end: next + count,
                    },
                    output,
                );
                next += count;
            }
            if warp.any(output.is_full) {
                let left = Span {
                    start: before.max(next),
                    end: after.min(window_end),
                };
                let span = Span {
                    start: first_index.wrapping_add(left.start),
                    end: first_index.wrapping_add(left.end),
                };
                self.hand_on(
                    Entry { span, ..entry }.only_if(left.start < left.end),
                    output,
                );
            }
            next = window_end;
            position += warp.lanes();
        }
    }

    /// Collective. The position of the entry that holds the pile's index number `wanted`.
    #[inline(always)]
    fn find(&self, input: Input<Wire<T, A>>, wanted: u32) -> u32 {
        let warp = self.warp;
        let (mut first, mut len) = (0, input.entries);
        while warp.any(len > 1) {
            let step = len.div_ceil(warp.lanes() + 1);
            let probe = (warp.lane() + 1) * step;
            let passed = warp
                .ballot(probe < len && input.pile.indices_before(warp, first + probe) <= wanted)
                .count_ones();
            first += passed * step;
            len = step.min(len - passed * step);
        }
        first
    }

    /// Collective. Runs the pile's indices with these `numbers`, which lie in the lanes' entries. Each
    /// stage is done for all rows before the next, so that their loads overlap.
    #[inline(always)]
    fn run_batch(
        &self,
        wire: Wire<T, A>,
        before: u32,
        first_index: u32,
        numbers: Span,
        output: &mut Output<'_, T, A, W>,
    ) {
        let (warp, task) = (self.warp, self.task);
        let (last, own) = (
            numbers.len().wrapping_sub(1),
            numbers.len().saturating_sub(warp.lane()),
        );
        let (first, is_own) = (warp.lane().min(last), |row: usize| {
            own > row as u32 * warp.lanes()
        });
        // Lanes past the end repeat the last index, since a branch would keep the rows' loads apart.
        let children = each_row(
            #[inline(always)]
            |row| {
                let number = numbers
                    .start
                    .wrapping_add((first + row as u32 * warp.lanes()).min(last));
                let owner = warp.last_lane_within(before, number);
                let (wire, index) = (
                    warp.shuffle_value(wire, owner),
                    warp.shuffle(first_index, owner).wrapping_add(number),
                );
                if is_own(row) {
                    self.retire(wire, index);
                }
                task.child(A::item(wire), index)
            },
        );
        warp.issue_loads();
        let mut rows = rows_where(|row| task.is_worth_running(children[row]) & is_own(row));
        output.totals.ran += u64::from(if warp.is_leader() { numbers.len() } else { 0 });
        // Few are promising, so each lane takes its own next one.
        while warp.any(rows != 0) {
            // An array stays in registers only if its indices are constant.
            let child = (0..ROWS).fold(children[0], |last, row| {
                if has(rows, row) { children[row] } else { last }
            });
            let entry = Entry::when(rows != 0, || self.run(child, output));
            rows &= u32::MAX.unbounded_shr(rows.leading_zeros() + 1);
            self.hand_on(entry, output);
        }
    }
}
