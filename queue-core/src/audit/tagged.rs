//! The form in which an audited item travels.

use crate::platform::word_from_bytes;
use bytemuck::{Pod, Zeroable};

/// An item with an id, and a checksum of both.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Tagged<T> {
    item: T,
    checksum: u32,
    id: u64,
}

impl<T: Pod> Tagged<T> {
    /// Tags `item`.
    #[inline(always)]
    pub fn new(id: u64, item: T) -> Self {
        Self {
            item,
            checksum: checksum(id, item),
            id,
        }
    }

    /// The item.
    #[inline(always)]
    pub fn item(self) -> T {
        self.item
    }

    /// The id.
    #[inline(always)]
    pub fn id(self) -> u64 {
        self.id
    }

    /// Whether the checksum still matches. A change within any one word is always noticed.
    #[inline(always)]
    pub fn is_whole(self) -> bool {
        self.checksum == checksum(self.id, self.item)
    }
}

/// Each step is a bijection of the state and of the word. All zeros are not a valid tag.
#[inline(always)]
fn checksum<T: Pod>(id: u64, item: T) -> u32 {
    let mix = |state: u32, word: u32| (state ^ word).wrapping_mul(0x9e37_79b1).rotate_left(13);
    let mut state = mix(mix(1, id as u32), (id >> 32) as u32);
    for part in bytemuck::bytes_of(&item).chunks(4) {
        state = mix(state, word_from_bytes(part));
    }
    state
}
