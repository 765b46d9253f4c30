//! A deep pass: each block takes many steps from a queue in its shared memory, with only its own barrier
//! between them. Entries past a window of priority, and whatever is left, go to the output.

use super::pass::Pass;
use super::shared_memory::{EntryArray, LENGTHS};
use crate::audit::Mode;
use crate::protocol::Span;
use crate::scheduler::executor::{Entry, EntryKind, Stored};
use crate::{Task, Warp};

/// The queue that the step with this number reads. Steps take turns with two arrays and three lengths, so that the
/// next length can be cleared while this one is read and another is added to.
#[derive(Clone, Copy)]
struct Queue(u32);

impl Queue {
    /// The offset of its length.
    #[inline(always)]
    fn length(self) -> u32 {
        LENGTHS + 4 * (self.0 % 3)
    }
}

impl<T: Task, M: Mode, W: Warp> Pass<'_, T, M, W> {
    /// Collective of the whole block. Takes this block's share of the input, and the plan's steps on the entries
    /// within the plan's window.
    #[inline(always)]
    pub fn run_deep(&mut self) {
        let (warp, block, fan) = (self.warp, self.warp.block(), self.geometry().fan);
        self.clear(Queue(0));
        self.clear(Queue(1));
        // Brings the zeros before the additions.
        warp.sync_block();
        let mut position = warp.thread() * block.count + block.index;
        while warp.any(position < self.plan.extent.entries) {
            self.enqueue(self.unless_stale(self.read(position)), Queue(0));
            position += warp.threads() * block.count;
        }
        for step in 0.. {
            // Brings one step's writes to the queue before the next one's reads.
            let is_full = warp.any_in_block(self.output.is_full && step > 0);
            // SAFETY: the additions to this length are behind the barrier.
            let len = unsafe { warp.read_shared::<u32>(Queue(step).length()) }
                .min(self.geometry().queue_len);
            if warp.any(len == 0 || step == self.plan.count || is_full) {
                let mut index = warp.thread();
                while warp.any(index < len) {
                    self.append(Entry::when(index < len, || self.queued(Queue(step), index)));
                    index += warp.threads();
                }
                return;
            }
            self.clear(Queue(step + 2));
            let mut slot = warp.thread();
            while warp.any(slot < fan * len) {
                let entry = Entry::when(slot < fan * len, || self.queued(Queue(step), slot / fan));
                self.run_slot(entry, slot % fan, Queue(step + 1));
                slot += warp.threads();
            }
        }
    }

    /// Collective. Runs the index at `place` of each lane's entry. If the entry has more indices than lanes, each
    /// of them queues a piece of the rest.
    #[inline(always)]
    fn run_slot(&mut self, entry: Entry<Stored<T, M>>, place: u32, next: Queue) {
        let (fan, has_index) = (self.geometry().fan, place < entry.span.len());
        let index = entry.span.start.wrapping_add(place);
        self.output.totals.ran += u64::from(has_index);
        let executor = self.executor;
        // A step is as long as its longest chain of instructions, so it makes and runs the item in one branch.
        let spawns = executor.with_context(
            self.warp,
            M::item(entry.item),
            self.task_output,
            #[inline(always)]
            |cx| {
                if has_index && executor.consume(entry.item, index) {
                    executor.task.run(executor.item(entry.item, index), cx);
                }
            },
        );
        self.drain(
            spawns,
            #[inline(always)]
            |pass, entry| pass.enqueue(entry, next),
        );
        let has_more = entry.span.len() > fan;
        if T::RANGES && self.warp.any(has_more) {
            let piece = || {
                let left = entry.span.len() - fan;
                let each = left.div_ceil(fan * fan) * fan;
                let start = entry.span.start + fan + left.min(place * each);
                let end = start + each.min(entry.span.end - start);
                Entry {
                    span: Span { start, end },
                    ..entry
                }
            };
            self.enqueue(Entry::when(has_more, piece), next);
        }
    }

    /// Collective. Puts each lane's entry in `queue` or, if it is past the window or finds no room, in the output.
    #[inline(always)]
    fn enqueue(&mut self, mut entry: Entry<Stored<T, M>>, queue: Queue) {
        let (warp, priority, window) = (self.warp, self.priority(entry), self.plan.bound);
        self.output.totals.late += u32::from(priority > window);
        if entry.is_some() && priority <= window && !self.output.totals.must_stop() {
            // SAFETY: in this step lanes only add to this length, and each gets its own index.
            unsafe {
                let index = warp.add_shared(queue.length(), 1);
                if index < self.geometry().queue_len {
                    self.array(queue).write::<(T, M)>(warp, index, entry);
                    entry = entry.only_if(false);
                }
            }
        }
        if warp.any(entry.is_some()) {
            self.output.push(entry, priority);
        }
    }

    #[inline(always)]
    fn array(&self, queue: Queue) -> EntryArray {
        EntryArray::queue(<(T, M)>::LAYOUT, self.warp.shape(), queue.0 % 2)
    }

    #[inline(always)]
    fn queued(&self, queue: Queue, index: u32) -> Entry<Stored<T, M>> {
        // SAFETY: an entry that the last step wrote, behind a barrier.
        unsafe { self.array(queue).read::<(T, M)>(self.warp, index) }
    }

    #[inline(always)]
    fn clear(&self, queue: Queue) {
        if self.warp.thread() == 0 {
            // SAFETY: no other lane uses this length until after the next barrier.
            unsafe { self.warp.write_shared(queue.length(), 0_u32) };
        }
    }
}
