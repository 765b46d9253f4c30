//! A deep pass: each block takes many steps from a queue in its shared memory, with only its own barrier
//! between them. Entries past a window of priority, and whatever is left, go to the output pile.

use super::crew::{Crew, Input, Output, Wire};
use super::memory::{FAN, Shelf, queue_len, shared};
use super::pile::Entry;
use super::{Ordered, Span, Witness};
use crate::platform::{Shape, Warp};

/// The queue that a step reads. Steps take turns with two arrays and three lengths, so that the next
/// length can be cleared while this one is read and another is added to.
#[derive(Clone, Copy)]
struct Queue(u32);

impl Queue {
    #[inline(always)]
    fn length(self) -> u32 {
        shared::LENGTHS + 4 * (self.0 % 3)
    }

    #[inline(always)]
    fn offsets<Wire>(self, shape: Shape, index: u32) -> (u32, u32) {
        Shelf::queue::<Wire>(shape, self.0 % 2).offsets::<Wire>(index)
    }
}

impl<T: Ordered, A: Witness, W: Warp> Crew<'_, T, A, W> {
    /// Collective of the whole block. Takes this block's share of `input`, and up to `steps` steps on
    /// the entries whose priority is at most `window`.
    #[inline(always)]
    pub fn run_deep(
        &self,
        input: Input<Wire<T, A>>,
        window: f32,
        steps: u32,
        output: &mut Output<'_, T, A, W>,
    ) {
        let (warp, block) = (self.warp, self.warp.block());
        self.clear(Queue(0));
        self.clear(Queue(1));
        // Brings the zeros before the additions.
        warp.sync_block();
        let mut position = warp.thread() * block.count + block.index;
        while warp.any(position < input.entries) {
            let entry = Entry::when(position < input.entries, || {
                self.fresh(input.pile.read(warp, position))
            });
            self.enqueue(entry, Queue(0), window, output);
            position += warp.threads() * block.count;
        }
        for step in 0.. {
            // Brings one step's writes to the queue before the next one's reads.
            let is_full = warp.any_in_block(output.is_full && step > 0);
            // SAFETY: the additions to this length are behind the barrier.
            let len = unsafe { warp.read_shared::<u32>(Queue(step).length()) }
                .min(queue_len(warp.shape()));
            if warp.any(len == 0 || step == steps || is_full) {
                let mut index = warp.thread();
                while warp.any(index < len) {
                    self.hand_on(
                        Entry::when(index < len, || self.queued(Queue(step), index)),
                        output,
                    );
                    index += warp.threads();
                }
                return;
            }
            self.clear(Queue(step + 2));
            let mut slot = warp.thread();
            while warp.any(slot < FAN * len) {
                let entry = Entry::when(slot < FAN * len, || self.queued(Queue(step), slot / FAN));
                self.run_slot(entry, slot % FAN, Queue(step + 1), window, output);
                slot += warp.threads();
            }
        }
    }

    /// Collective. Runs the index at `place` of each lane's entry, and queues that part of its rest.
    #[inline(always)]
    fn run_slot(
        &self,
        entry: Entry<Wire<T, A>>,
        place: u32,
        next: Queue,
        window: f32,
        output: &mut Output<'_, T, A, W>,
    ) {
        let kept = Entry::when(place < entry.span.len(), || {
            let index = entry.span.start + place;
            self.retire(entry.wire, index);
            output.totals.ran += 1;
            self.run(self.task.child(A::item(entry.wire), index), output)
        });
        self.enqueue(kept, next, window, output);
        let has_more = entry.span.len() > FAN;
        if self.warp.any(has_more) {
            let piece = || {
                let left = entry.span.len() - FAN;
                let each = left.div_ceil(FAN * FAN) * FAN;
                let start = entry.span.start + FAN + left.min(place * each);
                let end = start + each.min(entry.span.end - start);
                Entry {
                    span: Span { start, end },
                    ..entry
                }
            };
            self.enqueue(Entry::when(has_more, piece), next, window, output);
        }
    }

    /// Collective. Puts each lane's entry in `queue` or, if it is late or finds no room, in `output`.
    #[inline(always)]
    fn enqueue(
        &self,
        mut entry: Entry<Wire<T, A>>,
        queue: Queue,
        window: f32,
        output: &mut Output<'_, T, A, W>,
    ) {
        let (warp, priority) = (self.warp, self.priority(entry));
        output.totals.late += u32::from(priority > window);
        if entry.is_some() && priority <= window && !output.totals.is_blocked() {
            // SAFETY: in this step lanes only add to this length, and each gets its own place.
            unsafe {
                let index = warp.add_shared(queue.length(), 1);
                if index < queue_len(warp.shape()) {
                    let (wire, span) = queue.offsets::<Wire<T, A>>(warp.shape(), index);
                    warp.write_shared(wire, entry.wire);
                    warp.write_shared(span, entry.span);
                    entry = entry.only_if(false);
                }
            }
        }
        if warp.any(entry.is_some()) {
            output.push(entry, priority);
        }
    }

    #[inline(always)]
    fn queued(&self, queue: Queue, index: u32) -> Entry<Wire<T, A>> {
        let (wire, span) = queue.offsets::<Wire<T, A>>(self.warp.shape(), index);
        // SAFETY: an entry that the last step wrote, behind a barrier.
        unsafe {
            Entry {
                wire: self.warp.read_shared(wire),
                span: self.warp.read_shared(span),
            }
        }
    }

    #[inline(always)]
    fn clear(&self, queue: Queue) {
        if self.warp.thread() == 0 {
            // SAFETY: no other lane uses this length until after the next barrier.
            unsafe { self.warp.write_shared(queue.length(), 0_u32) };
        }
    }
}
