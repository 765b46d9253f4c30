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
    /// It is item 0, with that number added to its first `u32`, or to all of it if it has 8 bytes.
    Numbered,
    /// It is the child of item 0 at the index `first_index` plus that number.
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
    pub first_index: u32,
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
        // SAFETY: the caller's promise. A form other than a list has one item.
        unsafe {
            match self.form {
                SeedForm::List => self.item(number),
                SeedForm::Children if T::RANGES => {
                    task.child(self.item(0), self.first_index.wrapping_add(number))
                }
                _ => plus(self.item(0), number),
            }
        }
    }

    /// # Safety
    /// There is an `Item` at `index`.
    #[inline(always)]
    unsafe fn item<Item: Pod>(&self, index: u32) -> Item {
        match self.items.is_null() {
            true => self.inline_item(index),
            // SAFETY: the caller's promise.
            false => unsafe { native::read(self.items.cast::<Item>().add(index as usize)) },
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

/// See [`SeedForm::Numbered`].
#[inline(always)]
fn plus<Item: Pod>(mut item: Item, number: u32) -> Item {
    let len = if size_of::<Item>() == 8 {
        8
    } else {
        size_of::<Item>().min(4)
    };
    let (field, mut wide) = (&mut bytemuck::bytes_of_mut(&mut item)[..len], [0; 8]);
    wide[..len].copy_from_slice(field);
    field.copy_from_slice(
        &u64::from_le_bytes(wide)
            .wrapping_add(number.into())
            .to_le_bytes()[..len],
    );
    item
}
