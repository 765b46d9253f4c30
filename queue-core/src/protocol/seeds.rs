//! A run's seeds. Warps load them as they need them, so the host copies none into the queue.

use crate::Task;
use crate::platform::native;
use bytemuck::Pod;

const INLINE_WORDS: usize = 16;

/// How a seed is made from its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum SeedForm {
    /// It is the item with that number.
    #[default]
    List,
    /// It is an integer of 4 or 8 bytes: `first` plus that number.
    Range,
    /// It is the child of item 0 at the index `first` plus that number.
    Children,
}

/// The seeds, numbered from 0.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Seeds {
    /// How each is made.
    pub form: SeedForm,
    /// How many there are.
    pub count: u32,
    /// See [`SeedForm`].
    pub first: u64,
    /// The items in device memory, or null if they are in `inline`.
    pub items: *const u8,
    /// A few items, which then need no upload. Each starts at a whole word.
    pub inline: [u32; INLINE_WORDS],
}

impl Seeds {
    /// How many items of this size fit [`Seeds::inline`].
    pub const fn inline_capacity(item_bytes: usize) -> usize {
        INLINE_WORDS
            / if item_bytes == 0 {
                1
            } else {
                item_bytes.div_ceil(4)
            }
    }

    /// The seed with this `number`.
    ///
    /// # Safety
    /// The number is below the count, and the items are those of `T`. Nothing writes them during the launch.
    #[inline(always)]
    pub(crate) unsafe fn get<T: Task>(&self, task: &T, number: u32) -> T::Item {
        let (bytes, value) = (size_of::<T::Item>(), self.first.wrapping_add(number.into()));
        if (bytes == 4 || bytes == 8) && self.form == SeedForm::Range {
            return bytemuck::pod_read_unaligned(&value.to_le_bytes()[..bytes]);
        }
        let is_child = T::RANGES && self.form == SeedForm::Children;
        let index = if is_child { 0 } else { number };
        let item = match self.items.is_null() {
            true => self.inline_item(index),
            // SAFETY: the caller's promise.
            false => unsafe { native::read(self.items.cast::<T::Item>().add(index as usize)) },
        };
        if is_child {
            task.child(item, value as u32)
        } else {
            item
        }
    }

    /// A GPU would copy all arguments to local memory for a variable index, so this selects among constant ones.
    #[inline(always)]
    fn inline_item<Item: Pod>(&self, index: u32) -> Item {
        let (mut words, item_words) = ([0; INLINE_WORDS], size_of::<Item>().div_ceil(4));
        for place in 0..const { Self::inline_capacity(size_of::<Item>()) } {
            for (word, value) in words[..item_words]
                .iter_mut()
                .zip(&self.inline[place * item_words..])
            {
                *word = core::hint::select_unpredictable(index == place as u32, *value, *word);
            }
        }
        (bytemuck::bytes_of(&words).get(..size_of::<Item>()))
            .map_or(Item::zeroed(), bytemuck::pod_read_unaligned)
    }
}
