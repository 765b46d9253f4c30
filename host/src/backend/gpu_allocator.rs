//! Allocating a GPU's memory so that a warm run makes no driver call for it.

use super::caller::{CallerState, refuse_capture};
use crate::{Result, lock};
use cudarc::driver::sys::{self, CUmemPool_attribute::*, CUresult};
use cudarc::driver::{CudaStream, DriverError, result};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// The freed memory that is kept for the next run.
const KEPT_BYTES: usize = 1 << 30;
/// The freed allocations that are kept whole.
const KEPT_ALLOCATIONS: usize = 12;

/// Allocates in stream order where the driver can, since a plain free waits for every kernel.
///
/// `new`, `kept_bytes` and `trim` need the context to be current.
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
    pub fn new(stream: Arc<CudaStream>) -> Result<Self> {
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
                // The id follows the type. Bindings of different CUDA versions name it differently.
                let id = (&raw mut properties.location).cast::<i32>().add(1);
                id.write(context.ordinal() as i32);
                let pool = *allocator.pool.insert(result::mem_pool::create(properties)?);
                let threshold = CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
                result::mem_pool::set_attribute(pool, threshold, (&raw mut kept).cast())?;
            }
        }
        Ok(allocator)
    }

    /// So many bytes, or `None` if there is no room. With `prefers_zeros` they may be zeros already.
    pub fn allocate(&self, bytes: usize, prefers_zeros: bool) -> Result<Option<Allocation>> {
        let zeros = prefers_zeros.then(|| self.take_kept(bytes, true)).flatten();
        if let Some(kept) = zeros.or_else(|| self.take_kept(bytes, false)) {
            return Ok(Some(kept));
        }
        Ok(self.ask_driver(bytes)?.map(|address| Allocation {
            address,
            bytes,
            is_zero: false,
        }))
    }

    /// A freed allocation of just this size and state.
    fn take_kept(&self, bytes: usize, is_zero: bool) -> Option<Allocation> {
        let mut kept = lock(&self.kept);
        let index = kept
            .iter()
            .rposition(|kept| (kept.bytes, kept.is_zero) == (bytes, is_zero))?;
        kept.remove(index)
    }

    /// # Safety
    /// Only operations that are on the stream already still use it.
    pub unsafe fn free(&self, allocation: Allocation) {
        let mut kept = lock(&self.kept);
        kept.push_back(allocation);
        self.release_past(&mut kept, KEPT_ALLOCATIONS);
    }

    /// The freed bytes that the driver does not count as free: those kept whole, and the pool's.
    pub fn kept_bytes(&self) -> Result<usize> {
        let pooled = |which| {
            let mut bytes = 0_u64;
            // SAFETY: the pool is ours, and both attributes are a `u64`.
            let read = |pool| unsafe {
                result::mem_pool::get_attribute(pool, which, (&raw mut bytes).cast())
            };
            self.pool.map_or(Ok(()), read).map(|()| bytes as usize)
        };
        let reserved = pooled(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        let unused = reserved.saturating_sub(pooled(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?);
        Ok(unused + total_bytes(&lock(&self.kept)))
    }

    /// Gives all freed memory back to the driver.
    pub fn trim(&self) -> Result<()> {
        refuse_capture(&self.stream)?;
        self.release_past(&mut lock(&self.kept), 0);
        self.stream.synchronize()?;
        // SAFETY: the pool is ours.
        let trim = |pool| unsafe { result::mem_pool::trim_to(pool, 0) };
        Ok(self.pool.map_or(Ok(()), trim)?)
    }

    fn ask_driver(&self, bytes: usize) -> Result<Option<u64>> {
        let _caller = CallerState::enter(self.stream.context());
        refuse_capture(&self.stream)?;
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
            other => Ok(Some(other?)),
        }
    }

    /// Frees the oldest allocations, until at most `count` and [`KEPT_BYTES`] are kept. During a capture
    /// all are kept, since a free would become part of the graph.
    fn release_past(&self, kept: &mut VecDeque<Allocation>, count: usize) {
        while kept.len() > count || total_bytes(kept) > KEPT_BYTES {
            let _caller = CallerState::enter(self.stream.context());
            let Some(Allocation { address, .. }) =
                kept.pop_front_if(|_| refuse_capture(&self.stream).is_ok())
            else {
                return;
            };
            // SAFETY: promised to `free`. It fails only with the context, which takes the memory along.
            let _ = unsafe {
                match self.pool {
                    Some(_) => result::free_async(address, self.stream.cu_stream()),
                    None => result::free_sync(address),
                }
            };
        }
    }
}

fn total_bytes(allocations: &VecDeque<Allocation>) -> usize {
    allocations.iter().map(|allocation| allocation.bytes).sum()
}

impl Drop for Allocator {
    fn drop(&mut self) {
        let _caller = CallerState::enter(self.stream.context());
        // This waits for the frees. Destroying a pool with some still queued can crash a later
        // `cuStreamSynchronize`.
        let _ = self.trim();
        // SAFETY: the pool is ours.
        let _ = self
            .pool
            .map(|pool| unsafe { result::mem_pool::destroy(pool) });
    }
}
