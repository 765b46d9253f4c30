//! Where a queue's parts lie, for the host that allocates them and the warps that use them.

use super::{Guard, Kind, MAX_RESERVATION, Port, operation::Side};
use crate::param::{Borrowed, DeviceId, Param, layout_hash};
use crate::platform::{Atom, Padded, Shape, Warp};
use bytemuck::Pod;
use core::marker::PhantomData;

/// The counters of one ring. They wrap, and are compared only by difference.
#[repr(C)]
pub struct Counters {
    /// The next ticket to pop.
    pub head: Padded,
    /// The next ticket to push.
    pub tail: Padded,
    /// The lock of [`Locked`](super::Locked), or the signed count of admitted items.
    pub gate: Padded,
}

impl Counters {
    /// The counter from which `side` takes its tickets.
    #[inline(always)]
    pub(super) fn of(&self, side: Side) -> &Atom<u32> {
        match side {
            Side::Push => &self.tail,
            Side::Pop => &self.head,
        }
    }
}

/// The sizes of a queue. Its counts are powers of two.
///
/// Its memory is three arrays, each ring after ring: [`Counters`], turn words and items. All zeros
/// are an empty queue. Ticket `t` uses slot `t % slots`, on the lap that begins at `t - t % slots`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Layout {
    /// The number of rings.
    pub rings: u32,
    /// The slots in a ring.
    pub slots: u32,
    /// The slots that share turn words.
    pub chunk: u32,
    /// The size of an item.
    pub item_bytes: u32,
    /// What guards the slots.
    pub guard: Guard,
}

impl Layout {
    /// The most items that a queue can hold.
    pub const MAX_CAPACITY: usize = 1 << 30;

    /// The smallest layout of kind `K` that holds `capacity` of `T`, on a device that runs about
    /// `warps` warps of this shape at once. `None` past [`Layout::MAX_CAPACITY`].
    pub fn new<T, K: Kind>(capacity: usize, shape: Shape, warps: u32) -> Option<Self> {
        let capacity =
            (capacity <= Self::MAX_CAPACITY).then(|| capacity.next_power_of_two() as u32)?;
        let rings = match K::SHARDED {
            true => (capacity / (16 * shape.lanes))
                .min(warps.next_power_of_two())
                .clamp(2, 64),
            false => 1,
        };
        let (slots, chunk) = match K::GUARD {
            Guard::Lock | Guard::Item => ((capacity / rings).max(2), 1),
            Guard::Chunk => {
                let slots = (capacity / rings).max(4 * shape.lanes);
                (slots, (slots / 4).min(MAX_RESERVATION))
            }
        };
        Some(Self {
            rings,
            slots,
            chunk,
            item_bytes: size_of::<T>() as u32,
            guard: K::GUARD,
        })
    }

    /// The items that the queue holds when full.
    pub const fn capacity(self) -> usize {
        self.rings as usize * self.slots as usize
    }

    /// Whether an item shares one 64-bit word with its turn, in its low half.
    pub const fn is_packed(self) -> bool {
        matches!(self.guard, Guard::Item) && self.item_bytes as usize <= PACKED_BYTES
    }

    /// The 32-bit words in the turn array for each chunk.
    pub const fn turn_words(self) -> usize {
        match self.guard {
            Guard::Lock => 0,
            Guard::Item if !self.is_packed() => 1,
            Guard::Item | Guard::Chunk => 2,
        }
    }
}

/// The largest item that is packed with its turn.
pub(super) const PACKED_BYTES: usize = 4;

/// A queue's memory, without its types.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawQueue {
    /// The counters of each ring.
    pub counters: *mut Counters,
    /// The turn words.
    pub turns: *mut u32,
    /// The items, unless they are packed with their turns.
    pub items: *mut u8,
    /// The sizes.
    pub layout: Layout,
    /// The device.
    pub device_id: DeviceId,
}

// SAFETY: it only names memory; using it is `unsafe`.
unsafe impl Send for RawQueue {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawQueue {}

/// What a kernel is given of a queue of `T`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct QueueView<'a, T, K> {
    raw: RawQueue,
    lifetime: PhantomData<(&'a T, K)>,
}

// SAFETY: `RawQueue` is `repr(C)`, and is reported.
unsafe impl<T: Pod + Send + Sync, K: Kind> Param for QueueView<'_, T, K> {
    const LAYOUT: u64 = layout_hash(
        K::NAME,
        &[T::LAYOUT, K::GUARD as u64, size_of::<Self>() as u64],
    );

    fn visit(&self, found: &mut dyn FnMut(Borrowed)) {
        found(Borrowed::Queue(self.raw));
    }
}

impl<'a, T: Pod, K: Kind> QueueView<'a, T, K> {
    /// Gives a queue its types.
    ///
    /// # Safety
    /// The layout was made for `T` and `K`. The arrays are aligned to 16, hold a queue at rest, and
    /// for `'a` are used only through such views.
    pub unsafe fn from_raw(raw: RawQueue) -> Self {
        const { assert!(align_of::<T>() <= 16, "an item's alignment is at most 16") };
        Self {
            raw,
            lifetime: PhantomData,
        }
    }

    /// The items that the queue holds when full.
    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.raw.layout.capacity()
    }

    /// This warp's access to the queue. Every lane makes its own, and keeps it between operations.
    #[inline(always)]
    pub fn attach<W: Warp>(self, warp: W) -> Port<'a, T, K, W> {
        self.raw.device_id.assert_reachable();
        Port::new(self, warp)
    }

    /// A multiple of 16 that tells this queue from others.
    #[inline(always)]
    pub(super) fn identity(&self) -> u32 {
        self.raw.counters.addr() as u32
    }

    #[inline(always)]
    pub(super) fn rings(&self) -> u32 {
        if K::SHARDED { self.raw.layout.rings } else { 1 }
    }

    /// The ring `index`, modulo the rings.
    #[inline(always)]
    pub(super) fn ring(&self, index: u32) -> Ring<'a, T> {
        let index = index & (self.rings() - 1);
        Ring {
            // SAFETY: there are counters for each ring, and `attach` has checked the device.
            counters: unsafe { &*self.raw.counters.add(index as usize) },
            turns: self.raw.turns,
            items: self.raw.items.cast(),
            first_slot: index * self.raw.layout.slots,
            slots: self.raw.layout.slots,
            chunk: self.raw.layout.chunk,
        }
    }
}

/// One ring of a queue. Any ticket maps to memory within it.
#[derive(Clone, Copy)]
pub struct Ring<'a, T> {
    pub(super) counters: &'a Counters,
    turns: *mut u32,
    items: *mut T,
    first_slot: u32,
    pub(super) slots: u32,
    pub(super) chunk: u32,
}

impl<'a, T> Ring<'a, T> {
    /// The first ticket of the lap that `ticket` is on.
    #[inline(always)]
    pub(super) fn lap(&self, ticket: u32) -> u32 {
        ticket & !(self.slots - 1)
    }

    /// The most items that a warp may take tickets for at once.
    #[inline(always)]
    pub(super) fn longest_reservation(&self, guard: Guard) -> u32 {
        match guard {
            Guard::Chunk => self.chunk,
            Guard::Lock | Guard::Item => MAX_RESERVATION,
        }
    }

    #[inline(always)]
    fn slot(&self, ticket: u32) -> usize {
        (self.first_slot | ticket & (self.slots - 1)) as usize
    }

    #[inline(always)]
    pub(super) fn item(&self, ticket: u32) -> *mut T {
        self.items.wrapping_add(self.slot(ticket))
    }

    /// The turn words of the chunk that `ticket` is in.
    ///
    /// # Safety
    /// `Turns` is atomics, of the size that [`Layout::turn_words`] gives for this queue, and
    /// `chunk` is the layout's.
    #[inline(always)]
    pub(super) unsafe fn turns<Turns>(&self, ticket: u32, chunk: u32) -> &'a Turns {
        let index = self.slot(ticket) >> chunk.trailing_zeros();
        // SAFETY: the array has that many words for each chunk.
        unsafe { &*self.turns.cast::<Turns>().add(index) }
    }
}

impl<T, K: Kind> core::fmt::Debug for QueueView<'_, T, K> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("QueueView")
            .field("kind", &K::NAME)
            .finish_non_exhaustive()
    }
}
