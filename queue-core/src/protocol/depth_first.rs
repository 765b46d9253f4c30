//! The memory of the depth-first scheduler.

use super::TaskLayout;
use crate::platform::{Atom, Padded, Shape};
use bytemuck::{Pod, Zeroable};

/// The sizes that follow from a task and a platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The entries that a deque holds: a power of two.
    pub(crate) deque: u32,
    /// The most entries that leave it room for one step's spawns: at least two pages.
    pub max_len: u32,
    /// Where a deque's spans start in its warp's shared memory, after its items.
    pub(crate) shared_spans: u32,
    /// Where its word for each lane starts, after the spans.
    pub(crate) shared_marks: u32,
    pub(crate) warp_shared_bytes: u32,
    /// Where a page's spans start, after its items.
    pub(crate) page_spans: usize,
    /// The size of a page.
    pub page_bytes: usize,
    /// The pages that a warp may still take after it has found the pool's budget spent.
    pub reserve_pages: u32,
}

impl Geometry {
    /// The sizes for this task on this platform.
    #[inline(always)]
    pub const fn new(task: TaskLayout, shape: Shape) -> Self {
        let (item_bytes, span_bytes) = (task.shared_stride, task.span_bytes());
        // Room for a refilled deque and one step's spawns; small entries get twice the least.
        let pages = if item_bytes + span_bytes <= 16 { 8 } else { 4 };
        let least = (2 * shape.page + task.max_spawns * shape.lanes).next_power_of_two();
        let deque = if shape.page < 32 || least > pages * shape.page {
            least
        } else {
            pages * shape.page
        };
        let shared_spans = (deque * item_bytes).next_multiple_of(16);
        let shared_marks = shared_spans + deque * span_bytes;
        let page_spans = (shape.page as usize * task.stored_bytes).next_multiple_of(16);
        Self {
            deque,
            max_len: deque - task.max_spawns * shape.lanes,
            shared_spans,
            shared_marks,
            warp_shared_bytes: shared_marks + if task.has_ranges { 4 * shape.lanes } else { 0 },
            page_spans,
            page_bytes: page_spans + (shape.page * span_bytes).next_multiple_of(16) as usize,
            reserve_pages: deque / shape.page + 1,
        }
    }
}

/// The start of the scheduler's state. The ring's slots follow, and then room for a parked stack from each warp.
#[repr(C, align(16))]
pub struct Control {
    /// Attempts to claim a stack or a batch of seeds, the failed ones included.
    pub claims: Atom<u32>,
    /// Pages taken from the pool.
    pub allocated: Atom<u32>,
    /// Stacks that warps have parked.
    pub parked: Atom<u32>,
    padding: [u32; 61],
    /// The next ticket for a warp that waits for work.
    pub(crate) head: Padded,
    /// The next ticket for a warp that gives work.
    pub(crate) tail: Padded,
    /// Unclaimed work, pages in the ring and busy warps, less the launch's `claim_count`.
    pub(crate) pending: Padded,
    /// How often an overloaded warp has found no warp waiting.
    pub(crate) help_requests: Atom<u32>,
    /// Up to a cache sector, where the slots start.
    tail_padding: [u32; 7],
}

/// A slot of the hand-off ring: a turn in the high half of a word and a page in the low half, alone in a cache
/// sector.
///
/// The turn is the first ticket of a lap while the slot waits for that lap's giver, and one more while
/// the page holds items.
#[repr(C)]
pub struct Slot(pub(crate) Atom<u64>, [u64; 3]);

impl Slot {
    /// The page of items in a slot with these words, if it has one.
    pub fn full_page([word, ..]: [u64; 4]) -> Option<u32> {
        ((word >> 32) % 2 == 1).then_some(word as u32)
    }
}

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

/// The memory of one launch. Every array is aligned to 16.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Workspace {
    /// In the launch's state.
    pub control: *mut Control,
    /// A link for each page of the pool.
    pub links: *mut Link,
    /// The pool's pages.
    pub pages: *mut u8,
    /// The stacks that earlier launches left. None is empty.
    pub stacks: *const Stack,
    /// Free pages, which are handed out first.
    pub recycled: *const u32,
    /// The ring's slots: a power of two, at least 2 and at least the warps.
    pub slot_count: u32,
    /// The length of `stacks`.
    pub stack_count: u32,
    /// The stacks, and after them the batches of the seeds that are left.
    pub claim_count: u32,
    /// The first of those seeds.
    pub next_seed: u32,
    /// The seeds in each batch but the last: at most [`Geometry::max_len`].
    pub seed_batch: u32,
    /// The length of `recycled`.
    pub recycled_count: u32,
    /// The first page that has never been used.
    pub fresh: u32,
    /// The pages that may be taken before the launch stops to grow. Beyond them the pool has
    /// [`Geometry::reserve_pages`] for each warp.
    pub budget: u32,
    /// The warps from this one on are on standby: they join only while the others are overloaded.
    pub primary_warps: u32,
}

impl Workspace {
    /// Where the parked stacks start in the scheduler's state, after a ring of so many `slots`.
    #[inline(always)]
    pub const fn parked_offset(slots: u32) -> usize {
        size_of::<Control>() + slots as usize * size_of::<Slot>()
    }

    #[inline(always)]
    pub(crate) fn control(&self) -> &Control {
        // SAFETY: the host keeps the state alive during the launch.
        unsafe { &*self.control }
    }
}
