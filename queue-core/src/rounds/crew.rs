//! What every pass has at hand.

use super::pile::{Entry, Pile};
use super::writer::Writer;
use super::{Ordered, Span, Witness};
use crate::Warp;

/// An item of `T` as it is stored under the witness `A`.
pub type Wire<T, A> = <A as Witness>::Wire<<T as Ordered>::Item>;
pub type Output<'a, T, A, W> = Writer<'a, Wire<T, A>, W>;

/// A pile that is being read.
#[derive(Clone, Copy)]
pub struct Input<Wire> {
    pub pile: Pile<Wire>,
    pub entries: u32,
    /// Modulo 2<sup>32</sup>.
    pub indices: u32,
}

#[derive(Clone, Copy)]
pub struct Crew<'a, T, A, W> {
    pub warp: W,
    pub task: &'a T,
    pub witness: &'a A,
}

impl<T: Ordered, A: Witness, W: Warp> Crew<'_, T, A, W> {
    /// Collective. Deals the numbers below `count` out to the launch's lanes, and calls `act` on all
    /// lanes of this warp for each row, with whether the number is one of them.
    #[inline(always)]
    pub fn deal(&self, count: u32, mut act: impl FnMut(u32, bool)) {
        let warp = self.warp;
        let mut number = warp.spread_index() * warp.lanes() + warp.lane();
        while warp.any(number < count) {
            act(number, number < count);
            number += warp.count() * warp.lanes();
        }
    }

    #[inline(always)]
    pub fn priority(&self, entry: Entry<Wire<T, A>>) -> f32 {
        let priority = if entry.is_some() {
            self.task.priority(A::item(entry.wire))
        } else {
            0.0
        };
        // Neither a NaN nor a negative zero gets through, so the bits order as the numbers do.
        #[allow(clippy::manual_clamp)]
        priority.max(0.0).min(f32::MAX).abs()
    }

    #[inline(always)]
    fn span(&self, item: T::Item) -> Span {
        let indices = self.task.indices(item);
        Span {
            start: indices.start,
            end: indices.end,
        }
    }

    /// Makes the entry of a kept item. One that must wait for the audit to grow marks `output`.
    #[inline(always)]
    fn admit(
        &self,
        item: T::Item,
        span: Span,
        output: &mut Output<'_, T, A, W>,
    ) -> Entry<Wire<T, A>> {
        Entry::when(span.start < span.end, || {
            let (wire, may_run) = self.witness.admit(item, span);
            if !may_run {
                output.totals.most = u32::MAX;
            }
            Entry { wire, span }
        })
    }

    /// Makes the entry of a kept item whose span is not known yet.
    #[inline(always)]
    pub fn entry(&self, item: T::Item, output: &mut Output<'_, T, A, W>) -> Entry<Wire<T, A>> {
        self.admit(item, self.span(item), output)
    }

    /// Collective. Appends each lane's kept item to `output`.
    #[inline(always)]
    pub fn keep(&self, item: Option<T::Item>, output: &mut Output<'_, T, A, W>) {
        let (is_kept, item) = (item.is_some(), item.unwrap_or(bytemuck::Zeroable::zeroed()));
        let entry = Entry::when(is_kept, || self.entry(item, output));
        self.hand_on(entry, output);
    }

    /// Collective. Appends each lane's entry to `output`.
    #[inline(always)]
    pub fn hand_on(&self, entry: Entry<Wire<T, A>>, output: &mut Output<'_, T, A, W>) {
        output.push(entry, self.priority(entry));
    }

    /// Notes that one index of an entry is being run.
    #[inline(always)]
    pub fn retire(&self, wire: Wire<T, A>, index: u32) {
        self.witness.retire(
            wire,
            Span {
                start: index,
                end: index.wrapping_add(1),
            },
        );
    }

    /// Runs a child or a seed, and makes its entry if it is kept.
    #[inline(always)]
    pub fn run(&self, item: T::Item, output: &mut Output<'_, T, A, W>) -> Entry<Wire<T, A>> {
        // Asked first and not looked at until after, so that its loads overlap with the task's.
        let span = self.span(item);
        Entry::when(self.task.run(item), || self.admit(item, span, output))
    }

    /// Collective. Drops all entries.
    #[inline(always)]
    pub fn drop_all(&self, input: Input<Wire<T, A>>) {
        if size_of::<A>() > 0 {
            self.deal(input.entries, |position, is_dealt| {
                let entry = Entry::when(is_dealt, || input.pile.read(self.warp, position));
                self.witness.retire(entry.wire, entry.span);
            });
        }
    }

    /// This entry, unless it is stale and so dropped.
    #[inline(always)]
    pub fn fresh(&self, entry: Entry<Wire<T, A>>) -> Entry<Wire<T, A>> {
        let is_stale = entry.is_some() && self.task.is_stale(A::item(entry.wire));
        if is_stale {
            self.witness.retire(entry.wire, entry.span);
        }
        entry.only_if(!is_stale)
    }
}
