//! The scheduler's memory, as the host lays it out and the warps use it.

use super::Slot;
use crate::platform::{Atom, Shape, Spaced, Warp, local_stride};
use crate::task::{SPAWN_LIMIT, Task};
use bytemuck::{Pod, Zeroable};

/// The sizes that follow from a task and a platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The entries that a deque holds: a power of two.
    pub deque: u32,
    /// Where a deque's spans start in warp-local memory, after its items.
    pub(super) local_spans: u32,
    /// Where its word for each lane starts, after the spans.
    pub(super) local_marks: u32,
    pub(super) local_bytes: u32,
    /// Where a page's spans start, after its items.
    pub(super) page_spans: usize,
    /// The size of a page. A span of zeros marks a plain item.
    pub page_bytes: usize,
    /// The pages that a warp may still take after it has found the pool's budget spent.
    pub reserve_pages: u32,
    /// The size of a [`Summary`] and the output after it.
    pub report_bytes: usize,
}

impl Geometry {
    /// The sizes for task `T`.
    #[inline(always)]
    pub const fn of<T: Task>(shape: Shape) -> Self {
        const {
            assert!(
                T::MAX_SPAWNS <= SPAWN_LIMIT,
                "`MAX_SPAWNS` is at most 8; spawn a range for more"
            );
            assert!(
                align_of::<T::Item>() <= 16,
                "an item's alignment is at most 16"
            );
            assert!(
                align_of::<T::Output>() <= 16,
                "an output's alignment is at most 16"
            );
        }
        let span_bytes = if T::RANGES { 8 } else { 0 };
        let item_bytes = local_stride::<T::Item>();
        // Room for a refilled deque and one step's spawns; small entries get twice the least.
        let pages = if item_bytes + span_bytes <= 16 { 8 } else { 4 };
        let least = (2 * shape.page + T::MAX_SPAWNS * shape.lanes).next_power_of_two();
        let deque = if shape.page < 32 || least > pages * shape.page {
            least
        } else {
            pages * shape.page
        };
        let local_spans = (deque * item_bytes).next_multiple_of(16);
        let local_marks = local_spans + deque * span_bytes;
        let page_spans = (shape.page as usize * size_of::<T::Item>()).next_multiple_of(16);
        Self {
            deque,
            local_spans,
            local_marks,
            local_bytes: local_marks + if T::RANGES { 4 * shape.lanes } else { 0 },
            page_spans,
            page_bytes: page_spans + (shape.page * span_bytes).next_multiple_of(16) as usize,
            reserve_pages: deque / shape.page + 1,
            report_bytes: size_of::<Summary>() + size_of::<T::Output>().next_multiple_of(16),
        }
    }
}

/// The hot counters of a launch.
#[repr(C)]
pub struct Control {
    /// The next ticket for a warp that waits for work.
    pub(super) head: Spaced,
    /// The next ticket for a warp that gives work.
    pub(super) tail: Spaced,
    /// Unclaimed stacks, pages in the ring and busy warps, less the launch's `stack_count`.
    pub(super) pending: Spaced,
    /// How often a swamped warp has found no warp waiting.
    pub(super) calls: Spaced,
}

/// The counts that the host reads after a launch: as `Tallies<u32>`, where warps see atoms.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tallies<W> {
    /// Claims on the list of stacks, the failed ones included.
    pub adopted: W,
    /// Pages taken from the pool.
    pub allocated: W,
    /// Reports written.
    pub reported: W,
    /// Keeps the reports that follow aligned.
    pub unused: W,
}

// SAFETY: four words with no padding.
unsafe impl Zeroable for Tallies<u32> {}
// SAFETY: as above.
unsafe impl Pod for Tallies<u32> {}

/// What is kept about a page. Page 0 does not exist, and stands for none.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    /// The next older page of its stack, unless this is the bottom; or the next free page.
    pub below: u32,
    /// The next newer page of its stack, unless this is the top.
    pub above: u32,
    /// Its entries, oldest first. At least one.
    pub len: u32,
}

/// A list of pages, linked both ways.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Stack {
    /// The newest page.
    pub top: u32,
    /// The oldest page.
    pub bottom: u32,
    /// The number of pages. When it is 0, the other fields mean nothing.
    pub pages: u32,
}

impl Stack {
    /// The stack of just this page.
    #[inline(always)]
    pub const fn of_page(page: u32) -> Self {
        Self {
            top: page,
            bottom: page,
            pages: 1,
        }
    }
}

/// What a warp that ran any item reports when it exits. Its output follows.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Summary {
    /// The items that it ran.
    pub items: u64,
    /// The items that it parked.
    pub stack: Stack,
    padding: [u32; 3],
}

impl Summary {
    #[inline(always)]
    pub(super) fn new(items: u64, stack: Stack) -> Self {
        Self {
            items,
            stack,
            padding: [0; 3],
        }
    }
}

/// The memory of one launch. Every array is aligned to 16.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Workspace {
    /// Zeroed.
    pub control: *const Control,
    /// The hand-off ring, zeroed.
    pub slots: *const Slot,
    /// Zeroed, and followed by room for a report from every warp.
    pub tallies: *mut Tallies<Atom<u32>>,
    /// A link for each page of the pool.
    pub links: *mut Link,
    /// The pool's pages.
    pub pages: *mut u8,
    /// The stacks that hold all items: at least one, and none empty.
    pub stacks: *const Stack,
    /// The seeds, up to a page, that a first launch may have in place of those. They count as one stack.
    pub loose_seeds: *const u8,
    /// Free pages, which are handed out first.
    pub recycled: *const u32,
    /// The ring's slots: a power of two, at least 2 and at least the warps.
    pub slot_count: u32,
    /// The length of `stacks`.
    pub stack_count: u32,
    /// The length of `loose_seeds`, in items.
    pub loose_count: u32,
    /// The length of `recycled`.
    pub recycled_count: u32,
    /// The first page that has never been used.
    pub fresh: u32,
    /// The pages that may be taken before the launch stops to grow. Beyond them the pool has
    /// [`Geometry::reserve_pages`] for each warp.
    pub budget: u32,
    /// The warps from this one on are in reserve: they join only while the others are swamped.
    pub eager_warps: u32,
}

// SAFETY: the scheduler's protocol orders every access to this memory.
unsafe impl Send for Workspace {}
// SAFETY: as for `Send`.
unsafe impl Sync for Workspace {}

impl Workspace {
    #[inline(always)]
    pub(super) fn control(&self) -> &Control {
        // SAFETY: promised to `Scheduler::new`.
        unsafe { &*self.control }
    }

    #[inline(always)]
    pub(super) fn tallies(&self) -> &Tallies<Atom<u32>> {
        // SAFETY: promised to `Scheduler::new`.
        unsafe { &*self.tallies }
    }

    /// Appends a report. One lane of a warp calls it, once.
    #[inline(always)]
    pub(super) fn report<T: Task>(&self, warp: impl Warp, summary: Summary, output: T::Output) {
        let index = warp.fetch_add(&self.tallies().reported, 1) as usize;
        // SAFETY: there is room for every warp's report, and the index is this warp's alone.
        unsafe {
            let reports = self.tallies.add(1).cast::<Summary>();
            let report = reports.byte_add(index * Geometry::of::<T>(warp.shape()).report_bytes);
            warp.write(report, summary);
            warp.write(report.add(1).cast(), output);
        }
    }
}
