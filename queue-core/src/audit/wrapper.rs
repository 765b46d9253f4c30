//! The audit of a task.

use super::{Ledger, Tagged, Verdict};
use crate::platform::Flags;
use crate::trace::Tracer;
use crate::{Context, Param, Task};
use core::ops::Range;

/// What an instrumented entry point is given. Either part may be off.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Instruments<'a> {
    /// Where consumption is marked.
    pub ledger: Ledger<'a>,
    /// Where the timeline is logged.
    pub tracer: Tracer<'a>,
}

/// `T`, with every item tagged when it is spawned and marked when it is run. A faulty item is
/// recorded and not run, so that one fault is counted once.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Audited<'a, T: Task> {
    /// The audit and the timeline.
    pub instruments: Instruments<'a>,
    /// The task under audit.
    pub task: T,
}

impl<T: Task> Task for Audited<'_, T> {
    type Item = Tagged<T::Item>;
    type Output = T::Output;
    const MAX_SPAWNS: u32 = if T::MAX_SPAWNS == 0 { 1 } else { T::MAX_SPAWNS };
    const RANGES: bool = T::RANGES;

    #[inline(always)]
    fn run(&self, tagged: Self::Item, cx: &mut impl Context<Self>) {
        match self
            .instruments
            .ledger
            .try_consume(tagged.id(), tagged.is_whole())
        {
            Some(Verdict::Good) => {
                let mut tagging = Tagging {
                    ledger: &self.instruments.ledger,
                    hash: tagged.hash(),
                    cx,
                };
                self.task.run(tagged.item(), &mut tagging);
            }
            Some(Verdict::Faulty) => {}
            None => {
                // The item waits until the host has grown the bitmap.
                cx.spawn(tagged);
                cx.raise(Flags::GROW_LEDGER);
            }
        }
    }

    /// A range's parent carries the id that index 0 would have.
    #[inline(always)]
    fn child(&self, parent: Self::Item, index: u32) -> Self::Item {
        let child = match parent.is_whole() {
            true => self.task.child(parent.item(), index),
            false => parent.item(),
        };
        parent.derive(parent.id().wrapping_add(index.into()), child)
    }

    #[inline(always)]
    fn tracer(&self) -> Option<Tracer<'_>> {
        Some(self.instruments.tracer)
    }
}

/// The context that the task under audit sees.
struct Tagging<'a, 'l, C> {
    ledger: &'a Ledger<'l>,
    hash: u32,
    cx: &'a mut C,
}

impl<'l, T: Task, C: Context<Audited<'l, T>>> Context<T> for Tagging<'_, 'l, C> {
    #[inline(always)]
    fn spawn(&mut self, item: T::Item) {
        self.cx
            .spawn(Tagged::new(self.ledger.issue(self.hash, 1), item));
    }

    #[inline(always)]
    fn spawn_range(&mut self, parent: T::Item, indices: Range<u32>) {
        if !indices.is_empty() {
            let first = self.ledger.issue(self.hash, indices.end - indices.start);
            self.cx.spawn_range(
                Tagged::new(first.wrapping_sub(indices.start.into()), parent),
                indices,
            );
        }
    }

    #[inline(always)]
    fn output(&mut self) -> &mut T::Output {
        self.cx.output()
    }

    #[inline(always)]
    fn raise(&mut self, reason: Flags) {
        self.cx.raise(reason);
    }
}
