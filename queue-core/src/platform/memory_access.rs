//! A lane's access to device memory and shared memory.

use super::{Atom, Update, Word, native};
use bytemuck::Pod;
use core::sync::atomic::Ordering::{self, Relaxed};

/// The atomics, fences and shared memory of a [`Warp`](super::Warp). None is a collective. Atomics and fences
/// have the scope of the whole device, unless their name says otherwise.
pub trait MemoryAccess: Copy {
    /// Reads the memory that a block shares.
    ///
    /// # Safety
    /// As for [`MemoryAccess::read_warp_shared`], within [`Kernel::block_shared_bytes`](crate::Kernel::block_shared_bytes).
    unsafe fn read_shared<T: Pod>(self, offset: u32) -> T;

    /// Writes the memory that a block shares.
    ///
    /// # Safety
    /// As for [`MemoryAccess::write_warp_shared`], within [`Kernel::block_shared_bytes`](crate::Kernel::block_shared_bytes).
    unsafe fn write_shared<T: Pod>(self, offset: u32, value: T);

    /// A relaxed atomic addition to a word that a block shares. Returns the old value.
    ///
    /// # Safety
    /// As for [`MemoryAccess::write_shared`], except that such additions may race with each other.
    unsafe fn add_shared(self, offset: u32, value: u32) -> u32;

    /// Reads the warp's shared memory.
    ///
    /// # Safety
    /// `offset` is a multiple of [`shared_stride`](super::shared_stride) from a multiple of 16, the value lies within the
    /// [`warp_shared_bytes`](crate::Kernel::warp_shared_bytes) of the kernel that was launched, and a barrier separates this
    /// read from other lanes' writes. What has not been written holds any value.
    unsafe fn read_warp_shared<T: Pod>(self, offset: u32) -> T;

    /// Writes the warp's shared memory.
    ///
    /// # Safety
    /// As for [`MemoryAccess::read_warp_shared`], and a barrier also separates it from other lanes' reads.
    unsafe fn write_warp_shared<T: Pod>(self, offset: u32, value: T);

    /// Reads plain memory.
    ///
    /// # Safety
    /// `from` is valid, lies in an array of `T` that is aligned to 16, and no write races with it.
    #[inline(always)]
    unsafe fn read<T: Pod>(self, from: *const T) -> T {
        // SAFETY: the caller's promise.
        unsafe { native::read(from) }
    }

    /// Writes plain memory.
    ///
    /// # Safety
    /// `to` is valid, lies in an array of `T` that is aligned to 16, and no access races with it.
    #[inline(always)]
    unsafe fn write<T: Pod>(self, to: *mut T, value: T) {
        // SAFETY: the caller's promise.
        unsafe { native::write(to, value) }
    }

    /// An atomic load: `Relaxed` or `Acquire`.
    #[inline(always)]
    fn load<W: Word>(self, atom: &Atom<W>, order: Ordering) -> W {
        native::load(atom, order)
    }

    /// An atomic store: `Relaxed` or `Release`.
    #[inline(always)]
    fn store<W: Word>(self, atom: &Atom<W>, value: W, order: Ordering) {
        native::store(atom, value, order);
    }

    /// An atomic read-modify-write, with any ordering but `SeqCst`. Returns the old value.
    #[inline(always)]
    fn update<W: Word>(self, atom: &Atom<W>, update: Update, value: W, order: Ordering) -> W {
        native::update(atom, update, value, order)
    }

    /// A relaxed compare-and-swap, as CUDA's `atomicCAS`. Returns the old value.
    #[inline(always)]
    fn compare_exchange<W: Word>(self, atom: &Atom<W>, current: W, new: W) -> W {
        native::compare_exchange(atom, current, new)
    }

    /// A fence. `SeqCst` is CUDA's `__threadfence`.
    #[inline(always)]
    fn fence(self, order: Ordering) {
        native::fence(order);
    }

    /// A fence for this block alone, as CUDA's `__threadfence_block`. It waits for no other lane.
    #[inline(always)]
    fn fence_block(self) {
        self.fence(Ordering::AcqRel);
    }

    /// A fence whose scope includes the host, as CUDA's `__threadfence_system`.
    #[inline(always)]
    fn fence_system(self, order: Ordering) {
        self.fence(order);
    }

    /// `ld.volatile` on a GPU, which also sees the host's stores; a relaxed load elsewhere.
    #[inline(always)]
    fn load_volatile<W: Word>(self, atom: &Atom<W>) -> W {
        self.load(atom, Relaxed)
    }

    /// `st.volatile` on a GPU; a relaxed store elsewhere.
    #[inline(always)]
    fn store_volatile<W: Word>(self, atom: &Atom<W>, value: W) {
        self.store(atom, value, Relaxed);
    }

    /// A relaxed wrapping addition. Returns the old value.
    #[inline(always)]
    fn fetch_add<W: Word>(self, atom: &Atom<W>, value: W) -> W {
        self.update(atom, Update::Add, value, Relaxed)
    }
}
