//! Typed device memory.

use crate::memory::Block;
use crate::{Device, Error, Result};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use warpq_core::{Atomics, Cells, View};

/// An array in a device's memory. Tasks and kernels reach it through a view.
///
/// ```
/// # let device = warpq::Device::cpu();
/// let mut buffer = device.buffer(&[1_u32, 2, 3])?;
/// buffer.write(1, &[7])?;
/// assert_eq!(buffer.to_vec()?, [1, 7, 3]);
/// # Ok::<(), warpq::Error>(())
/// ```
pub struct Buffer<T> {
    block: Block,
    len: usize,
    element: PhantomData<T>,
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("len", &self.len)
            .field("device", self.block.device())
            .finish()
    }
}

impl Device {
    /// Copies `values` to this device.
    pub fn buffer<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        Ok(Buffer::new(Block::from_slice(self, values)?, values.len()))
    }

    /// Allocates `len` zeros on this device.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::new(Block::zeroed(self, len, size_of::<T>())?, len))
    }
}

impl<T: Pod> Buffer<T> {
    fn new(block: Block, len: usize) -> Self {
        const {
            assert!(
                align_of::<T>() <= 16,
                "an element's alignment is at most 16"
            )
        };
        Self {
            block,
            len,
            element: PhantomData,
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        self.block.device()
    }

    /// The address of its first element on its device, for code that is not warpq's.
    pub fn device_address(&self) -> *mut T {
        self.block.address(0)
    }

    /// Lends it for reading.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the shared borrow keeps it alive and unwritten.
        unsafe { View::from_raw(self.block.address(0), self.len, self.device().id()) }
    }

    /// Lends it for atomic updates.
    pub fn atomics(&mut self) -> Atomics<'_, T> {
        // SAFETY: the exclusive borrow keeps it alive and rules out other access.
        unsafe { Atomics::from_raw(self.block.address(0), self.len, self.device().id()) }
    }

    /// Lends it for plain reads and writes.
    pub fn cells(&mut self) -> Cells<'_, T> {
        // SAFETY: the exclusive borrow keeps it alive and rules out other access.
        unsafe { Cells::from_raw(self.block.address(0), self.len, self.device().id()) }
    }

    /// Copies it to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read(0, self.len)
    }

    /// Copies `len` elements from `start` on to the host.
    pub fn read(&self, start: usize, len: usize) -> Result<Vec<T>> {
        self.block.region().read(self.offset(start, len)?, len)
    }

    /// Overwrites the elements from `start` on.
    pub fn write(&mut self, start: usize, values: &[T]) -> Result<()> {
        self.block
            .region()
            .write(self.offset(start, values.len())?, values)
    }

    /// Overwrites it with a buffer of the same length on the same device.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        if source.len != self.len || source.device().id() != self.device().id() {
            return Err(Error::Invalid(
                "a copy needs buffers of one length on one device".into(),
            ));
        }
        self.block
            .region()
            .copy_from(0, source.block.region(), 0, self.block.bytes())
    }

    /// Sets every byte to `byte`: 0 gives zeros, and 255 the largest unsigned integers.
    pub fn fill_bytes(&mut self, byte: u8) -> Result<()> {
        self.block.region().fill(byte, self.block.bytes())
    }

    pub(crate) fn block(&self) -> &Block {
        &self.block
    }

    fn offset(&self, start: usize, len: usize) -> Result<usize> {
        match start.checked_add(len).is_some_and(|end| end <= self.len) {
            true => Ok(start * size_of::<T>()),
            false => Err(Error::Invalid(format!(
                "{len} elements from {start} on pass the end of a buffer of {}",
                self.len
            ))),
        }
    }
}
