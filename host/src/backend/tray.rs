//! The few bytes that travel with every launch, without a copy of their own.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use warpq_core::kernel::Receipt;

/// The most bytes of seeds that go out with a launch.
pub const SEED_BYTES: usize = 1024;

/// Memory that the host and the device both reach. Its bytes belong to the thread with the device's turn.
#[repr(C)]
#[derive(Default)]
pub struct Tray {
    pub seeds: Bytes<{ SEED_BYTES / 8 }>,
    pub receipt: Bytes<{ size_of::<Receipt>() / 8 }>,
    /// Where a launch that another follows leaves its receipt.
    pub unread_receipt: Bytes<{ size_of::<Receipt>() / 8 }>,
    /// The word through which the host asks a running launch to stop.
    pub request: AtomicU32,
}

/// So many words, which a launch may read or write as plain memory.
#[repr(C, align(64))]
pub struct Bytes<const WORDS: usize>([AtomicU64; WORDS]);

impl<const WORDS: usize> Default for Bytes<WORDS> {
    fn default() -> Self {
        Self([const { AtomicU64::new(0) }; WORDS])
    }
}

impl<const WORDS: usize> Bytes<WORDS> {
    pub fn address<T>(&self) -> *mut T {
        self.0.as_ptr().cast_mut().cast()
    }

    /// Overwrites the first bytes, up to a whole word.
    pub fn write(&self, bytes: &[u8]) {
        let words: Vec<u64> = bytemuck::pod_collect_to_vec(bytes);
        for (to, word) in self.0[..words.len()].iter().zip(words) {
            to.store(word, Relaxed);
        }
    }

    /// The value that fills them.
    pub fn read<T: bytemuck::Pod>(&self) -> T {
        bytemuck::cast(self.0.each_ref().map(|word| word.load(Relaxed)))
    }
}
