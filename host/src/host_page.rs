//! Host memory that a device reaches. It carries stop requests to a launch and results back, with no copy.

use crate::{Device, Result, lock};
use std::mem::offset_of;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use warpq_core::platform::{Flags, HostWords};

/// Where the results start, after the [`HostWords`]. Pages are aligned to this.
const RESULTS: usize = 64;
/// The least that is allocated at once.
const SLAB_BYTES: usize = 16 << 10;
/// In the word for a launch's end: there has been none.
const NO_END: u64 = u64::MAX;

/// A device's free pages. Nothing is freed before the device closes, since that would wait for running kernels.
#[derive(Default)]
pub struct HostPagePool(Mutex<Slabs>);

#[derive(Default)]
struct Slabs {
    slabs: Vec<Box<dyn AsRef<[AtomicU64]> + Send + Sync>>,
    /// The address and size of each free page.
    free: Vec<(usize, usize)>,
}

/// The [`HostWords`] of a series of launches, and room for their results. No launch may outlive it.
#[derive(Debug)]
pub struct HostPage {
    device: Device,
    address: usize,
    bytes: usize,
}

impl HostPage {
    /// Takes one with room for `result_bytes`.
    pub fn new(device: &Device, result_bytes: usize) -> Result<Self> {
        let bytes = (RESULTS + result_bytes).next_power_of_two().max(256);
        let mut pool = lock(&device.host_pages().0);
        if !pool.free.iter().any(|page| page.1 == bytes) {
            let slab_bytes = bytes.max(SLAB_BYTES);
            let slab = device.backend().shared_words((slab_bytes + RESULTS) / 8)?;
            let start = (*slab)
                .as_ref()
                .as_ptr()
                .expose_provenance()
                .next_multiple_of(RESULTS);
            pool.free.extend(
                (start..start + slab_bytes)
                    .step_by(bytes)
                    .map(|address| (address, bytes)),
            );
            pool.slabs.push(slab);
        }
        let index = pool
            .free
            .iter()
            .rposition(|page| page.1 == bytes)
            .expect("a slab was just added");
        let page = Self {
            device: device.clone(),
            address: pool.free.remove(index).0,
            bytes,
        };
        page.take_end();
        Ok(page)
    }

    /// The address of its words, on the host and on the device.
    pub fn words(&self) -> *const HostWords {
        self.address as *const HostWords
    }

    /// The address of its results. The host may read them once the launches have ended.
    pub fn results(&self) -> *mut u8 {
        (self.address + RESULTS) as *mut u8
    }

    /// Asks its launches to stop.
    pub fn request(&self, reason: Flags) {
        self.request_word().fetch_or(reason.bits(), Relaxed);
    }

    /// Takes back the requests for these `reasons`.
    pub fn withdraw(&self, reasons: Flags) {
        self.request_word().fetch_and(!reasons.bits(), Relaxed);
    }

    /// The flags and the serial number of the last launch that ended since [`HostPage::take_end`].
    pub fn end(&self) -> Option<(Flags, u32)> {
        let end = self.end_word().load(Relaxed);
        (end != NO_END).then(|| (bytemuck::cast(end as u32), (end >> 32) as u32))
    }

    /// As [`HostPage::end`], and forgets it. No launch is running.
    pub fn take_end(&self) -> Option<(Flags, u32)> {
        let end = self.end();
        self.end_word().store(NO_END, Relaxed);
        end
    }

    fn end_word(&self) -> &AtomicU64 {
        // SAFETY: as in `request_word`.
        unsafe { AtomicU64::from_ptr((self.address + offset_of!(HostWords, end)) as *mut u64) }
    }

    fn request_word(&self) -> &AtomicU32 {
        // SAFETY: the device keeps the slab alive, and both sides use only atomics on these words.
        unsafe { AtomicU32::from_ptr((self.address + offset_of!(HostWords, request)) as *mut u32) }
    }
}

impl Drop for HostPage {
    fn drop(&mut self) {
        lock(&self.device.host_pages().0)
            .free
            .push((self.address, self.bytes));
    }
}
