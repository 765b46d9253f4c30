//! Untyped device memory, with checked access.

use crate::{Device, Error, Result};
use bytemuck::Pod;

/// Bytes of a device's memory that something else owns.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    device: &'a Device,
    start: *mut u8,
    bytes: usize,
}

impl<'a> Region<'a> {
    /// # Safety
    /// The bytes are allocated on `device` for `'a`, and no launch uses them during an access.
    pub unsafe fn new(device: &'a Device, start: *mut u8, bytes: usize) -> Self {
        Self {
            device,
            start,
            bytes,
        }
    }

    pub fn address<T>(self) -> *mut T {
        self.start.cast()
    }

    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// So many `bytes` of it, from `offset` on.
    pub fn part(self, offset: usize, bytes: usize) -> Self {
        Self {
            start: self.at(offset, bytes).unwrap_or(self.start),
            bytes,
            ..self
        }
    }

    /// The address of the `bytes` at `offset`, or `None` if there are none.
    fn at(self, offset: usize, bytes: usize) -> Option<*mut u8> {
        assert!(
            offset <= self.bytes && bytes <= self.bytes - offset,
            "access past an allocation"
        );
        (bytes > 0).then(|| self.start.wrapping_add(offset))
    }

    /// Runs a memory operation on the `bytes` at `offset`. On a GPU it would queue up behind a
    /// running kernel, so it takes a turn.
    fn access(
        self,
        offset: usize,
        bytes: usize,
        operation: impl FnOnce(&dyn crate::backend::Memory, *mut u8) -> Result<()>,
    ) -> Result<()> {
        let Some(address) = self.at(offset, bytes) else {
            return Ok(());
        };
        let _turn = self.device.backend().gpu().map(|_| self.device.turn());
        operation(self.device.backend().memory(), address)
    }

    /// Sets the first `bytes` to `byte`.
    pub fn fill(self, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: within the region.
        self.access(0, bytes, |memory, to| unsafe {
            memory.fill(to, byte, bytes)
        })
    }

    pub fn write<T: Pod>(self, offset: usize, values: &[T]) -> Result<()> {
        let from = bytemuck::cast_slice(values);
        // SAFETY: within the region.
        self.access(offset, from.len(), |memory, to| unsafe {
            memory.upload(to, from)
        })
    }

    pub fn read<T: Pod>(self, offset: usize, len: usize) -> Result<Vec<T>> {
        let mut values = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory {
            device: "the host".into(),
            bytes: len * size_of::<T>(),
        })?;
        let to: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        // SAFETY: within the region.
        self.access(offset, to.len(), |memory, from| unsafe {
            memory.download(to, from)
        })?;
        Ok(values)
    }

    /// Copies `bytes` from `source_offset` in `source`, on the same device, to `offset`.
    pub fn copy_from(
        self,
        offset: usize,
        source: Region<'_>,
        source_offset: usize,
        bytes: usize,
    ) -> Result<()> {
        assert!(self.device.id() == source.device.id());
        let Some(from) = source.at(source_offset, bytes) else {
            return Ok(());
        };
        // SAFETY: within both regions.
        self.access(offset, bytes, |memory, to| unsafe {
            memory.copy(to, from, bytes)
        })
    }
}

/// An allocation of any content, aligned to 16.
///
/// On a GPU, its accesses and its release are ordered on the device's stream, as every launch is. On the CPU,
/// kernels reach it only through views that borrow its owner, and have ended when their launch returns.
pub struct Block {
    device: Device,
    start: *mut u8,
    bytes: usize,
    /// Set by an owner that is about to drop it and knows that it holds only zeros.
    pub is_zero: bool,
}

// SAFETY: the owner's borrows order all access, as for a `Vec`.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl Block {
    /// Allocates `len` elements of `element_bytes` each.
    pub fn new(device: &Device, len: usize, element_bytes: usize) -> Result<Self> {
        Self::allocate(device, len.saturating_mul(element_bytes), false)
    }

    pub fn zeroed(device: &Device, len: usize, element_bytes: usize) -> Result<Self> {
        Self::allocate(device, len.saturating_mul(element_bytes), true)
    }

    fn allocate(device: &Device, bytes: usize, needs_zeros: bool) -> Result<Self> {
        let allocation = match bytes {
            0 => Some((std::ptr::without_provenance_mut(16), true)),
            _ => match device.backend().memory().allocate(bytes, needs_zeros)? {
                None if device.backend().gpu().is_some() && bytes <= device.free_memory()? => {
                    device.trim_memory()?;
                    device.backend().memory().allocate(bytes, needs_zeros)?
                }
                allocation => allocation,
            },
        };
        let (start, is_zero) = allocation.ok_or_else(|| Error::OutOfMemory {
            device: device.to_string(),
            bytes,
        })?;
        let block = Self {
            device: device.clone(),
            start,
            bytes,
            is_zero: false,
        };
        if needs_zeros && !is_zero {
            block.region().fill(0, bytes)?;
        }
        Ok(block)
    }

    pub fn from_slice<T: Pod>(device: &Device, values: &[T]) -> Result<Self> {
        let block = Self::new(device, values.len(), size_of::<T>())?;
        block.region().write(0, values)?;
        Ok(block)
    }

    pub fn region(&self) -> Region<'_> {
        // SAFETY: see the type's documentation.
        unsafe { Region::new(&self.device, self.start, self.bytes) }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The device address of the byte at `offset`.
    pub fn address<T>(&self, offset: usize) -> *mut T {
        self.start.wrapping_add(offset).cast()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // SAFETY: the allocation is ours, and nothing borrows it any more.
            unsafe {
                self.device
                    .backend()
                    .memory()
                    .free(self.start, self.bytes, self.is_zero)
            };
        }
    }
}
