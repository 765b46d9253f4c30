//! The context of one call of a task.

use super::deque::{Deque, Entry, Span};
use crate::platform::{Flags, Warp};
use crate::task::{Context, SPAWN_LIMIT, Task};
use core::ops::Range;

/// Holds what a lane spawns until its warp has come together again.
pub struct Spawns<'a, T: Task, W> {
    warp: W,
    output: &'a mut T::Output,
    /// The first `len` count, latest first. Each spawn shifts them up, since an array stays in
    /// registers only if all its indices are constants.
    entries: [Entry<T::Item>; SPAWN_LIMIT as usize],
    len: u32,
}

impl<'a, T: Task, W: Warp> Spawns<'a, T, W> {
    /// Unused entries copy `parent`. Children tend to resemble it, so that costs least.
    #[inline(always)]
    pub fn new(warp: W, output: &'a mut T::Output, parent: T::Item) -> Self {
        Self {
            warp,
            output,
            entries: [Entry {
                item: parent,
                span: Span::PLAIN,
            }; _],
            len: 0,
        }
    }

    #[inline(always)]
    #[track_caller]
    fn add(&mut self, entry: Entry<T::Item>) {
        assert!(
            self.len < T::MAX_SPAWNS,
            "the task spawned more than its `MAX_SPAWNS`"
        );
        for index in (1..T::MAX_SPAWNS as usize).rev() {
            self.entries[index] = self.entries[index - 1];
        }
        self.entries[0] = entry;
        self.len += 1;
    }

    /// Collective. Moves every lane's spawns to the deque, the latest on top.
    #[inline(always)]
    pub fn append_to(self, deque: &mut Deque<T, W>) {
        for index in (0..T::MAX_SPAWNS).rev() {
            deque.append(index < self.len, self.entries[index as usize]);
        }
        self.warp.sync();
    }
}

impl<T: Task, W: Warp> Context<T> for Spawns<'_, T, W> {
    #[inline(always)]
    fn spawn(&mut self, item: T::Item) {
        self.add(Entry {
            item,
            span: Span::PLAIN,
        });
    }

    #[inline(always)]
    fn spawn_range(&mut self, parent: T::Item, Range { start, end }: Range<u32>) {
        assert!(T::RANGES, "a task that spawns ranges must set `RANGES`");
        if start < end {
            self.add(Entry {
                item: parent,
                span: Span { start, end },
            });
        }
    }

    #[inline(always)]
    fn output(&mut self) -> &mut T::Output {
        self.output
    }

    #[inline(always)]
    fn raise(&mut self, reason: Flags) {
        self.warp.raise(reason);
    }
}
