//! How a task or kernel sees a buffer.

use crate::param::{Borrowed, DeviceId, Param, layout_hash};
use crate::platform::{Atom, Update, Word, native};
use bytemuck::{Pod, cast};
use core::fmt;
use core::marker::PhantomData;
use core::ops::Deref;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};

/// Memory borrowed for `'a`: what the three kinds of view have in common.
#[derive(Clone, Copy)]
#[repr(C)]
struct RawView<'a, T> {
    start: *mut T,
    len: usize,
    device_id: DeviceId,
    lifetime: PhantomData<&'a [T]>,
}

// SAFETY: each view allows only reads, only atomics, or only `unsafe` access.
unsafe impl<T: Send + Sync> Send for RawView<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send + Sync> Sync for RawView<'_, T> {}

impl<T> RawView<'_, T> {
    #[inline(always)]
    #[track_caller]
    fn element(&self, index: usize) -> *mut T {
        self.device_id.assert_reachable();
        assert!(index < self.len, "index out of bounds");
        // SAFETY: the index is within the view.
        unsafe { self.start.add(index) }
    }
}

macro_rules! view {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name<'a, T>(RawView<'a, T>);

        impl<T> $name<'_, T> {
            /// Makes a view of `len` elements at `start` in `device_id`.
            ///
            /// # Safety
            /// The memory is aligned, initialized and alive for the view's lifetime, and all that
            /// time it is accessed only through views of this kind.
            #[doc(hidden)]
            pub unsafe fn from_raw(start: *mut T, len: usize, device_id: DeviceId) -> Self {
                Self(RawView { start, len, device_id, lifetime: PhantomData })
            }

            /// The number of elements.
            #[inline(always)]
            pub fn len(&self) -> usize {
                self.0.len
            }

            /// A view of just the element at `index`, if there is one. Indexing that with 0 cannot
            /// panic, and a kernel with no way to panic is faster.
            #[inline(always)]
            pub fn at(&self, index: usize) -> Option<Self> {
                let start = self.0.start.wrapping_add(index);
                (index < self.0.len).then_some(Self(RawView { start, len: 1, ..self.0 }))
            }

            /// The address of its first element, on its device.
            #[inline(always)]
            pub fn device_address(&self) -> *mut T {
                self.0.start
            }

            /// A view of no elements.
            #[doc(hidden)]
            pub fn empty() -> Self {
                let device_id = DeviceId::new(0, false);
                Self(RawView { start: core::ptr::dangling_mut(), len: 0, device_id, lifetime: PhantomData })
            }

            /// Whether there are no elements.
            #[inline(always)]
            pub fn is_empty(&self) -> bool {
                self.0.len == 0
            }
        }

        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let RawView { start, len, .. } = &self.0;
                f.debug_struct(stringify!($name)).field("start", start).field("len", len).finish()
            }
        }

        // SAFETY: `RawView` is `repr(C)`, and `device_id` answers for its pointer.
        unsafe impl<T: Pod + Send + Sync> Param for $name<'_, T> {
            const LAYOUT: u64 = layout_hash(stringify!($name), &[T::LAYOUT]);

            fn visit(&self, found: &mut dyn FnMut(Borrowed)) {
                found(Borrowed::Buffer(self.0.device_id));
            }
        }
    };
}

view! {
    /// A buffer that every lane may read. It dereferences to a slice.
    View
}

view! {
    /// A buffer that every lane may update. Operations other than `join` are relaxed,
    /// return the value that they replaced, and panic on an index out of bounds.
    Atomics
}

view! {
    /// A buffer of plain values, for data that is handed from one lane to another.
    Cells
}

impl<T> Deref for View<'_, T> {
    type Target = [T];

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &[T] {
        self.0.device_id.assert_reachable();
        // SAFETY: the memory is on this device, and nothing writes it while it is lent.
        unsafe { core::slice::from_raw_parts(self.0.start, self.0.len) }
    }
}

impl<T: Pod> Cells<'_, T> {
    /// The address of an element. Panics on an index out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn as_ptr(&self, index: usize) -> *mut T {
        self.0.element(index)
    }

    /// Reads an element. Panics on an index out of bounds.
    ///
    /// # Safety
    /// Every write to the element is ordered before or after this read, for instance by a push and
    /// its pop.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read(&self, index: usize) -> T {
        // SAFETY: in bounds, and the caller rules out a race.
        unsafe { native::read(self.0.element(index)) }
    }

    /// Writes an element. Panics on an index out of bounds.
    ///
    /// # Safety
    /// Every other access to the element is ordered before or after this write.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn write(&self, index: usize, value: T) {
        // SAFETY: in bounds, and the caller rules out a race.
        unsafe { native::write(self.0.element(index), value) }
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A number that [`Atomics`] can hold: `u32`, `i32`, `f32`, `u64`, `i64` or `f64`.
pub trait Number: Pod + Send + Sync + sealed::Sealed {
    /// The unsigned integer of the same size.
    type Bits: Word;
    #[doc(hidden)]
    const ADD: Update;

    /// The updates that take the minimum and the maximum with `self`.
    #[doc(hidden)]
    fn min_and_max(self) -> (Update, Update);
}

macro_rules! number {
    ($($number:ty: $bits:ty),+ => $add:ident, |$value:pat_param| $min_and_max:expr) => {$(
        impl sealed::Sealed for $number {}

        impl Number for $number {
            type Bits = $bits;
            const ADD: Update = Update::$add;

            #[inline(always)]
            fn min_and_max(self) -> (Update, Update) {
                let $value = self;
                $min_and_max
            }
        }
    )+};
}

number!(u32: u32, u64: u64 => Add, |_| (Update::Min, Update::Max));
number!(i32: u32, i64: u64 => Add, |_| (Update::MinSigned, Update::MaxSigned));
// Positive floats order as signed integers do, and negative ones as unsigned integers reversed.
number!(f32: u32, f64: u64 => AddFloat, |value| if value.is_sign_positive() {
    (Update::MinSigned, Update::MaxSigned)
} else {
    (Update::Max, Update::Min)
});

impl<T: Number> Atomics<'_, T> {
    /// The element as a word for the operations of [`MemoryAccess`](crate::MemoryAccess), which take orderings.
    #[inline(always)]
    #[track_caller]
    pub fn atom(&self, index: usize) -> &Atom<T::Bits> {
        const { assert!(size_of::<T>() == size_of::<T::Bits>()) };
        const { assert!(align_of::<T>() == align_of::<T::Bits>()) };
        // SAFETY: the element has the word's layout, and only atomics touch it while it is lent.
        unsafe { &*self.0.element(index).cast() }
    }

    #[inline(always)]
    #[track_caller]
    fn update(&self, index: usize, update: Update, value: T) -> T {
        cast(native::update(
            self.atom(index),
            update,
            cast(value),
            Relaxed,
        ))
    }

    /// Reads an element.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self, index: usize) -> T {
        cast(native::load(self.atom(index), Relaxed))
    }

    /// Writes an element.
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, index: usize, value: T) {
        native::store(self.atom(index), cast(value), Relaxed);
    }

    /// Replaces an element.
    #[inline(always)]
    #[track_caller]
    pub fn swap(&self, index: usize, value: T) -> T {
        self.update(index, Update::Swap, value)
    }

    /// Adds to an element. Integers wrap.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_add(&self, index: usize, value: T) -> T {
        self.update(index, T::ADD, value)
    }

    /// Lowers an element to `value` if that is less. Floats order as by `total_cmp`.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_min(&self, index: usize, value: T) -> T {
        self.update(index, value.min_and_max().0, value)
    }

    /// Raises an element to `value` if that is greater. Floats order as by `total_cmp`.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_max(&self, index: usize, value: T) -> T {
        self.update(index, value.min_and_max().1, value)
    }

    /// Sets the bits of `value` in an element.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_or(&self, index: usize, value: T) -> T {
        self.update(index, Update::Or, value)
    }

    /// Replaces an element if it has the bits of `current`. Either way, returns what it held.
    #[inline(always)]
    #[track_caller]
    pub fn compare_exchange(&self, index: usize, current: T, new: T) -> Result<T, T> {
        let current = cast(current);
        let held = native::compare_exchange(self.atom(index), current, cast(new));
        if held == current {
            Ok(cast(held))
        } else {
            Err(cast(held))
        }
    }
}

impl Atomics<'_, u32> {
    /// Counts one of the `children` of a join as finished, in an element that started at 0. Returns
    /// `true` to the last, which then sees all that the others wrote before their calls, and can
    /// continue the parent. The element is then 0 again.
    #[inline(always)]
    #[track_caller]
    pub fn join(&self, index: usize, children: u32) -> bool {
        arrive(self.atom(index), children)
    }
}

/// Counts an arrival, and says whether it was the last of `expected`.
#[inline(always)]
pub(crate) fn arrive(counter: &Atom<u32>, expected: u32) -> bool {
    // Each arrival's release pairs with the acquire of the last.
    let earlier = native::update(counter, Update::Add, 1, AcqRel);
    let is_last = earlier.wrapping_add(1) == expected;
    if is_last {
        native::store(counter, 0, Relaxed);
    }
    is_last
}
