//! What the host's engine and a task's kernel agree on: the kernel's arguments, and the layout of its memory.
//!
//! None of it names a task's types. A launch's state is the `Signals`, the [`Counts`], and then the state of the
//! scheduler that the task's order takes.

pub mod depth_first;
pub mod rounds;
mod seeds;

pub use seeds::{SeedForm, Seeds};

use crate::audit::{Instruments, Mode};
use crate::param::layout_hash;
use crate::platform::{Atom, shared_stride};
use crate::task::SPAWN_LIMIT;
use crate::{Atomics, Kernel, Order, Task};
use bytemuck::{Pod, Zeroable};

/// What precedes the [`fingerprint`], in decimal, in an entry point's PTX.
pub const LAYOUT_COMMENT: &str = "// warpq layout ";

/// What the host and the PTX of `K` must agree on: the kernel's fields, and warpq's own version and source,
/// which lay out all other memory.
pub const fn fingerprint<K: Kernel>() -> u64 {
    layout_hash(env!("WARPQ_FINGERPRINT"), &[K::LAYOUT])
}

/// All that decides the layout of a task's queue.
#[derive(Clone, Copy, Debug)]
pub struct TaskLayout {
    /// [`Task::ORDER`].
    pub order: Order,
    /// The size of an item as it is stored.
    pub stored_bytes: usize,
    /// The bytes between stored items in shared memory.
    pub shared_stride: u32,
    /// [`Task::MAX_SPAWNS`].
    pub max_spawns: u32,
    /// [`Task::RANGES`]. Only then is a [`Span`] stored with each item.
    pub has_ranges: bool,
}

impl TaskLayout {
    /// That of `T` in mode `M`.
    pub const fn of<T: Task, M: Mode>() -> Self {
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
        Self {
            order: T::ORDER,
            stored_bytes: size_of::<M::Stored<T::Item>>(),
            shared_stride: shared_stride::<M::Stored<T::Item>>(),
            max_spawns: T::MAX_SPAWNS,
            has_ranges: T::RANGES,
        }
    }

    /// The size of what is stored of a span.
    #[inline(always)]
    pub const fn span_bytes(self) -> u32 {
        if self.has_ranges {
            size_of::<Span>() as u32
        } else {
            0
        }
    }
}

/// The indices of a range that are still to run.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    /// The first index.
    pub start: u32,
    /// The one past the last, wrapping.
    pub end: u32,
}

impl Span {
    /// The index that stands for an item itself, and not for a child. No range has it.
    pub const ITSELF: u32 = u32::MAX;
    /// The span of a single item.
    pub const SINGLE: Self = Self::of(Self::ITSELF);
    /// Just the index 0.
    pub const FIRST: Self = Self::of(0);

    /// Just this `index`.
    #[inline(always)]
    pub const fn of(index: u32) -> Self {
        Self {
            start: index,
            end: index.wrapping_add(1),
        }
    }

    #[inline(always)]
    pub(crate) fn len(self) -> u32 {
        self.end.wrapping_sub(self.start)
    }
}

/// The arguments of a task's kernel. The task's own fields follow.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RunArguments<'a, M> {
    /// The queue.
    pub workspace: Workspace,
    /// All seeds of the run. The workspace says which are left.
    pub seeds: Seeds,
    /// Where the launch's results go.
    pub results: Results<'a>,
    /// The audit and the trace.
    pub instruments: Instruments<'a, M>,
}

// SAFETY: the schedulers' protocols order every access to this memory.
unsafe impl<M> Send for RunArguments<'_, M> {}
// SAFETY: as for `Send`.
unsafe impl<M> Sync for RunArguments<'_, M> {}

/// The memory of the scheduler that the task's order takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub union Workspace {
    /// For [`Order::DepthFirst`].
    pub depth_first: depth_first::Workspace,
    /// For the other orders.
    pub rounds: rounds::Workspace,
}

/// Where warps leave their results, and where the last one puts the sum.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Results<'a> {
    /// In the launch's state.
    pub counts: *const Counts,
    /// Room for an output from each warp, aligned to 16.
    pub outputs: *mut u8,
    /// In the host's memory. The run's output follows it.
    pub summary: *mut Summary,
    /// The words of the user's outcome, or none.
    pub outcome: Atomics<'a, u32>,
    /// Whether the output after the summary is that of this run's earlier launches.
    pub is_resumed: bool,
}

/// What all warps of a launch add to.
#[repr(C, align(16))]
pub struct Counts {
    /// The items that have run.
    pub(crate) items: Atom<u64>,
    /// The elements of [`Results::outputs`] that are taken.
    pub(crate) outputs: Atom<u32>,
    /// Up to 64 bytes, so that the scheduler's state starts at a cache sector.
    padding: [u32; 13],
}

/// What a launch tells the host, even if it then zeroes its state.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Summary {
    /// The items that it ran.
    pub items: u64,
    /// Depth first, the pages that it allocated. In rounds, the most entries that any round has left.
    pub peak: u32,
    /// The run's rounds so far.
    pub rounds: u32,
}
