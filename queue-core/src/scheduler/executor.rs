//! Making, running and auditing a task's items. Both schedulers do all of that through this.

use crate::audit::{Instruments, Mode};
use crate::platform::{Flags, Warp, in_words};
use crate::protocol::{Results, RunArguments, Seeds, Span, TaskLayout};
use crate::task::{Context, Order, SPAWN_LIMIT, Task};
use bytemuck::{Pod, Zeroable};
use core::ops::Range;

/// An item of `T` as it is stored in mode `M`.
pub type Stored<T, M> = <M as Mode>::Stored<<T as Task>::Item>;

/// What a queue's code needs to know of its entries.
pub trait EntryKind {
    /// An item as it is stored.
    type Stored: Pod;
    const LAYOUT: TaskLayout;
    /// Whether spans are stored. If not, each is [`Span::SINGLE`].
    const HAS_RANGES: bool = Self::LAYOUT.has_ranges;
}

impl<T: Task, M: Mode> EntryKind for (T, M) {
    type Stored = Stored<T, M>;
    const LAYOUT: TaskLayout = TaskLayout::of::<T, M>();
}

/// A single item, or a range and its parent.
///
/// An empty span stands for no entry. An `Option` would leave its payload undefined, which the GPU's compiler then
/// keeps in registers throughout the kernel.
#[derive(Clone, Copy)]
pub struct Entry<Stored> {
    pub item: Stored,
    pub span: Span,
}

impl<Stored: Pod> Entry<Stored> {
    /// What `make` gives if `condition` holds, and else no entry.
    #[inline(always)]
    pub fn when(condition: bool, make: impl FnOnce() -> Self) -> Self {
        match condition {
            true => make(),
            false => Self {
                item: Stored::zeroed(),
                span: Span::zeroed(),
            },
        }
    }

    #[inline(always)]
    pub fn is_some(&self) -> bool {
        self.span.len() > 0
    }

    /// This entry if `condition` holds, and else none.
    #[inline(always)]
    pub fn only_if(mut self, condition: bool) -> Self {
        self.span.end = if condition {
            self.span.end
        } else {
            self.span.start
        };
        self
    }
}

/// A task, with its run's seeds and instruments.
#[derive(Clone, Copy)]
pub struct Executor<'a, T, M> {
    pub task: &'a T,
    pub seeds: &'a Seeds,
    pub results: &'a Results<'a>,
    pub instruments: &'a Instruments<'a, M>,
}

impl<'a, T: Task, M: Mode> Executor<'a, T, M> {
    /// Whether an entry may be a single item. Depth first seeds are; in rounds they run without being stored.
    const STORES_SINGLES: bool = T::SINGLES || matches!(T::ORDER, Order::DepthFirst);

    #[inline(always)]
    pub fn new(task: &'a T, run: &'a RunArguments<'a, M>) -> Self {
        Self {
            task,
            seeds: &run.seeds,
            results: &run.results,
            instruments: &run.instruments,
        }
    }

    /// The seed with this `number`, which is also its id.
    ///
    /// # Safety
    /// The number is below the count of seeds.
    #[inline(always)]
    pub unsafe fn seed(&self, number: u32) -> Entry<Stored<T, M>> {
        // SAFETY: the caller's promise, and the engine's for the items.
        let item = unsafe { self.seeds.get(self.task, number) };
        Entry {
            item: M::store(item, || u64::from(number).wrapping_sub(Span::ITSELF.into())),
            span: Span::SINGLE,
        }
    }

    /// Marks the `index` of an entry as consumed, and says whether it may run. One that is damaged or repeated
    /// may not, so that each fault is counted once.
    #[inline(always)]
    pub fn consume(&self, stored: Stored<T, M>, index: u32) -> bool {
        self.instruments.consume::<T::Item>(stored, Span::of(index))
    }

    /// Marks all of an entry as consumed, without running it.
    #[inline(always)]
    pub fn discard(&self, entry: Entry<Stored<T, M>>) {
        self.instruments.consume::<T::Item>(entry.item, entry.span);
    }

    /// The item at `index` of an entry.
    #[inline(always)]
    pub fn item(&self, stored: Stored<T, M>, index: u32) -> T::Item {
        match T::RANGES && (!Self::STORES_SINGLES || index != Span::ITSELF) {
            true => self.task.child(M::item(stored), index),
            false => M::item(stored),
        }
    }

    /// Consumes and runs the `index` of an entry, if this lane `has_one`.
    #[inline(always)]
    pub fn run_index(
        &self,
        warp: impl Warp,
        has_one: bool,
        stored: Stored<T, M>,
        index: u32,
        output: &mut T::Output,
    ) -> Spawns<Stored<T, M>> {
        let may_run = has_one && self.consume(stored, index);
        let item = if may_run {
            self.item(stored, index)
        } else {
            M::item(stored)
        };
        self.run(warp, may_run, item, output)
    }

    /// Runs an item that has been consumed, if this lane `has_one`.
    #[inline(always)]
    pub fn run(
        &self,
        warp: impl Warp,
        has_one: bool,
        item: T::Item,
        output: &mut T::Output,
    ) -> Spawns<Stored<T, M>> {
        self.with_context(
            warp,
            item,
            output,
            #[inline(always)]
            |cx| {
                if has_one {
                    self.task.run(item, cx);
                }
            },
        )
    }

    /// Collects what `body` spawns, and raises the reasons to stop that come of it.
    #[inline(always)]
    pub fn with_context(
        &self,
        warp: impl Warp,
        parent: T::Item,
        output: &mut T::Output,
        body: impl FnOnce(&mut TaskContext<'_, T, M>),
    ) -> Spawns<Stored<T, M>> {
        // Unused entries copy the parent. Children tend to resemble it, so that costs least.
        let unused = Entry {
            item: M::store(in_words(parent), || 0),
            span: Span::SINGLE,
        };
        let mut cx = TaskContext {
            instruments: self.instruments,
            thread: warp.index() * warp.lanes() + warp.lane(),
            output,
            spawns: Spawns {
                entries: [unused; _],
                len: 0,
                stop_reasons: Flags::default(),
            },
        };
        body(&mut cx);
        if cx.spawns.must_stop() {
            warp.raise(cx.spawns.stop_reasons);
        }
        cx.spawns
    }
}

/// What one call of a task has spawned. A lane holds it until its warp has come together again.
pub struct Spawns<Stored> {
    /// The first `len` count, latest first. Each spawn shifts them up, since an array stays in
    /// registers only if all its indices are constants.
    pub entries: [Entry<Stored>; SPAWN_LIMIT as usize],
    pub len: u32,
    stop_reasons: Flags,
}

impl<Stored: Pod> Spawns<Stored> {
    /// Whether the launch is to stop. If so these entries must not run in it, as they may have no bits in the
    /// ledger.
    #[inline(always)]
    pub fn must_stop(&self) -> bool {
        !self.stop_reasons.is_empty()
    }

    /// Removes the latest of at most `max_spawns` entries, or gives no entry.
    #[inline(always)]
    pub fn pop(&mut self, max_spawns: u32) -> Entry<Stored> {
        let latest = self.entries[0].only_if(self.len > 0);
        for index in 1..max_spawns as usize {
            self.entries[index - 1] = self.entries[index];
        }
        self.len = self.len.saturating_sub(1);
        latest
    }
}

/// The [`Context`] of one call of a task.
pub struct TaskContext<'a, T: Task, M: Mode> {
    instruments: &'a Instruments<'a, M>,
    /// This lane's number in the launch.
    thread: u32,
    output: &'a mut T::Output,
    spawns: Spawns<Stored<T, M>>,
}

impl<T: Task, M: Mode> TaskContext<'_, T, M> {
    #[inline(always)]
    #[track_caller]
    fn add(&mut self, item: T::Item, span: Span) {
        let spawns = &mut self.spawns;
        assert!(
            spawns.len < T::MAX_SPAWNS,
            "the task spawned more than its `MAX_SPAWNS`"
        );
        for index in (1..T::MAX_SPAWNS as usize).rev() {
            spawns.entries[index] = spawns.entries[index - 1];
        }
        let item = self.instruments.store(in_words(item), span, self.thread);
        spawns.stop_reasons =
            (spawns.stop_reasons).with(self.instruments.shortage::<T::Item>(item, span));
        spawns.entries[0] = Entry { item, span };
        spawns.len += 1;
    }
}

impl<T: Task, M: Mode> Context<T> for TaskContext<'_, T, M> {
    #[inline(always)]
    fn spawn(&mut self, item: T::Item) {
        assert!(
            T::SINGLES,
            "a task that spawns single items must set `SINGLES`"
        );
        self.add(item, Span::SINGLE);
    }

    #[inline(always)]
    fn spawn_range(&mut self, parent: T::Item, Range { start, end }: Range<u32>) {
        assert!(T::RANGES, "a task that spawns ranges must set `RANGES`");
        if start < end {
            self.add(parent, Span { start, end });
        }
    }

    #[inline(always)]
    fn output(&mut self) -> &mut T::Output {
        self.output
    }

    #[inline(always)]
    fn stop(&mut self) {
        self.spawns.stop_reasons = self.spawns.stop_reasons.with(Flags::REQUESTED);
    }
}
