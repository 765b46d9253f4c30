//! Racing stores to one address.

use super::{Marks, Score};
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};
use warpq::{Cells, Kernel, Warp};

/// The contested bytes.
#[warpq::item]
#[repr(align(16))]
pub struct Target([u64; 2]);

/// Every lane stores values whose nibbles are all equal, and loads. A load with unequal nibbles saw
/// parts of two stores.
#[warpq::kernel]
pub struct RacingStores<'a> {
    /// One zeroed element.
    pub target: Cells<'a, Target>,
    /// The result.
    pub score: Score<'a>,
    /// The stores of each lane.
    pub rounds: u32,
    /// Their size: 1, 2, 4, 8 or 16.
    pub bytes: u32,
}

impl RacingStores<'_> {
    /// Stores the pattern, loads, and returns the bytes loaded, repeated to make sixteen.
    #[inline(always)]
    fn store_and_load(&self, pattern: u64) -> [u64; 2] {
        let target = self.target.as_ptr(0);
        macro_rules! atomically {
            ($atomic:ty, $word:ty) => {{
                // SAFETY: aligned, and in this launch accessed only at this size.
                let word = unsafe { <$atomic>::from_ptr(target.cast()) };
                word.store(pattern as $word, Relaxed);
                [u64::from(word.load(Relaxed)) * (u64::MAX / u64::from(<$word>::MAX)); 2]
            }};
        }
        match self.bytes {
            1 => atomically!(AtomicU8, u8),
            2 => atomically!(AtomicU16, u16),
            4 => atomically!(AtomicU32, u32),
            8 => atomically!(AtomicU64, u64),
            // SAFETY: aligned; see the module, since this form is a race.
            _ => unsafe {
                target
                    .cast::<u128>()
                    .write_volatile(u128::from(pattern) << 64 | u128::from(pattern));
                warpq::bytemuck::cast(target.cast::<u128>().read_volatile())
            },
        }
    }
}

impl Kernel for RacingStores<'_> {
    fn run(&self, warp: impl Warp) {
        const NIBBLES: u64 = 0x1111_1111_1111_1111;
        let mut marks = Marks::default();
        for round in 0..self.rounds {
            let seen =
                self.store_and_load(u64::from((warp.index() + warp.lane() + round) % 16) * NIBBLES);
            marks.trial(seen == [seen[0] % 16 * NIBBLES; 2]);
        }
        self.score.add(marks);
    }
}
