//! Allocating a GPU's memory so that a warm run makes no driver call for it.

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaStream, DriverError, result};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The freed memory that is kept for the next run.
const KEPT_BYTES: usize = 1 << 30;
/// The freed allocations that are kept whole.
const KEPT_ALLOCATIONS: usize = 8;

/// Allocates in stream order where the driver can, since a plain free waits for every kernel.
pub struct Allocator {
    stream: Arc<CudaStream>,
    pool: Option<sys::CUmemoryPool>,
    /// The latest freed allocations, oldest first.
    kept: Mutex<VecDeque<Allocation>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Allocator {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocator {}

pub struct Allocation {
    pub address: u64,
    pub bytes: usize,
    /// Whether it is known to hold zeros.
    pub is_zero: bool,
}

impl Allocator {
    pub fn new(stream: Arc<CudaStream>) -> Result<Self, DriverError> {
        let mut allocator = Self {
            stream,
            pool: None,
            kept: Mutex::default(),
        };
        let context = allocator.stream.context();
        if context.has_async_alloc() {
            let mut kept = KEPT_BYTES as u64;
            let mut properties = std::mem::MaybeUninit::<sys::CUmemPoolProps>::zeroed();
            // SAFETY: zeros are the defaults of this C struct, and the threshold is a `u64`.
            unsafe {
                let properties = properties.assume_init_mut();
                properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
                properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
                properties.location.id = context.ordinal() as i32;
                let pool = *allocator.pool.insert(result::mem_pool::create(properties)?);
                let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
                result::mem_pool::set_attribute(pool, threshold, (&raw mut kept).cast())?;
            }
        }
        Ok(allocator)
    }

    /// So many bytes, or `None` if there is no room. With `prefers_zeros` they may be zeros already.
    pub fn allocate(
        &self,
        bytes: usize,
        prefers_zeros: bool,
    ) -> Result<Option<Allocation>, DriverError> {
        let zeros = prefers_zeros.then(|| self.take_kept(bytes, true)).flatten();
        if let Some(kept) = zeros.or_else(|| self.take_kept(bytes, false)) {
            return Ok(Some(kept));
        }
        let mut address = self.ask_driver(bytes)?;
        if address.is_none() {
            self.release_all();
            address = self.ask_driver(bytes)?;
        }
        Ok(address.map(|address| Allocation {
            address,
            bytes,
            is_zero: false,
        }))
    }

    /// A freed allocation of just this size and state.
    fn take_kept(&self, bytes: usize, is_zero: bool) -> Option<Allocation> {
        let mut kept = self.kept();
        let index = kept
            .iter()
            .rposition(|kept| (kept.bytes, kept.is_zero) == (bytes, is_zero))?;
        kept.remove(index)
    }

    /// # Safety
    /// Only operations that are on the stream already still use it.
    pub unsafe fn free(&self, allocation: Allocation) {
        let mut kept = self.kept();
        kept.push_back(allocation);
        let is_too_much = |kept: &VecDeque<Allocation>| {
            kept.len() > KEPT_ALLOCATIONS
                || kept.iter().map(|kept| kept.bytes).sum::<usize>() > KEPT_BYTES
        };
        while is_too_much(&kept) {
            kept.pop_front()
                .into_iter()
                .for_each(|oldest| self.release(oldest));
        }
    }

    pub fn kept_bytes(&self) -> usize {
        self.kept().iter().map(|kept| kept.bytes).sum()
    }

    /// Gives all freed memory back to the driver.
    pub fn trim(&self) -> Result<(), DriverError> {
        self.release_all();
        self.stream.synchronize()?;
        // SAFETY: the pool is ours.
        self.pool
            .map_or(Ok(()), |pool| unsafe { result::mem_pool::trim_to(pool, 0) })
    }

    fn ask_driver(&self, bytes: usize) -> Result<Option<u64>, DriverError> {
        self.stream.context().bind_to_thread()?;
        // SAFETY: the pool and the stream are alive.
        let allocation = unsafe {
            match self.pool {
                Some(pool) => result::mem_pool::alloc_async(pool, bytes, self.stream.cu_stream()),
                None => result::malloc_sync(bytes),
            }
        };
        match allocation {
            Err(DriverError(
                CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE,
            )) => Ok(None),
            other => other.map(Some),
        }
    }

    fn release(&self, Allocation { address, .. }: Allocation) {
        // SAFETY: promised to `free`. It fails only with the context, which takes the memory along.
        let _ = self
            .stream
            .context()
            .bind_to_thread()
            .and_then(|()| unsafe {
                match self.pool {
                    Some(_) => result::free_async(address, self.stream.cu_stream()),
                    None => result::free_sync(address),
                }
            });
    }

    fn release_all(&self) {
        self.kept()
            .drain(..)
            .for_each(|allocation| self.release(allocation));
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<Allocation>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        self.release_all();
        if let (Some(pool), Ok(())) = (self.pool, self.stream.context().bind_to_thread()) {
            // SAFETY: the pool is ours; the driver waits for frees that are still queued.
            let _ = unsafe { result::mem_pool::destroy(pool) };
        }
    }
}
