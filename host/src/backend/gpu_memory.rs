//! A GPU's memory.

use super::Memory;
use crate::Result;
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

/// Freed memory that the pool keeps, so that the next run's allocations take microseconds.
const KEPT_BYTES: u64 = 256 << 20;

/// Allocates in stream order where the driver can, since a plain free waits for every kernel.
pub struct GpuMemory {
    stream: Arc<CudaStream>,
    pool: Option<sys::CUmemoryPool>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for GpuMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for GpuMemory {}

impl GpuMemory {
    pub fn new(stream: Arc<CudaStream>) -> Result<Self> {
        let mut memory = Self { stream, pool: None };
        let context = memory.stream.context();
        if context.has_async_alloc() {
            let mut kept = KEPT_BYTES;
            let mut properties = std::mem::MaybeUninit::<sys::CUmemPoolProps>::zeroed();
            // SAFETY: zeros are the defaults of this C struct, and the threshold is a `u64`.
            unsafe {
                let properties = properties.assume_init_mut();
                properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
                properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
                properties.location.id = context.ordinal() as i32;
                let pool = *memory.pool.insert(result::mem_pool::create(properties)?);
                let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
                result::mem_pool::set_attribute(pool, threshold, (&raw mut kept).cast())?;
            }
        }
        Ok(memory)
    }

    /// The stream, with its context made current on this thread.
    fn stream(&self) -> Result<sys::CUstream, DriverError> {
        self.stream.context().bind_to_thread()?;
        Ok(self.stream.cu_stream())
    }
}

impl Drop for GpuMemory {
    fn drop(&mut self) {
        if let (Some(pool), Ok(_)) = (self.pool, self.stream()) {
            // SAFETY: the pool is ours; the driver waits for frees that are still queued.
            let _ = unsafe { result::mem_pool::destroy(pool) };
        }
    }
}

impl Memory for GpuMemory {
    fn allocate(&self, bytes: usize) -> Result<Option<*mut u8>> {
        let stream = self.stream()?;
        // SAFETY: the pool and the stream are alive.
        let allocation = unsafe {
            match self.pool {
                Some(pool) => result::mem_pool::alloc_async(pool, bytes, stream),
                None => result::malloc_sync(bytes),
            }
        };
        match allocation {
            Ok(address) => Ok(Some(address as *mut u8)),
            Err(DriverError(
                CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE,
            )) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    unsafe fn free(&self, start: *mut u8, _: usize) {
        // SAFETY: the caller's promise. It fails only with the context, which takes the memory along.
        let _ = self.stream().and_then(|stream| unsafe {
            match self.pool {
                Some(_) => result::free_async(start as u64, stream),
                None => result::free_sync(start as u64),
            }
        });
    }

    unsafe fn fill(&self, to: *mut u8, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(unsafe { result::memset_d8_async(to as u64, byte, bytes, self.stream()?) }?)
    }

    unsafe fn upload(&self, to: *mut u8, from: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise, and the wait keeps `from` alive for the copy.
        unsafe { result::memcpy_htod_async(to as u64, from, self.stream()?) }?;
        Ok(self.stream.synchronize()?)
    }

    unsafe fn download(&self, to: &mut [u8], from: *const u8) -> Result<()> {
        // SAFETY: the caller's promise, and the wait keeps `to` alive for the copy.
        unsafe { result::memcpy_dtoh_async(to, from as u64, self.stream()?) }?;
        Ok(self.stream.synchronize()?)
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(unsafe { result::memcpy_dtod_async(to as u64, from as u64, bytes, self.stream()?) }?)
    }

    fn available(&self) -> Result<usize> {
        Ok(self.stream.context().mem_get_info()?.0)
    }
}

/// A word of the host's memory that the GPU can read, at the same address. Only the host writes it.
pub struct MappedWord {
    word: *mut u32,
    context: Arc<CudaContext>,
}

// SAFETY: the word is accessed only by atomics.
unsafe impl Send for MappedWord {}
// SAFETY: as for `Send`.
unsafe impl Sync for MappedWord {}

impl MappedWord {
    pub fn new(context: Arc<CudaContext>) -> Result<Self> {
        context.bind_to_thread()?;
        // SAFETY: the allocation is written before it is read.
        unsafe {
            let word = result::malloc_host(size_of::<u32>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)?
                .cast::<u32>();
            word.write(0);
            Ok(Self { word, context })
        }
    }

    pub fn word(&self) -> &AtomicU32 {
        // SAFETY: aligned, and alive as long as `self`.
        unsafe { AtomicU32::from_ptr(self.word) }
    }
}

impl Drop for MappedWord {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and a launch keeps its device alive.
        let _ = self
            .context
            .bind_to_thread()
            .and_then(|()| unsafe { result::free_host(self.word.cast()) });
    }
}
