//! A wide pass: every warp runs an equal share of a frontier's indices, so a hub needs no special case.
//!
//! The frontier's indices are numbered by its offsets. A warp finds the entry of its first number, and then moves
//! a window of one entry a lane along the frontier.

use super::pass::Pass;
use crate::audit::Mode;
use crate::protocol::Span;
use crate::protocol::rounds::Extent;
use crate::rows::{ROWS, each_row, has, rows_where};
use crate::scheduler::executor::{Entry, Stored};
use crate::{Task, Warp};

/// One lane's entry of the window.
#[derive(Clone, Copy)]
struct Window<Stored> {
    item: Stored,
    /// The number of its first index.
    offset: u32,
    /// What turns a number into one of its indices.
    to_index: u32,
}

impl<T: Task, M: Mode, W: Warp> Pass<'_, T, M, W> {
    /// Collective. Runs this warp's share of the input, or defers it once the output is nearly full.
    #[inline(always)]
    pub fn run_wide(&mut self) {
        let (
            warp,
            Extent {
                entries,
                first_entries,
                first_indices: total,
            },
        ) = (self.warp, self.plan.extent);
        if T::RANGES {
            // The indices of these entries have no 32-bit numbers.
            self.for_each(
                first_entries,
                entries,
                #[inline(always)]
                |pass, position, _| pass.defer(pass.read(position)),
            );
        }
        let share = u64::from(total.div_ceil(warp.count().max(1)).div_ceil(warp.lanes()))
            * u64::from(warp.lanes());
        let bound = |rank: u32| (u64::from(rank) * share).min(total.into()) as u32;
        let (mut next, end) = (
            bound(warp.interleaved_index()),
            bound(warp.interleaved_index() + 1),
        );
        if warp.any(next == end) {
            return;
        }
        let mut position = if T::RANGES { self.find(next) } else { next } + warp.lane();
        // A lane that panicked does not vote, which ends both loops.
        while warp.all(next < end) && warp.any(position < first_entries) {
            let entry = self.input.read(warp, position);
            let (offset, after) = match position < first_entries {
                true => {
                    let offset = self.input.offset(warp, position);
                    (offset, offset.wrapping_add(entry.span.len()))
                }
                false => (total, total),
            };
            let window_end = warp.shuffle(after, warp.lanes() - 1).min(end);
            let window = Window {
                item: entry.item,
                offset,
                to_index: entry.span.start.wrapping_sub(offset),
            };
            // Rows take no branch between their loads, so they have only children, and no single items.
            let by_rows = self.geometry().has_rows
                && !(T::SINGLES && warp.any(entry.span.start == Span::ITSELF && offset < after));
            while warp.all(next < window_end && !self.output.is_full) {
                let count =
                    (window_end - next).min(if by_rows { ROWS as u32 } else { 1 } * warp.lanes());
                self.run_batch(
                    window,
                    Span {
                        start: next,
                        end: next + count,
                    },
                    by_rows,
                );
                // A compiler barrier. Without it the batch's last test would be this loop's branch too, and the GPU's
                // compiler would take that for a spin-wait and guard every collective here.
                warp.keep_order();
                next += count;
            }
            if warp.any(self.output.is_full) {
                let (start, end) = (offset.max(next), after.min(window_end));
                let span = Span {
                    start: window.to_index.wrapping_add(start),
                    end: window.to_index.wrapping_add(end),
                };
                self.defer(Entry { span, ..entry }.only_if(start < end));
            }
            next = window_end;
            position += warp.lanes();
        }
    }

    /// Collective. Keeps each lane's entry for a later pass. Breadth first, it stays apart from the next generation.
    #[inline(always)]
    fn defer(&mut self, entry: Entry<Stored<T, M>>) {
        match Self::IS_BREADTH_FIRST {
            true => self.side.push(entry, 0.0),
            false => self.append(entry),
        }
    }

    /// Collective. The position of the entry that holds the index with this `number`, by a search with a probe
    /// on each lane.
    #[inline(always)]
    fn find(&self, number: u32) -> u32 {
        let warp = self.warp;
        let (mut first, mut len) = (0, self.plan.extent.first_entries);
        while warp.any(len > 1) {
            let step = len.div_ceil(warp.lanes() + 1);
            let probe = (warp.lane() + 1) * step;
            let passed = warp
                .ballot(probe < len && self.input.offset(warp, first + probe) <= number)
                .count_ones();
            first += passed * step;
            len = step.min(len - passed * step);
        }
        first
    }

    /// Collective. Runs the indices with these `numbers`, which lie in the window: one a lane, or several rows of
    /// them. Each stage is done for all rows before the next, so that their loads overlap.
    #[inline(always)]
    fn run_batch(&mut self, window: Window<Stored<T, M>>, numbers: Span, by_rows: bool) {
        let (warp, task) = (self.warp, self.executor.task);
        self.output.totals.ran += u64::from(if warp.is_leader() { numbers.len() } else { 0 });
        // Without an audit, a lane with no index has a copy of a real child, so asking about it needs no branch.
        let is_promising = |item, may_run: bool| {
            ((may_run || T::RANGES && !M::IS_INSTRUMENTED) && task.is_worth_running(item)) & may_run
        };
        let (items, mut rows);
        if by_rows {
            let mut runnable = 0;
            items = each_row(
                #[inline(always)]
                |row| {
                    let (item, may_run) = self.load_row(window, numbers, row, |stored, index| {
                        task.child(M::item(stored), index)
                    });
                    runnable |= u32::from(may_run) << row;
                    item
                },
            );
            warp.keep_order();
            rows = rows_where(
                #[inline(always)]
                |row| is_promising(items[row], has(runnable, row)),
            );
        } else {
            let (item, may_run) = self.load_row(window, numbers, 0, |stored, index| {
                self.executor.item(stored, index)
            });
            (items, rows) = ([item; ROWS], is_promising(item, may_run).into());
        }
        // Often few are promising, so each lane takes its own next one.
        while warp.any(rows != 0) {
            // An array stays in registers only if its indices are constant.
            let item = (0..ROWS).fold(items[0], |last, row| {
                if self.geometry().has_rows && has(rows, row) {
                    items[row]
                } else {
                    last
                }
            });
            let spawns = self.executor.run(warp, rows != 0, item, self.task_output);
            rows &= u32::MAX.unbounded_shr(rows.leading_zeros() + 1);
            self.drain(
                spawns,
                #[inline(always)]
                |pass, entry| pass.append(entry),
            );
        }
    }

    /// Collective. Consumes this lane's index in a `row` of the `numbers`. Returns the item that `make` gives for
    /// it, and whether that may run.
    #[inline(always)]
    fn load_row(
        &self,
        window: Window<Stored<T, M>>,
        numbers: Span,
        row: usize,
        make: impl FnOnce(Stored<T, M>, u32) -> T::Item,
    ) -> (T::Item, bool) {
        let (warp, last, row_start) = (
            self.warp,
            numbers.len().wrapping_sub(1),
            row as u32 * self.warp.lanes(),
        );
        let (mut stored, mut index) = (window.item, Span::ITSELF);
        if T::RANGES {
            // Lanes past the end repeat the last index, since a branch would keep the rows' loads apart.
            let number = numbers
                .start
                .wrapping_add((warp.lane().min(last) + row_start).min(last));
            let owner = owner_of(warp, window.offset, number);
            (stored, index) = (
                warp.shuffle_value(stored, owner),
                warp.shuffle(window.to_index, owner).wrapping_add(number),
            );
        }
        let may_run = numbers.len().saturating_sub(warp.lane()) > row_start
            && self.executor.consume(stored, index);
        (
            if may_run || !M::IS_INSTRUMENTED {
                make(stored, index)
            } else {
                M::item(stored)
            },
            may_run,
        )
    }
}

/// Collective. The last lane whose `offset` is at most this lane's `number`, by binary search.
#[inline(always)]
fn owner_of(warp: impl Warp, offset: u32, number: u32) -> u32 {
    let mut lane = 0;
    for bit in (0..warp.lanes().trailing_zeros()).rev() {
        lane |= u32::from(warp.shuffle(offset, lane | 1 << bit) <= number) << bit;
    }
    lane
}
