//! A GPU's memory.

use super::{
    Memory,
    caller::{CallerState, refuse_capture},
    gpu_allocator::{Allocation, Allocator},
    gpu_stack::Stacks,
    timer::Timer,
};
use crate::{Error, Result};
use cudarc::driver::{CudaContext, CudaStream, result, sys};
use std::sync::{Arc, MutexGuard};

/// Uploads of up to this size are not waited for.
const STAGED_BYTES: usize = 1 << 16;

pub struct GpuMemory {
    stream: Arc<CudaStream>,
    pub allocator: Allocator,
    pub stacks: Stacks,
    pub timer: Timer,
}

impl GpuMemory {
    pub fn new(stream: Arc<CudaStream>) -> Result<Self> {
        Ok(Self {
            allocator: Allocator::new(stream.clone())?,
            stacks: Stacks::new(stream.context().clone())?,
            timer: Timer::new(stream.clone()),
            stream,
        })
    }

    /// The stream, for an operation that counts as the device's time.
    pub fn operate(&self) -> Result<sys::CUstream> {
        refuse_capture(&self.stream)?;
        self.timer.before_operation()?;
        Ok(self.stream.cu_stream())
    }

    /// Waits for all that is on the stream.
    pub fn wait(&self) -> Result<()> {
        self.timer.wait()
    }

    /// Gives back all memory that is kept for the next run.
    pub fn trim(&self) -> Result<()> {
        self.allocator.trim()?;
        self.stacks.trim()
    }

    /// Checks that a kernel can be launched now, and reserves stacks of so many `bytes` for it, as
    /// [`Stacks::reserve`] does. It gives up freed memory for them if need be.
    pub fn prepare_launch(&self, bytes: usize) -> Result<Option<MutexGuard<'static, usize>>> {
        refuse_capture(&self.stream)?;
        match self.stacks.reserve(bytes) {
            Err(Error::OutOfMemory { .. }) => self.trim().and_then(|()| self.stacks.reserve(bytes)),
            result => result,
        }
    }
}

impl Memory for GpuMemory {
    fn allocate(&self, bytes: usize, prefers_zeros: bool) -> Result<Option<(*mut u8, bool)>> {
        let allocation = self.allocator.allocate(bytes, prefers_zeros)?;
        Ok(allocation.map(|allocation| (allocation.address as *mut u8, allocation.is_zero)))
    }

    unsafe fn free(&self, start: *mut u8, bytes: usize, is_zero: bool) {
        // SAFETY: the caller's promise.
        unsafe {
            self.allocator.free(Allocation {
                address: start as u64,
                bytes,
                is_zero,
            })
        };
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
        let _caller = CallerState::enter(self.stream.context());
        Ok(result::mem_get_info()?.0 + self.allocator.kept_bytes()? + self.stacks.kept_bytes())
    }
}

/// Zeroed words of the host's memory that the GPU can reach, at the same address. Only one side may
/// write a word during a launch: the bus has no atomic updates.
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
        let _caller = CallerState::enter(&context);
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
        let _caller = CallerState::enter(&self.context);
        // SAFETY: the allocation is ours, and a launch that uses it borrows its owner.
        let _ = unsafe { result::free_host(self.words.cast()) };
    }
}
