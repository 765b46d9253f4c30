//! The words that atomics work on.

use bytemuck::Pod;
use core::cell::UnsafeCell;
use core::ops::Deref;

/// `u32` or `u64`.
pub trait Word: Pod + Eq + Into<u64> + Send + Sync + super::sealed::Sealed {
    /// Whether this is `u64`.
    const WIDE: bool = size_of::<Self>() == 8;

    /// The low bits of `bits`.
    fn truncate(bits: u64) -> Self;
}

impl super::sealed::Sealed for u32 {}
impl Word for u32 {
    #[inline(always)]
    fn truncate(bits: u64) -> Self {
        bits as u32
    }
}

impl super::sealed::Sealed for u64 {}
impl Word for u64 {
    #[inline(always)]
    fn truncate(bits: u64) -> Self {
        bits
    }
}

/// A word of device memory that is accessed only by atomics. [`Atomics::atom`] lends one.
///
/// [`Atomics::atom`]: crate::Atomics::atom
#[derive(Debug)]
#[repr(transparent)]
pub struct Atom<W>(UnsafeCell<W>);

// SAFETY: every access is atomic.
unsafe impl<W: Word> Sync for Atom<W> {}

impl<W> Atom<W> {
    #[cfg(feature = "model")]
    pub(super) fn new(value: W) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// The word's address.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut W {
        self.0.get()
    }
}

/// A hot word, kept away from the next. An H100 serves counters at full rate only when they lie
/// more than 4 KB apart.
#[repr(C)]
pub struct Padded(Atom<u32>, [u32; 1055]);

impl Deref for Padded {
    type Target = Atom<u32>;

    #[inline(always)]
    fn deref(&self) -> &Atom<u32> {
        &self.0
    }
}

/// What a read-modify-write does with its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Stores it.
    Swap,
    /// Adds it, wrapping.
    Add,
    /// Adds it, reading both as floats.
    AddFloat,
    /// Sets its bits.
    Or,
    /// Keeps the lesser.
    Min,
    /// Keeps the greater.
    Max,
    /// Keeps the lesser, reading both as signed.
    MinSigned,
    /// Keeps the greater, reading both as signed.
    MaxSigned,
}

/// Up to four bytes as a little-endian word.
#[inline(always)]
pub fn from_bytes(bytes: &[u8]) -> u32 {
    let mut word = [0; 4];
    word[..bytes.len()].copy_from_slice(bytes);
    u32::from_le_bytes(word)
}

/// Passes each 32 bits of `value` through `map`.
#[inline(always)]
pub fn map_words<T: Pod>(mut value: T, map: impl Fn(u32) -> u32) -> T {
    for part in bytemuck::bytes_of_mut(&mut value).chunks_mut(4) {
        let word = map(from_bytes(part));
        part.copy_from_slice(&word.to_le_bytes()[..part.len()]);
    }
    value
}
