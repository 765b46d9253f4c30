//! The layout of a block's shared memory.

use super::frontier::Totals;
use super::histogram::BINS;
use super::planner::Planner;
use crate::platform::{Shape, Warp, shared_stride};
use crate::protocol::rounds::{Geometry, MAX_WARPS};
use crate::protocol::{Span, TaskLayout};
use crate::scheduler::executor::{Entry, EntryKind};

/// The [`Planner`].
pub const PLANNER: u32 = 0;
/// The lengths of a deep pass's queue on three steps in turn.
pub const LENGTHS: u32 = PLANNER + size_of::<Planner>().next_multiple_of(16) as u32;
/// A selection's threshold.
pub const THRESHOLD: u32 = LENGTHS + 12;
/// A record for each warp: its [`Totals`], then at [`CLAIM`] the part of a cursor that it asks for and is given.
pub const RECORDS: u32 = LENGTHS + 16;
pub const CLAIM: u32 = size_of::<Totals>() as u32;
pub const RECORD_BYTES: u32 = (CLAIM + size_of::<u64>() as u32).next_multiple_of(16);
/// The block's bins.
pub const HISTOGRAM: u32 = RECORDS + MAX_WARPS * RECORD_BYTES;
/// Each [`EntryArray`].
const ARRAYS: u32 = HISTOGRAM + 4 * BINS;

/// The shared memory that a block needs.
#[inline(always)]
pub fn shared_bytes(task: TaskLayout, shape: Shape) -> u32 {
    let warps = Geometry::new(task, shape).warps_per_block;
    let side_end = EntryArray::side_buffer(task, shape, warps).items;
    side_end.max(EntryArray::queue(task, shape, 2).items)
}

/// An array of entries: the items, then the spans if the task has ranges.
#[derive(Clone, Copy)]
pub struct EntryArray {
    items: u32,
    spans: u32,
    pub len: u32,
}

impl EntryArray {
    /// The array `number` of several that begin at `start`.
    #[inline(always)]
    const fn new(task: TaskLayout, start: u32, len: u32, number: u32) -> Self {
        let item_bytes = (len * task.shared_stride).next_multiple_of(16);
        let items = start + number * (item_bytes + (len * task.span_bytes()).next_multiple_of(16));
        Self {
            items,
            spans: items + item_bytes,
            len,
        }
    }

    /// Where the block's `warp` buffers a pass's output.
    #[inline(always)]
    pub const fn buffer(task: TaskLayout, shape: Shape, warp: u32) -> Self {
        Self::new(task, ARRAYS, Geometry::new(task, shape).buffer_len, warp)
    }

    /// Where it buffers entries for the side frontier. This overlaps the queues, which such a pass does not use:
    /// shared memory that a block leaves free serves as cache.
    #[inline(always)]
    pub const fn side_buffer(task: TaskLayout, shape: Shape, warp: u32) -> Self {
        Self::new(
            task,
            Self::buffers_end(task, shape),
            Geometry::new(task, shape).side_buffer_len,
            warp,
        )
    }

    /// The block's queue `number`, 0 or 1.
    #[inline(always)]
    pub const fn queue(task: TaskLayout, shape: Shape, number: u32) -> Self {
        Self::new(
            task,
            Self::buffers_end(task, shape),
            Geometry::new(task, shape).queue_len,
            number,
        )
    }

    #[inline(always)]
    const fn buffers_end(task: TaskLayout, shape: Shape) -> u32 {
        Self::buffer(task, shape, Geometry::new(task, shape).warps_per_block).items
    }

    /// # Safety
    /// The array is laid out for `E`, the index is within it, and a barrier follows the entry's write.
    #[inline(always)]
    pub unsafe fn read<E: EntryKind>(self, warp: impl Warp, index: u32) -> Entry<E::Stored> {
        // SAFETY: the caller's promise.
        unsafe {
            Entry {
                item: warp.read_shared(self.items + index * E::LAYOUT.shared_stride),
                span: match E::HAS_RANGES {
                    true => warp.read_shared(self.spans + index * shared_stride::<Span>()),
                    false => Span::SINGLE,
                },
            }
        }
    }

    /// # Safety
    /// The array is laid out for `E`, and the index is within it and this lane's until the next barrier.
    #[inline(always)]
    pub unsafe fn write<E: EntryKind>(self, warp: impl Warp, index: u32, entry: Entry<E::Stored>) {
        // SAFETY: the caller's promise.
        unsafe {
            warp.write_shared(self.items + index * E::LAYOUT.shared_stride, entry.item);
            if E::HAS_RANGES {
                warp.write_shared(self.spans + index * shared_stride::<Span>(), entry.span);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Order;
    use crate::protocol::depth_first;

    #[test]
    fn what_fits_a_card_depth_first_fits_it_in_rounds() {
        // Every card has this much, besides the platform's header.
        const ANY_CARD: u32 = 48 << 10;
        for (shared_stride, has_ranges) in (0..4096)
            .step_by(4)
            .flat_map(|bytes| [(bytes, false), (bytes, true)])
        {
            let task = TaskLayout {
                order: Order::Priority,
                stored_bytes: shared_stride as usize,
                shared_stride,
                max_spawns: 1,
                has_ranges,
            };
            let depth_first = depth_first::Geometry::new(task, Shape::CUDA).warp_shared_bytes;
            assert!(
                shared_bytes(task, Shape::CUDA) <= depth_first.max(ANY_CARD),
                "{task:?}"
            );
        }
    }
}
