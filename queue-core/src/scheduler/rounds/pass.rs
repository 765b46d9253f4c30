//! What all kinds of pass share: reading entries, running items and appending what they spawn.

use super::frontier::{Frontier, Totals};
use super::planner::Plan;
use super::shared_memory::EntryArray;
use super::writer::Writer;
use crate::audit::Mode;
use crate::protocol::Span;
use crate::protocol::rounds::{Geometry, Workspace};
use crate::scheduler::executor::{Entry, EntryKind, Executor, Spawns, Stored};
use crate::{Order, Task, Warp};

/// One lane's part in a pass.
pub struct Pass<'a, T: Task, M: Mode, W> {
    pub warp: W,
    pub executor: Executor<'a, T, M>,
    pub plan: Plan,
    pub input: Frontier<(T, M)>,
    pub output: Writer<'a, (T, M), W>,
    pub side: Writer<'a, (T, M), W>,
    pub task_output: &'a mut T::Output,
}

impl<'a, T: Task, M: Mode, W: Warp> Pass<'a, T, M, W> {
    pub const IS_BREADTH_FIRST: bool = matches!(T::ORDER, Order::BreadthFirst);

    #[inline(always)]
    pub fn new(
        warp: W,
        executor: Executor<'a, T, M>,
        workspace: &'a Workspace,
        plan: Plan,
        task_output: &'a mut T::Output,
    ) -> Self {
        let (counters, set) = (workspace.counters(), plan.counters as usize % 3);
        let (task, shape, in_block) = (<(T, M)>::LAYOUT, warp.shape(), warp.block().warp);
        let frontier = |number: u32| Frontier::new(workspace, number);
        let histogram = (!Self::IS_BREADTH_FIRST).then_some((&counters.histograms[set], plan.min));
        let buffer = EntryArray::buffer(task, shape, in_block);
        let side_buffer = EntryArray::side_buffer(task, shape, in_block);
        Self {
            warp,
            executor,
            plan,
            input: frontier(plan.input),
            output: Writer::new(
                warp,
                frontier(plan.output),
                &counters.outputs[set],
                buffer,
                histogram,
                plan.limit,
            ),
            side: Writer::new(
                warp,
                frontier(plan.side),
                &counters.sides[set],
                side_buffer,
                None,
                u32::MAX,
            ),
            task_output,
        }
    }

    #[inline(always)]
    pub fn geometry(&self) -> Geometry {
        Geometry::new(<(T, M)>::LAYOUT, self.warp.shape())
    }

    /// Collective. A grid-stride loop over `start..end`. All lanes of the warp call `act` together, each with its
    /// number and whether that is below `end`.
    #[inline(always)]
    pub fn for_each(&mut self, start: u32, end: u32, mut act: impl FnMut(&mut Self, u32, bool)) {
        let warp = self.warp;
        let mut number = start + warp.interleaved_index() * warp.lanes() + warp.lane();
        while warp.any(number < end) {
            act(self, number, number < end);
            number += warp.count() * warp.lanes();
        }
    }

    /// The input's entry at `position`, or none past its end.
    #[inline(always)]
    pub fn read(&self, position: u32) -> Entry<Stored<T, M>> {
        Entry::when(position < self.plan.extent.entries, || {
            self.input.read(self.warp, position)
        })
    }

    #[inline(always)]
    pub fn priority(&self, entry: Entry<Stored<T, M>>) -> f32 {
        let priority = match !Self::IS_BREADTH_FIRST && entry.is_some() {
            true => self.executor.task.priority(M::item(entry.item)),
            false => 0.0,
        };
        // Neither a NaN nor a negative zero gets through, so the bits order as the numbers do.
        #[allow(clippy::manual_clamp)]
        priority.max(0.0).min(f32::MAX).abs()
    }

    /// This entry, unless it is stale and so discarded.
    #[inline(always)]
    pub fn unless_stale(&self, entry: Entry<Stored<T, M>>) -> Entry<Stored<T, M>> {
        let is_stale = entry.is_some() && self.executor.task.is_stale(M::item(entry.item));
        if is_stale {
            self.executor.discard(entry);
        }
        entry.only_if(!is_stale)
    }

    /// Collective. Appends each lane's entry, if it has one, to the output.
    #[inline(always)]
    pub fn append(&mut self, entry: Entry<Stored<T, M>>) {
        self.output.push(entry, self.priority(entry));
    }

    /// Collective. Passes each lane's spawns to `put`, which is a collective too.
    #[inline(always)]
    pub fn drain(
        &mut self,
        mut spawns: Spawns<Stored<T, M>>,
        put: impl Fn(&mut Self, Entry<Stored<T, M>>),
    ) {
        if spawns.must_stop() {
            self.output.totals.max = Totals::MUST_STOP;
        }
        loop {
            put(self, spawns.pop(T::MAX_SPAWNS));
            if T::MAX_SPAWNS <= 1 || !self.warp.any(spawns.len > 0) {
                return;
            }
        }
    }

    /// Collective. Copies the input to the output, and runs the plan's seeds.
    #[inline(always)]
    pub fn load(&mut self) {
        self.for_each(
            0,
            self.plan.extent.entries,
            #[inline(always)]
            |pass, position, _| pass.append(pass.read(position)),
        );
        self.for_each(
            0,
            self.plan.count,
            #[inline(always)]
            |pass, number, is_seed| {
                // SAFETY: the plan's seeds are below the count.
                let seed = Entry::when(is_seed, || unsafe {
                    pass.executor.seed(pass.plan.first_seed + number)
                });
                let (warp, executor) = (pass.warp, pass.executor);
                let may_run = is_seed && executor.consume(seed.item, Span::ITSELF);
                let spawns = executor.run(warp, may_run, M::item(seed.item), pass.task_output);
                // Often few seeds spawn anything.
                if warp.any(spawns.len > 0 || spawns.must_stop()) {
                    pass.drain(spawns, Self::append);
                }
            },
        );
    }

    /// Collective. Discards the whole input.
    #[inline(always)]
    pub fn discard_input(&mut self) {
        if M::IS_INSTRUMENTED {
            self.for_each(0, self.plan.extent.entries, |pass, position, _| {
                pass.executor.discard(pass.read(position))
            });
        }
    }
}
