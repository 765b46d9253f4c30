//! A warp's older items and its free pages, in device memory.
//!
//! A page belongs to one warp at a time. Only the leader touches links, and a barrier follows every
//! access to entries. All methods that take `&mut self` are collectives.

use super::deque::Deque;
use crate::platform::{Flags, Interrupted, Warp};
use crate::protocol::Span;
use crate::protocol::depth_first::{Geometry, Link, Stack, Workspace};
use crate::scheduler::executor::{Entry, EntryKind};
use core::marker::PhantomData;

pub struct Pages<'a, E, W> {
    warp: W,
    workspace: &'a Workspace,
    stack: Stack,
    /// A free page that takes no load to find, or 0.
    spare: u32,
    /// The first of the other free pages, or 0.
    free: u32,
    /// Whether this warp has taken a page from the pool's reserve.
    over_budget: bool,
    kind: PhantomData<E>,
}

impl<'a, E: EntryKind, W: Warp> Pages<'a, E, W> {
    #[inline(always)]
    pub fn new(warp: W, workspace: &'a Workspace) -> Self {
        Self {
            warp,
            workspace,
            stack: Stack::default(),
            spare: 0,
            free: 0,
            over_budget: false,
            kind: PhantomData,
        }
    }

    #[inline(always)]
    pub fn stack(&self) -> Stack {
        self.stack
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.stack.pages == 0
    }

    /// Fails once the warp must park, so that the reserve is enough for all.
    #[inline(always)]
    pub fn within_budget(&self) -> Result<(), Interrupted> {
        if self.warp.any(self.over_budget) {
            Err(Interrupted)
        } else {
            Ok(())
        }
    }

    /// Replaces the empty stack with the one at `index` of those that earlier launches left.
    ///
    /// # Safety
    /// The index is below their number, and this warp has claimed it.
    #[inline(always)]
    pub unsafe fn adopt(&mut self, index: u32) {
        let (warp, stacks) = (self.warp, self.workspace.stacks);
        // SAFETY: within the list, which nothing writes.
        self.stack = warp.by_leader(|| unsafe { warp.read(stacks.add(index as usize)) });
    }

    /// Leaves the stack to the host. A warp calls it at most once.
    #[inline(always)]
    pub fn park(self) {
        let (warp, workspace) = (self.warp, self.workspace);
        if warp.is_leader() && !self.is_empty() {
            let index = warp.fetch_add(&workspace.control().parked, 1);
            // SAFETY: the state has room for every warp's stack, and the index is this warp's alone.
            unsafe {
                let parked = workspace
                    .control
                    .byte_add(Workspace::parked_offset(workspace.slot_count));
                warp.write(parked.cast::<Stack>().add(index as usize), self.stack);
            }
        }
    }

    /// Replaces the empty stack with a page that another warp gave.
    #[inline(always)]
    pub fn receive(&mut self, page: u32) {
        self.stack = Stack::of_page(page);
    }

    /// Moves the deque's `count` oldest entries, at most a page, to a new top page.
    #[inline(always)]
    pub fn spill(&mut self, deque: &mut Deque<E, W>, count: u32) {
        let mut page = self.take_free();
        if self.warp.any(page == 0) {
            page = self.allocate();
        }
        let (warp, below) = (self.warp, self.stack.top);
        if warp.is_leader() {
            // SAFETY: both pages are this warp's.
            unsafe {
                warp.write(
                    self.link(page),
                    Link {
                        below,
                        above: 0,
                        len: count,
                    },
                );
                if !self.is_empty() {
                    warp.write(&raw mut (*self.link(below)).above, page);
                }
            }
        }
        deque.remove_oldest(count, |index, entry| {
            let (item, span) = self.entry(page, index);
            // SAFETY: the page is this warp's, and the index this lane's.
            unsafe {
                warp.write(item, entry.item);
                if E::HAS_RANGES {
                    warp.write(span, entry.span);
                }
            }
        });
        if self.is_empty() {
            self.stack.bottom = page;
        }
        self.stack.top = page;
        self.stack.pages += 1;
    }

    /// Moves the top page back below the deque's entries.
    #[inline(always)]
    pub fn refill(&mut self, deque: &mut Deque<E, W>) {
        let (warp, page) = (self.warp, self.stack.top);
        let read = |index: u32| {
            let (item, span) = self.entry(page, index);
            // SAFETY: the page is this warp's. Past its length it holds any bits, which are not used.
            unsafe {
                let span = if E::HAS_RANGES {
                    warp.read(span)
                } else {
                    Span::SINGLE
                };
                Entry {
                    item: warp.read(item),
                    span,
                }
            }
        };
        // Read before the length is known, so that the two loads overlap.
        let first = read(warp.lane());
        let link = self.read_link(page);
        deque.insert_oldest(link.len, |index| {
            if index == warp.lane() {
                first
            } else {
                read(index)
            }
        });
        self.stack.top = link.below;
        self.stack.pages -= 1;
        self.release(page);
    }

    /// The page that [`Pages::remove_bottom`] would remove, and the one above it.
    #[inline(always)]
    pub fn bottom(&mut self) -> (u32, u32) {
        let page = self.stack.bottom;
        (
            page,
            if self.warp.any(self.stack.pages > 1) {
                self.read_link(page).above
            } else {
                0
            },
        )
    }

    /// Forgets the bottom page, which is now another warp's.
    #[inline(always)]
    pub fn remove_bottom(&mut self, above: u32) {
        self.stack.bottom = above;
        self.stack.pages -= 1;
    }

    /// Gives up a free page, or returns 0.
    #[inline(always)]
    pub fn take_free(&mut self) -> u32 {
        if self.warp.any(self.spare != 0 || self.free == 0) {
            return core::mem::take(&mut self.spare);
        }
        let page = self.free;
        self.free = self.read_link(page).below;
        page
    }

    /// Takes over a page with nothing in it. Page 0 is ignored.
    #[inline(always)]
    pub fn release(&mut self, page: u32) {
        if self.spare == 0 {
            self.spare = page;
        } else if page != 0 {
            if self.warp.is_leader() {
                // SAFETY: the page is this warp's.
                unsafe {
                    self.warp
                        .write(&raw mut (*self.link(page)).below, self.free)
                };
            }
            self.free = page;
        }
    }

    /// Takes a page from the pool. Past the budget it still succeeds, and stops the launch.
    #[inline(always)]
    fn allocate(&mut self) -> u32 {
        let (warp, workspace) = (self.warp, self.workspace);
        let [index, page] = warp.by_leader(|| {
            let index = warp.fetch_add(&workspace.control().allocated, 1);
            if index >= workspace.budget {
                warp.raise(Flags::GROW);
            }
            let page = match index.checked_sub(workspace.recycled_count) {
                Some(past_recycled) => workspace.fresh + past_recycled,
                // SAFETY: within the list, which nothing writes.
                None => unsafe { warp.read(workspace.recycled.add(index as usize)) },
            };
            [index, page]
        });
        self.over_budget |= index >= workspace.budget;
        page
    }

    #[inline(always)]
    fn read_link(&self, page: u32) -> Link {
        // SAFETY: the page is this warp's.
        self.warp
            .by_leader(|| unsafe { self.warp.read(self.link(page)) })
    }

    #[inline(always)]
    fn link(&self, page: u32) -> *mut Link {
        self.workspace.links.wrapping_add(page as usize)
    }

    #[inline(always)]
    fn entry(&self, page: u32, index: u32) -> (*mut E::Stored, *mut Span) {
        let geometry = Geometry::new(E::LAYOUT, self.warp.shape());
        let items = self
            .workspace
            .pages
            .wrapping_add(page as usize * geometry.page_bytes);
        let spans = items.wrapping_add(geometry.page_spans);
        (
            items.cast::<E::Stored>().wrapping_add(index as usize),
            spans.cast::<Span>().wrapping_add(index as usize),
        )
    }
}
