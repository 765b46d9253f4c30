//! A GPU's memory.

use super::{Memory, stopwatch::Stopwatch};
use crate::Result;
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use std::sync::Arc;

/// Freed memory that the pool keeps, so that the next run's allocations take microseconds.
const KEPT_BYTES: u64 = 1 << 30;
/// Uploads of up to this size are not waited for.
const STAGED_BYTES: usize = 1 << 16;

/// Allocates in stream order where the driver can, since a plain free waits for every kernel.
pub struct GpuMemory {
    stream: Arc<CudaStream>,
    pool: Option<sys::CUmemoryPool>,
    pub stopwatch: Stopwatch,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for GpuMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for GpuMemory {}

impl GpuMemory {
    pub fn new(stream: Arc<CudaStream>) -> Result<Self> {
        let mut memory = Self {
            stopwatch: Stopwatch::new(stream.clone()),
            stream,
            pool: None,
        };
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

    /// The stream, for an operation that counts as the device's time.
    pub fn operate(&self) -> Result<sys::CUstream> {
        self.stopwatch.before_operation()?;
        Ok(self.stream()?)
    }

    /// Waits for all that is on the stream.
    pub fn wait(&self) -> Result<()> {
        let marked = self.stopwatch.before_waiting();
        self.stream.synchronize()?;
        marked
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
        Ok(unsafe { result::memset_d8_async(to as u64, byte, bytes, self.operate()?) }?)
    }

    unsafe fn upload(&self, to: *mut u8, from: &[u8]) -> Result<()> {
        if from.len() <= STAGED_BYTES {
            // SAFETY: the caller's promise. The driver stages memory that is not pinned before it returns.
            return Ok(unsafe {
                result::memcpy_htod_async(to as u64, &Vec::from(from), self.operate()?)
            }?);
        }
        // SAFETY: the caller's promise, and the wait keeps `from` alive for the copy.
        unsafe { result::memcpy_htod_async(to as u64, from, self.operate()?) }?;
        self.wait()
    }

    unsafe fn download(&self, to: &mut [u8], from: *const u8) -> Result<()> {
        // SAFETY: the caller's promise, and the wait keeps `to` alive for the copy.
        unsafe { result::memcpy_dtoh_async(to, from as u64, self.operate()?) }?;
        self.wait()
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(unsafe { result::memcpy_dtod_async(to as u64, from as u64, bytes, self.operate()?) }?)
    }

    fn available(&self) -> Result<usize> {
        Ok(self.stream.context().mem_get_info()?.0)
    }
}

/// Zeroed words of the host's memory that the GPU can reach, at the same address. Each word must have
/// one side that writes it: the bus has no atomic updates.
pub struct Mapped<T> {
    words: *mut [T],
    context: Arc<CudaContext>,
}

// SAFETY: the words are lent only as shared references.
unsafe impl<T: Sync> Send for Mapped<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Mapped<T> {}

impl<T: Default> Mapped<T> {
    pub fn new(context: Arc<CudaContext>, len: usize) -> Result<Self> {
        context.bind_to_thread()?;
        // SAFETY: the allocation is page-aligned, and written before it is read.
        unsafe {
            let start = result::malloc_host(len * size_of::<T>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)?
                .cast::<T>();
            (0..len).for_each(|index| start.add(index).write(T::default()));
            Ok(Self {
                words: std::ptr::slice_from_raw_parts_mut(start, len),
                context,
            })
        }
    }
}

impl<T> AsRef<[T]> for Mapped<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: initialized, and alive as long as `self`.
        unsafe { &*self.words }
    }
}

impl<T> Drop for Mapped<T> {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and a launch that uses it borrows its owner.
        let free = |()| unsafe { result::free_host(self.words.cast()) };
        let _ = self.context.bind_to_thread().and_then(free);
    }
}
