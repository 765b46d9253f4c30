//! The CPU and the model checkers, which share the host's memory.

use super::Memory;
use crate::{Error, Result};
use std::alloc::{self, Layout};
use std::ptr;
use warpq_core::Kernel;
use warpq_core::platform::{Launch, cpu};

/// Allocations from this size on are checked against the free memory. The system would grant them,
/// and kill the process when they are touched.
const CHECKED_BYTES: usize = 1 << 28;

pub struct Host {
    workers: Workers,
}

pub enum Workers {
    Threads(u32),
    #[cfg(feature = "model")]
    Model(warpq_core::platform::model::Model),
}

impl Host {
    pub fn new(workers: Workers) -> Self {
        Self { workers }
    }

    pub fn warps_per_block(&self) -> u32 {
        match self.workers {
            Workers::Threads(_) => 1,
            #[cfg(feature = "model")]
            Workers::Model(model) => model.warps_per_block,
        }
    }

    /// # Safety
    /// `kernel` has the bytes of a `K`. Its views and `launch` are in the host's memory.
    pub unsafe fn run<K: Kernel>(
        &self,
        kernel: *const u8,
        launch: &Launch,
        blocks: u32,
        stack: Option<usize>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let kernel = &unsafe { kernel.cast::<K>().read_unaligned() };
        match self.workers {
            Workers::Threads(threads) => {
                // SAFETY: the caller's promise.
                match unsafe { cpu::run(kernel, launch, blocks, threads, stack) } {
                    Ok(None) => Ok(()),
                    Ok(Some(panic)) => Err(Error::of_panic(panic)),
                    Err(error) => Err(Error::Thread(error)),
                }
            }
            #[cfg(feature = "model")]
            Workers::Model(model) => {
                // SAFETY: the caller's promise.
                unsafe { warpq_core::platform::model::run(model, kernel, launch, blocks) };
                Ok(())
            }
        }
    }
}

impl Memory for Host {
    fn allocate(&self, bytes: usize, _: bool) -> Result<Option<(*mut u8, bool)>> {
        if bytes >= CHECKED_BYTES && bytes > self.available()? {
            return Ok(None);
        }
        // SAFETY: the size is not 0. Zeroing makes every byte safe to read.
        let start =
            Layout::from_size_align(bytes, 16).map(|layout| unsafe { alloc::alloc_zeroed(layout) });
        Ok(start
            .ok()
            .filter(|start| !start.is_null())
            .map(|start| (start, true)))
    }

    unsafe fn free(&self, start: *mut u8, bytes: usize, _: bool) {
        // SAFETY: the layout is the one that `allocate` used.
        unsafe { alloc::dealloc(start, Layout::from_size_align_unchecked(bytes, 16)) }
    }

    unsafe fn fill(&self, to: *mut u8, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { to.write_bytes(byte, bytes) };
        Ok(())
    }

    unsafe fn upload(&self, to: *mut u8, from: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(to, from.as_ptr(), from.len()) }
    }

    unsafe fn download(&self, to: &mut [u8], from: *const u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(to.as_mut_ptr(), from, to.len()) }
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { ptr::copy(from, to, bytes) };
        Ok(())
    }

    fn available(&self) -> Result<usize> {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let container = system.cgroup_limits().map_or(u64::MAX, |limits| {
            limits.total_memory.saturating_sub(limits.rss)
        });
        Ok(usize::try_from(system.available_memory().min(container)).unwrap_or(usize::MAX))
    }
}
